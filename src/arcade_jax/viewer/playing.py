"""Playing a game by keyboard."""

import contextlib
from pathlib import Path
from typing import Any

from arcade_jax.envs import levels
from arcade_jax.envs.env import Tree
from arcade_jax.envs.factory import make
from arcade_jax.envs.game import Game, GameEnv
from arcade_jax.errors import InputError
from arcade_jax.evaluation.scoring import fresh_key, prepare
from arcade_jax.hardware import compiling
from arcade_jax.rl.policy import Policy
from arcade_jax.viewer import episodes
from arcade_jax.viewer.keyboard import Keyboard
from arcade_jax.viewer.panel import Panel
from arcade_jax.viewer.playback import PLAYING_KEYS, Playback


@compiling.cached()
def play(
    game: str | GameEnv | None = None,
    *,
    dream: Policy | str | Path | None = None,
    seed: int = 0,
    **params: Any,
) -> None:
    """Opens a window in which a person plays by keyboard, until it is closed.

    Args:
        game: A built-in or registered game, or an env from `make`.
        dream: In place of a game, a policy that was trained in a world model. The person plays
            inside that model.
        seed: Picks the episodes.
        **params: Changes to the game's params, such as `difficulty=3`, or other `levels`.
    """
    from arcade_jax.viewer.window import Window  # It needs an extra.

    if (game is None) == (dream is None):
        raise InputError("play takes either a game or a policy to dream with")
    if dream is not None and params:
        raise InputError(f"a dream cannot change {next(iter(params))}: it plays as it was trained")
    with contextlib.closing(Window("arcade-jax play", "playing needs a screen")) as window:
        key = fresh_key(seed)
        if game is not None:
            env, settings = _for_a_person(game, params)
            keyboard = _keyboard(env.game)
            episode = episodes.by_person(env, settings, keyboard.action)
            panel = Panel(type(env.game).__name__, keyboard.legend + PLAYING_KEYS)
        else:
            assert dream is not None
            policy = prepare(dream, None, {})
            env, settings, keyboard = policy.env, policy.params, _keyboard(policy.env.game)
            episode = episodes.by_person_in_dream(policy, keyboard.action)
            title = f"{type(env.game).__name__}, dreamt"
            panel = Panel(title, keyboard.legend + PLAYING_KEYS, score_name="Dreamt reward")
        series = episodes.Series(episode, key, len(levels.names(env.game)))
        rate = env.game.steps_per_second(settings)
        Playback(window, panel, series.advance, rate, keyboard).run(series.upcoming())


def _for_a_person(game: str | GameEnv, changes: dict[str, Any]) -> tuple[GameEnv, Tree]:
    """The env and its params, as the game's `controls` would have them."""
    env = make(game, **make(game).game.controls.options) if isinstance(game, str) else game
    return levels.with_changes(env, env.default_params, {**env.game.controls.params, **changes})


def _keyboard(game: Game) -> Keyboard:
    return Keyboard(game.controls.buttons, heading=game.controls.heading)
