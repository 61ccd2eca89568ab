"""Watching a policy in a window."""

import contextlib
from pathlib import Path
from typing import Any

from arcade_jax.evaluation.scoring import fresh_key, prepare
from arcade_jax.hardware import compiling
from arcade_jax.rl.policy import Policy
from arcade_jax.viewer.episodes import Series, by_policy
from arcade_jax.viewer.panel import Panel
from arcade_jax.viewer.playback import WATCHING_KEYS, Playback


@compiling.cached()
def watch(
    policy: Policy | str | Path,
    *,
    dream: bool = False,
    seed: int = 0,
    greedy: bool | None = None,
    **params: Any,
) -> None:
    """Like `record`, but shows one episode after another in a window, until that is closed."""
    from arcade_jax.viewer.window import Window  # It needs an extra.

    title = type(policy.env.game).__name__ if isinstance(policy, Policy) else str(policy)
    advice = "write a video with --out FILE.mp4, or with arcade_jax.record"
    with contextlib.closing(Window(title, advice)) as window:
        key, policy = fresh_key(seed), prepare(policy, greedy, params)
        game = policy.env.game
        series = Series(by_policy(policy, dream=dream), key, len(game.level_names))
        panel = Panel(title, WATCHING_KEYS, game.action_names, policy.network.head != "policy")
        rate = game.steps_per_second(policy.params)
        Playback(window, panel, series.advance, rate).run(series.upcoming())
