"""From a frame to an embedding, and from the model's state and the last frame to the next."""

import itertools
import math

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import DTypeLike

from arcade_jax.envs.env import Spec, Tree
from arcade_jax.nets.torsos import dense, flatten
from arcade_jax.world_model import likelihoods
from arcade_jax.world_model.layers import ImageDecoder, ImageEncoder, Stack

_CODE = 32  # numbers that stand for one categorical value
_RANK, _RELATIONS = 64, 16
_SURE = 5.0  # the logit with which a binary value is at first expected to stay as it was


class Coder(nn.Module):
    """A network that is shaped by the leaves of a frame."""

    specs: tuple[Spec, ...]
    hidden: int
    channels: tuple[int, ...]
    dtype: DTypeLike


class Encoder(Coder):
    """A CNN for each image of a frame, then an MLP over those and its other leaves."""

    @nn.compact
    def __call__(self, frame: Tree) -> Array:
        def encode(spec: Spec, leaf: Array) -> Array:
            if spec.is_image:
                image = jax.lax.collapse(likelihoods.to_input(spec, leaf), 3)
                return ImageEncoder(self.channels, self.dtype)(image)
            return Code(spec, self.dtype)(leaf)

        features = flatten(list(map(encode, self.specs, jax.tree.leaves(frame))))
        return Stack((self.hidden,) * 2, self.dtype)(features)


class Decoder(Coder):
    """Raw outputs for each leaf of a frame. It need only say how the last frame changes.

    The categorical leaves come first, and the others are decoded from them, so that the two agree.
    """

    @nn.compact
    def __call__(self, features: Array, last: Tree, real: Tree = None) -> Tree:
        """`real`, the frame itself, stands in for the categorical leaves while training."""
        leaves, structure = jax.tree.flatten(last)
        hidden = Stack((self.hidden,), self.dtype)(features)
        outputs, codes = {}, []
        for index, (spec, leaf) in enumerate(zip(self.specs, leaves, strict=True)):
            if spec.kind == "categorical" and not spec.is_image:
                outputs[index] = Successor(spec, self.dtype)(hidden, leaf)
                guess = likelihoods.likeliest(spec, outputs[index])
                value = guess if real is None else jax.tree.leaves(real)[index]
                codes.append(Code(spec, self.dtype)(value))
        hidden = Stack((self.hidden,), self.dtype)(flatten([hidden, *codes]))

        def decode(spec: Spec, leaf: Array) -> Array:
            kept = likelihoods.to_input(spec, leaf)
            kept = kept if spec.kind == "real" else _SURE * (2 * kept - 1)
            if spec.is_image:
                return ImageDecoder(self.channels, self.dtype)(features, jax.lax.collapse(kept, 3))
            inputs = flatten([hidden, *codes, kept])
            change = Stack((), self.dtype, math.prod(spec.shape), gain=0.1)(inputs)
            return change.reshape(kept.shape) + kept

        pairs = enumerate(zip(self.specs, leaves, strict=True))
        decoded = [outputs[index] if index in outputs else decode(*pair) for index, pair in pairs]
        return jax.tree.unflatten(structure, decoded)


class Code(nn.Module):
    """A leaf that is no image, as input. Values of many classes, such as places, are embedded.

    Each pair of those also gives a few bilinear terms, which can hold how far apart they are. An
    MLP learns such a table very slowly from the two embeddings alone.
    """

    spec: Spec
    dtype: DTypeLike

    @nn.compact
    def __call__(self, leaf: Array) -> Array:
        if self.spec.kind != "categorical" or self.spec.high < _CODE:
            return likelihoods.to_input(self.spec, leaf)
        rows = _table(self.spec, _CODE + 2 * _RANK, self.dtype, scale=0.3)(
            leaf.reshape(len(leaf), -1).T
        )
        own, left, right = jnp.split(rows, [_CODE, _CODE + _RANK], axis=-1)
        relate = dense(_RELATIONS, self.dtype, use_bias=False)
        products = [left[i] * right[j] for i, j in itertools.combinations(range(len(rows)), 2)]
        return flatten([*own, *(relate(jnp.stack(products)) if products else ())])


class Successor(nn.Module):
    """Logits of the next value of each element of a categorical leaf, `[B, N, classes]`.

    A table, shared by the elements, holds the values that can follow each value, and the model's
    state weighs them. So the layout of a maze is learned once, not once for each actor in it.
    """

    spec: Spec
    dtype: DTypeLike

    @nn.compact
    def __call__(self, hidden: Array, last: Array) -> Array:
        classes, count = int(self.spec.high) + 1, math.prod(self.spec.shape)
        width = 4 * min(classes, _CODE)
        context = dense(count * width // 4, self.dtype, gain=1.0)(hidden).reshape(-1, width // 4)
        options = _table(self.spec, width, self.dtype, scale=1.0)(last.reshape(-1))
        weighed = nn.relu(options + dense(width, self.dtype, gain=1.0)(context))
        logits = dense(classes, self.dtype, gain=0.1)(weighed)
        return logits.astype(jnp.float32).reshape(-1, count, classes)


def _table(spec: Spec, width: int, dtype: DTypeLike, *, scale: float) -> nn.Embed:
    initial = nn.initializers.normal(scale)
    return nn.Embed(int(spec.high) + 1, width, dtype, embedding_init=initial)
