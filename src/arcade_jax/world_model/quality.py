"""How well a model predicts play that it was not fitted to."""

import functools

import jax
import jax.numpy as jnp
from jax import Array

from arcade_jax.envs.env import Spec, Tree
from arcade_jax.world_model.frames import Frames
from arcade_jax.world_model.rssm import RSSM, Latent

CONTEXT = 9
HORIZONS = (1, 5, 15)
WINDOW = CONTEXT + max(HORIZONS)
_MOST_GROUPS = 8


def open_loop(model: RSSM, weights: Tree, key: Array, latent: Latent, actions: Array) -> Latent:
    """The states `[T, B]` that the model dreams from `latent`, given only the actions."""

    def step(latent: Latent, inputs: tuple[Array, Array]) -> tuple[Latent, Latent]:
        latent = model.imagine(weights, inputs[0], latent, inputs[1])
        return latent, latent

    return jax.lax.scan(step, latent, (jax.random.split(key, len(actions)), actions))[1]


@functools.partial(jax.jit, static_argnums=0)
def measure(model: RSSM, weights: Tree, key: Array, frames: Frames) -> dict[str, Array]:
    """Open-loop errors beside those of copying the last frame, and counts of deaths foreseen.

    An error is the share of wrong values, or the mean absolute error of real ones. `frames` is
    `[WINDOW, B]`: the model sees `CONTEXT` frames, and then only actions.
    """
    filter_key, dream_key, step_key = jax.random.split(key, 3)
    latents, _ = model.filter(weights, filter_key, frames)
    dreamt = open_loop(
        model, weights, dream_key, _at(latents, CONTEXT - 1), frames.action[CONTEXT:]
    )

    results = {}
    for horizon in HORIZONS:
        one_episode = ~frames.first[CONTEXT : CONTEXT + horizon].any(axis=0)
        for part, specs in model.specs.items():
            seen = getattr(frames, part)
            real = _at(seen, CONTEXT - 1 + horizon)
            guesses = {
                "error": model.picture(weights, part, _at(dreamt, horizon - 1)),
                "copy_error": _at(seen, CONTEXT - 1),
            }
            for kind, guess in guesses.items():
                for group, errors in _errors(specs, guess, real).items():
                    results[f"{kind}_{horizon}/{part}{group}"] = errors.mean(where=one_episode)

    flat = functools.partial(jax.tree.map, lambda leaf: jax.lax.collapse(leaf, 0, 2))
    before, after = (
        flat(_at(latents, slice(CONTEXT - 1, -1))),
        flat(_at(frames, slice(CONTEXT, None))),
    )
    guessed = model.imagine(weights, step_key, before, after.action)
    foreseen = (model.outcome(weights, guessed).died > 0) & ~after.first
    hits = jnp.sum(foreseen & after.died)
    return results | {"hits": hits, "foreseen": foreseen.sum(), "deaths": after.died.sum()}


def _at(tree: Tree, index: int | slice) -> Tree:
    return jax.tree.map(lambda leaf: leaf[index], tree)


def _errors(specs: Tree, guess: Tree, real: Tree) -> dict[str, Array]:
    """Each sample's error in each leaf, or in each plane or entry of a leaf that has few."""
    groups: dict[str, Array] = {}
    leaves = zip(jax.tree.leaves(guess), jax.tree.leaves(real), strict=True)
    for (path, spec), (ours, theirs) in zip(jax.tree.leaves_with_path(specs), leaves, strict=True):
        name = "".join(f".{jax.tree_util.keystr((entry,), simple=True)}" for entry in path)
        errors = _distance(spec, ours, theirs).reshape(len(ours), -1, *(spec.shape[-1:] or (1,)))
        if 1 < errors.shape[2] <= _MOST_GROUPS:
            groups |= {f"{name}.{i}": each for i, each in enumerate(errors.mean(axis=1).T)}
        else:
            groups[name] = errors.mean(axis=(1, 2))
    return groups


def _distance(spec: Spec, guess: Array, real: Array) -> Array:
    return abs(jnp.float32(guess) - real) if spec.kind == "real" else jnp.float32(guess != real)
