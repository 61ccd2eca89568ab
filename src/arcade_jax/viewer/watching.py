"""Watching a policy in a window."""

import contextlib
from pathlib import Path
from typing import Any

from arcade_jax.envs import levels
from arcade_jax.evaluation.scoring import fresh_key, prepare
from arcade_jax.hardware import compiling
from arcade_jax.rl.policy import Policy
from arcade_jax.viewer.episodes import Series, by_policy
from arcade_jax.viewer.following import Follower
from arcade_jax.viewer.panel import Panel
from arcade_jax.viewer.playback import WATCHING_KEYS, Playback


@compiling.cached()
def watch(
    policy: Policy | str | Path,
    *,
    dream: bool = False,
    seed: int = 0,
    greedy: bool | None = None,
    final: bool = False,
    follow: bool = False,
    **params: Any,
) -> None:
    """Like `record`, but shows one episode after another in a window, until that is closed.

    With `follow`, `policy` is a run that may still be training, and its newest weights play.
    """
    from arcade_jax.viewer.window import Window  # It needs an extra.

    title = type(policy.env.game).__name__ if isinstance(policy, Policy) else str(policy)
    advice = "write a video with --out FILE.mp4, or with arcade_jax.record"
    follower = Follower(policy) if follow else None
    with contextlib.closing(Window(title, advice)) as window:
        if follower and not follower.wait(
            lambda seconds: ("escape", True) not in window.keys(seconds)
        ):
            return
        key, policy = fresh_key(seed), prepare(policy, greedy, params, final=final or follow)
        game = policy.env.game
        panel = Panel(title, WATCHING_KEYS, game.action_names, policy.network.head != "policy")

        def renew(playing: Policy) -> Policy:
            if follower and (newer := follower.newer(playing)):
                panel.title = f"Step {follower.env_steps:,}"
                return newer
            return playing

        series = Series(by_policy(policy, dream=dream, renew=renew), key, len(levels.names(game)))
        rate = game.steps_per_second(policy.params)
        Playback(window, panel, series.advance, rate).run(series.upcoming())
