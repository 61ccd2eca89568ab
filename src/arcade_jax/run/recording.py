"""Filming a policy."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax import Array

from arcade_jax.envs.env import Tree
from arcade_jax.errors import InputError
from arcade_jax.rl.policy import Policy
from arcade_jax.run.scoring import fresh_key, prepare
from arcade_jax.view import video

_FRAMES_A_CALL = 32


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
    loop = (key, policy.initial_carry(), *jax.jit(policy.env.reset)(key, policy.params))
    while True:
        loop, filmed = _film(loop, policy)
        for frame, last in zip(*jax.device_get(filmed), strict=True):
            yield frame
            if last or steps == 0:
                return
            steps -= 1


@jax.jit
def _film(loop: Tree, policy: Policy) -> tuple[Tree, tuple[Array, Array]]:
    def step(loop: Tree, _: None) -> tuple[Tree, tuple[Array, Array]]:
        key, carry, state, timestep = loop
        key, action_key, step_key = jax.random.split(key, 3)
        carry, action = policy.act(action_key, carry, timestep.obs, first=timestep.first)
        following = policy.env.step(step_key, state, action, policy.params)
        return (key, carry, *following), (policy.env.render(state), timestep.last)

    return jax.lax.scan(step, loop, length=_FRAMES_A_CALL)
