"""Filming a policy."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax import Array

from arcade_jax.envs.env import Tree
from arcade_jax.errors import InputError
from arcade_jax.rl.evaluation import Play
from arcade_jax.rl.policy import Policy
from arcade_jax.run.scoring import fresh_key, prepare
from arcade_jax.view import video

_FRAMES_A_CALL = 32
_GAMES = 2  # only the first is filmed, but XLA compiles a batch three times as fast as one game


def record(
    policy: Policy | str | Path,
    out: str | Path,
    *,
    steps: int = 3000,
    seed: int = 0,
    greedy: bool | None = None,
    **params: Any,
) -> Path:
    """Writes one episode as a video, at the game's real speed, and returns its path.

    Args:
        policy: A policy, a shipped name or a run folder.
        out: A `.gif` or `.mp4` file.
        steps: Cut the episode short after this many.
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
    video.write(out, _frames(key, policy, steps), game.steps_per_second(policy.params))
    return out


def _frames(key: Array, policy: Policy, steps: int) -> Iterator[np.ndarray]:
    loop = _begin(key, policy)
    while True:
        loop, filmed = _film(loop, policy)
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
