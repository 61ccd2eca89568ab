"""Muon (Jordan et al., 2024), with the Newton-Schulz iterations of many matrices run as one."""

import collections
import math

import jax
import jax.numpy as jnp
import optax
from jax import Array

from arcade_jax.envs.env import Tree, Weights

RMS = 0.4  # of a step, which is then the size of Adam's, so that one rate serves both
_COEFFICIENTS, _ITERATIONS = (3.4445, -4.775, 2.0315), 5


def muon() -> optax.GradientTransformation:
    """`optax.contrib.muon`, made faster. A convolution's kernel counts as a matrix."""
    momentum = optax.contrib.muon(
        1.0, beta=0.9, ns_steps=0, muon_weight_dimension_numbers=as_matrices
    )

    def update(gradients: Weights, state: Tree, weights: Weights = None) -> tuple[Tree, Tree]:
        directions, state = momentum.update(gradients, state, weights)
        leaves, structure = jax.tree.flatten(directions)
        matrices = orthogonalize([jax.lax.collapse(leaf, 0, -1) for leaf in leaves])
        steps = [
            RMS * math.sqrt(max(matrix.shape)) * matrix.reshape(leaf.shape)
            for leaf, matrix in zip(leaves, matrices, strict=True)
        ]
        return jax.tree.unflatten(structure, steps), state

    return optax.GradientTransformation(momentum.init, update)


def as_matrices(weights: Tree) -> Tree:
    """Each leaf as a matrix from all its other axes to its last."""
    return jax.tree.map(
        lambda leaf: optax.contrib.MuonDimensionNumbers(tuple(range(leaf.ndim - 1)), leaf.ndim - 1),
        weights,
    )


@jax.default_matmul_precision("highest")  # a Gram matrix squares the condition number
def orthogonalize(matrices: list[Array]) -> list[Array]:
    """Brings each matrix's singular values near 1.

    The iteration X <- P(X X^T) X is run on the Gram matrix X X^T of the shorter side. So the longer
    side costs two products and not ten, and matrices of any length can share a batch.
    """
    grams = [x @ x.T if len(x) <= x.shape[1] else x.T @ x for x in matrices]
    batches = collections.defaultdict(list)
    for index, gram in enumerate(grams):
        batches[(len(gram) - 1).bit_length()].append(index)

    results = list(matrices)
    for indices in batches.values():
        side = max(len(grams[index]) for index in indices)
        padded = jnp.stack([jnp.pad(grams[i], (0, side - len(grams[i]))) for i in indices])
        for index, root in zip(indices, jax.vmap(_inverse_root)(padded), strict=True):
            x, size = matrices[index], len(grams[index])
            root = root[:size, :size]
            results[index] = root @ x if len(x) <= x.shape[1] else x @ root.T
    return results


def _inverse_root(gram: Array) -> Array:
    """The product of the iteration's polynomials, which is about `gram ** -1/2`."""
    (a, b, c), identity = _COEFFICIENTS, jnp.eye(len(gram), dtype=gram.dtype)

    def polynomial(gram: Array) -> Array:
        return a * identity + b * gram + c * (gram @ gram)

    squared_norm = jnp.trace(gram) + 1e-16
    gram /= squared_norm
    product = factor = polynomial(gram)
    for _ in range(_ITERATIONS - 1):
        gram = factor @ gram @ factor
        factor = polynomial(gram)
        product = factor @ product
    return product * jax.lax.rsqrt(squared_norm)
