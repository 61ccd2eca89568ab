"""Filming a policy."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcade_jax.envs.env import Tree
from arcade_jax.errors import InputError
from arcade_jax.rl.evaluation import Play
from arcade_jax.rl.policy import Policy
from arcade_jax.run.scoring import fresh_key, prepare
from arcade_jax.view import video
from arcade_jax.world_model.dream_env import DreamPolicy
from arcade_jax.world_model.quality import open_loop

_FRAMES_A_CALL = 32
_GAMES = 2  # only the first is filmed, but XLA compiles a batch three times as fast as one game


def record(
    policy: Policy | str | Path,
    out: str | Path,
    *,
    steps: int = 3000,
    dream: bool = False,
    seed: int = 0,
    greedy: bool | None = None,
    **params: Any,
) -> Path:
    """Writes one episode as a video, at the game's real speed, and returns its path.

    Args:
        policy: A policy, a shipped name or a run folder.
        out: A `.gif` or `.mp4` file.
        steps: Cut the episode short after this many.
        dream: Beside the game, show what the policy's world model dreams of the same actions. The
            dream runs open-loop, and starts again from the real state when the bar is full.
        seed: Picks the episode.
        greedy: Overrides the policy's action mode.
        **params: Changes to the game's params, such as `difficulty=3`.
    """
    out, key = video.checked_path(out), fresh_key(seed)
    if steps < 1:
        raise InputError(f"steps must be at least 1, not {steps}")
    policy = prepare(policy, greedy, params)
    game = policy.env.game
    if not game.has_picture:
        raise InputError(f"{type(game).__name__} has no picture: it defines no `draw`")
    if dream and not (isinstance(policy, DreamPolicy) and game.scene_spec):
        raise InputError("dream needs a policy that was trained in a world model of a drawn game")
    video.write(
        out,
        _frames(key, policy, steps, _film_dream if dream else _film),
        game.steps_per_second(policy.params),
    )
    return out


def _frames(key: Array, policy: Policy, steps: int, film: Callable) -> Iterator[np.ndarray]:
    loop = _begin(key, policy)
    while True:
        loop, filmed = film(loop, policy)
        for frame, last in zip(*jax.device_get(filmed), strict=True):
            yield frame
            if last or steps == 0:
                return
            steps -= 1


@jax.jit
def _begin(key: Array, policy: Policy) -> Play:
    return Play.begin(key, policy, _GAMES)


@jax.jit
def _film(play: Play, policy: Policy) -> tuple[Play, tuple[Array, Array]]:
    def step(play: Play, _: None) -> tuple[Play, Tree]:
        shown = jax.tree.map(lambda leaf: leaf[0], (play.games.state, play.games.timestep.last))
        return play.step(policy), shown

    play, (states, last) = jax.lax.scan(step, play, length=_FRAMES_A_CALL)
    return play, (jax.vmap(policy.env.render)(states), last)


@jax.jit
def _film_dream(play: Play, policy: DreamPolicy) -> tuple[Play, tuple[Array, Array]]:
    """One dream's length of the real game, on the left, and of the dream."""
    model, weights = policy.dream.model, policy.weights["model"]

    def step(play: Play, _: None) -> tuple[Play, Tree]:
        following = play.step(policy)
        shown = (play.games.state, play.games.timestep.last, following.carry)
        return following, jax.tree.map(lambda leaf: leaf[0], shown)

    following, (states, last, (latents, actions, _)) = jax.lax.scan(
        step, play, length=model.config.horizon + 1
    )
    seen = jax.tree.map(lambda leaf: leaf[0], latents)
    dreamt = open_loop(model, weights, play.key, seen, actions[:-1, None])
    dreamt = jax.tree.map(lambda first, rest: jnp.concatenate([first, rest[:, 0]]), seen, dreamt)
    real = jax.vmap(policy.env.render)(states)
    imagined = jax.vmap(policy.env.game.draw)(model.picture(weights, "scene", dreamt))
    return following, (video.side_by_side(real, imagined), last)
