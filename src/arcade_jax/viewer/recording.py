"""Filming a policy."""

import itertools
from pathlib import Path
from typing import Any

from arcade_jax.envs import levels
from arcade_jax.evaluation.scoring import as_count, fresh_key, prepare
from arcade_jax.hardware import compiling
from arcade_jax.rl.policy import Policy
from arcade_jax.viewer import video
from arcade_jax.viewer.episodes import Series, by_policy


@compiling.cached()
def record(
    policy: Policy | str | Path,
    out: str | Path,
    *,
    steps: int = 3000,
    dream: bool = False,
    seed: int = 0,
    greedy: bool | None = None,
    final: bool = False,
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
        final: Film a run's last weights rather than its best.
        **params: Changes to the game's params, such as `difficulty=3`, or other `levels`.
    """
    out, key = video.checked_path(out), fresh_key(seed)
    steps = as_count("steps", steps)
    policy = prepare(policy, greedy, params, final=final)
    game = policy.env.game
    moments = Series(by_policy(policy, dream=dream), key, len(levels.names(game))).once_through()
    pictures = (moment.picture for moment in itertools.islice(moments, steps + 1))
    video.write(out, pictures, game.steps_per_second(policy.params))
    return out
