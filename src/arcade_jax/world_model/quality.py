"""How well a model predicts play that it was not fitted to."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcade_jax.envs.arrays import at, merge_axes
from arcade_jax.envs.env import Spec, Tree
from arcade_jax.envs.jax_settings import standard_promotion
from arcade_jax.rl.metrics import Mean
from arcade_jax.rl.replay import Frames, Replay
from arcade_jax.world_model.model import Latent, WorldModel

CONTEXT = 9
HORIZONS = (1, 5, 15)
WINDOW = CONTEXT + max(HORIZONS)
_WINDOWS, _MOST_GROUPS = 256, 8


def open_loop(
    model: WorldModel, weights: Tree, key: Array, latent: Latent, scene: Tree, actions: Array
) -> dict[str, Tree]:
    """The `obs` and `scene`, `[T, B]`, that the model dreams from a state, given only actions."""

    def step(carry: tuple[Latent, Tree], inputs: tuple[Array, Array]) -> tuple[Tree, Tree]:
        latent = model.imagine(weights, inputs[0], carry[0], inputs[1])
        scene = model.scene(weights, latent, carry[1], inputs[1])
        return (latent, scene), {"obs": model.decode(weights, latent), "scene": scene}

    return jax.lax.scan(step, (latent, scene), (jax.random.split(key, len(actions)), actions))[1]


@functools.partial(jax.jit, static_argnums=0)
def foresee(model: WorldModel, weights: Tree, key: Array, frames: Frames) -> tuple[Tree, Array]:
    """Predicts all but the first `CONTEXT` of `[WINDOW, B]` frames.

    Returns:
        Their `obs` and `scene`, dreamt from the actions alone; and whether each brings a death,
        judged from the real frames before it.
    """
    (filter_key, dream_key, step_key), count = jax.random.split(key, 3), frames.first.shape[1]
    keys = jax.random.split(filter_key, count)
    latents = model.filter(weights, keys, frames, model.blank(count).deter)
    latent, scene = at((latents, frames.scene), CONTEXT - 1)
    dreamt = open_loop(model, weights, dream_key, latent, scene, frames.action[CONTEXT:])
    before = merge_axes((at(latents, np.s_[CONTEXT - 1 : -1]), frames.action[CONTEXT:]))
    died = model.outcome(weights, model.imagine(weights, step_key, *before)).died > 0.5
    return dreamt, died.reshape(frames.died[CONTEXT:].shape) & ~frames.first[CONTEXT:]


@functools.partial(jax.jit, static_argnums=0)
@standard_promotion()
def measure(model: WorldModel, weights: Tree, key: Array, replay: Replay) -> dict[str, Mean]:
    """Open-loop errors beside those of copying the last frame, and how well deaths are foreseen.

    An error is the share of wrong values, or the mean absolute error of real ones.
    """
    key, sample_key = jax.random.split(key)
    frames = replay.sample(sample_key, model.frame_spec, length=WINDOW, count=_WINDOWS)
    dreamt, foreseen = foresee(model, weights, key, frames)
    died = frames.died[CONTEXT:]
    results = {"death_precision": Mean.of(died, foreseen), "death_recall": Mean.of(foreseen, died)}
    for horizon in HORIZONS:
        one_episode = ~frames.first[CONTEXT : CONTEXT + horizon].any(axis=0)
        for part, specs in model.specs.items():
            seen = getattr(frames, part)
            guesses = {"error": at(dreamt[part], horizon - 1), "copy_error": at(seen, CONTEXT - 1)}
            for kind, guess in guesses.items():
                for group, errors in _errors(specs, guess, at(seen, CONTEXT - 1 + horizon)).items():
                    results[f"{kind}_{horizon}/{part}{group}"] = Mean.of(errors, one_episode)
    return results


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


def describe(row: dict[str, float]) -> str:
    """A row of the fit's metrics, in one line."""

    def mean(prefix: str) -> float:
        values = [value for name, value in row.items() if name.startswith(f"eval/{prefix}_1/obs")]
        return sum(values) / len(values)

    deaths = [
        f", {name.replace('_', ' ')} {row[f'eval/{name}']:.0%}"
        for name in ("death_precision", "death_recall")
        if f"eval/{name}" in row
    ]
    return (
        f"Held-out error one step ahead {mean('error'):.3f} "
        f"(copying the last frame: {mean('copy_error'):.3f}){''.join(deaths)}"
    )
