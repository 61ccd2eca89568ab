"""Filming a policy."""

import contextlib
import itertools
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcade_jax.envs.arrays import at
from arcade_jax.envs.env import Tree
from arcade_jax.errors import InputError
from arcade_jax.rl.evaluation import Play
from arcade_jax.rl.policy import Policy
from arcade_jax.run.scoring import fresh_key, prepare
from arcade_jax.view import video
from arcade_jax.world_model.dream_policy import DreamPolicy
from arcade_jax.world_model.quality import open_loop

_FRAMES_A_CALL = 32
_DREAM_STEPS = 15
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

    In a game with levels, it plays each in turn, and tries again until that one is cleared.

    Args:
        policy: A policy, a shipped name or a run folder.
        out: A `.gif` or `.mp4` file.
        steps: Cut the episode short after this many.
        dream: Beside the game, show what the policy's world model dreams of the same actions. The
            dream runs open-loop, and starts again from the real state when the bar is full.
        seed: Picks the episode.
        greedy: Overrides the policy's action mode.
        **params: Changes to the game's params, such as `difficulty=3`, or other `levels`.
    """
    out, key = video.checked_path(out), fresh_key(seed)
    if steps < 1:
        raise InputError(f"steps must be at least 1, not {steps}")
    policy = _filmable(prepare(policy, greedy, params), dream)
    frames = itertools.islice(_frames(key, policy, dream), steps + 1)
    video.write(out, frames, policy.env.game.steps_per_second(policy.params))
    return out


def watch(
    policy: Policy | str | Path,
    *,
    dream: bool = False,
    seed: int = 0,
    greedy: bool | None = None,
    **params: Any,
) -> None:
    """Like `record`, but shows one episode after another in a window, until that is closed."""
    from arcade_jax.view.window import Window

    key, title = fresh_key(seed), "arcade_jax" if isinstance(policy, Policy) else str(policy)
    with contextlib.closing(Window(title)) as window:
        policy = _filmable(prepare(policy, greedy, params), dream)
        keys = itertools.accumulate(itertools.count(), jax.random.fold_in, initial=key)
        frames = (frame for key in keys for frame in _frames(key, policy, dream))
        window.play(frames, policy.env.game.steps_per_second(policy.params))


def _filmable(policy: Policy, dream: bool) -> Policy:
    game = policy.env.game
    if not game.has_picture:
        raise InputError(f"{type(game).__name__} has no picture: it defines no `draw`")
    if dream and not (isinstance(policy, DreamPolicy) and game.scene_spec):
        raise InputError("dream needs a policy that was trained in a world model of a drawn game")
    return policy


def _frames(key: Array, policy: Policy, dream: bool) -> Iterator[np.ndarray]:
    """One episode; or each level in turn, tried again and again until it is cleared."""
    levels, level = len(policy.env.game.level_names), 0
    for attempt in itertools.count():
        level += yield from _episode(
            _begin(jax.random.fold_in(key, attempt), policy, level), policy, dream
        )
        if level >= levels:
            return


def _episode(play: Play, policy: Policy, dream: bool) -> Generator[np.ndarray, None, bool]:
    """Yields the frames, and returns whether it was a success."""
    while True:
        play, filmed = (_film_dream if dream else _film)(play, policy)
        for frame, last, success in zip(*jax.device_get(filmed), strict=True):
            yield frame
            if last:
                return bool(success)


@jax.jit
def _begin(key: Array, policy: Policy, level: int) -> Play:
    return Play.begin(key, policy, _GAMES, level)


@jax.jit
def _film(play: Play, policy: Policy) -> tuple[Play, tuple[Array, ...]]:
    def step(play: Play, _: None) -> tuple[Play, Tree]:
        now = play.games.timestep
        shown = at((play.games.state, now.last, now.success), 0)
        return play.step(policy)[0], shown

    play, (states, *endings) = jax.lax.scan(step, play, length=_FRAMES_A_CALL)
    return play, (jax.vmap(policy.env.render)(states), *endings)


@jax.jit
def _film_dream(play: Play, policy: DreamPolicy) -> tuple[Play, tuple[Array, ...]]:
    """A stretch of the real game, on the left, and of the dream."""
    model, game = policy.dream.model, policy.env.game

    def step(play: Play, _: None) -> tuple[Play, Tree]:
        following, action = play.step(policy)
        now = play.games.timestep
        shown = (play.games.state.game, following.carry.latent, action, now.last, now.success)
        return following, at(shown, 0)

    following, (states, latents, actions, *endings) = jax.lax.scan(
        step, play, length=_DREAM_STEPS + 1
    )
    real = jax.vmap(game.scene)(states)
    start = at(latents, 0), at(real, np.s_[:1])
    dreamt = open_loop(model, policy.weights["model"], play.key, *start, actions[:-1, None])[
        "scene"
    ]
    dreamt = jax.tree.map(lambda seen, rest: jnp.concatenate([seen[:1], rest[:, 0]]), real, dreamt)
    return following, (video.side_by_side(*map(jax.vmap(game.draw), (real, dreamt))), *endings)
