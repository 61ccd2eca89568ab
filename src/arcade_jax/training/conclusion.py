"""What follows the training: final scores, the learning curve and the clips."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from arcade_jax.config import presets
from arcade_jax.errors import not_fatal
from arcade_jax.evaluation.describing import describe
from arcade_jax.evaluation.scoring import evaluate
from arcade_jax.rl.policy import Policy
from arcade_jax.storage import checkpoints
from arcade_jax.storage.folder import RunFolder, replace_text
from arcade_jax.training.dashboards import Dashboards
from arcade_jax.training.policy_runner import PolicyRunner


def is_written(folder: RunFolder) -> bool:
    """Whether all this has been done since the run last trained."""
    return all(
        seed.evaluation.exists()
        and all(checkpoints.is_whole(seed.policy(final=final)) for final in (False, True))
        for seed in folder.seeds.values()
    )


def write(folder: RunFolder, evaluations: list[dict[str, Any]]) -> None:
    """The last thing that a run does, since it marks the rest as done."""
    for seed, scores in zip(folder.seeds.values(), evaluations, strict=True):
        replace_text(seed.evaluation, json.dumps(scores, indent=2))


def score(runner: PolicyRunner, policies: list[Policy], say: Callable) -> list[dict[str, Any]]:
    """Each seed's best policy on fresh episodes, unless that is already on file."""
    config, evaluations = runner.config, []
    for seed, policy, standing in zip(runner.seeds, policies, runner.standings, strict=True):
        if (file := runner.folder.seeds[seed].evaluation).exists():
            scores = json.loads(file.read_bytes())
        else:
            batch = config.eval_episodes  # so that training's compiled evaluation serves
            scores = evaluate(policy, episodes=config.final_episodes, seed=seed, batch=batch)
        # A dream's agent is only as good as these two are alike.
        scores |= {
            n: standing.best[n] for n in ("imagined_return", "real_return") if n in standing.best
        }
        if standing.diverged_at is not None:
            scores["diverged_at"] = standing.diverged_at
            say(f"Seed {seed} diverged by step {standing.diverged_at:,}, and was stopped.")
        say(f"Seed {seed}, best policy: {describe(scores)}")
        evaluations.append(scores)
    return evaluations


def publish(
    runner: PolicyRunner,
    policy: Policy,
    evaluations: list[dict[str, Any]],
    dashboards: Dashboards,
    say: Callable,
) -> None:
    """Draws the curve, films `policy`, and tells W&B."""
    folder, pictures = runner.folder, []
    with not_fatal("Drawing the learning curve"):
        pictures.append(_draw_curve(folder))
    with not_fatal("Filming the agent"):
        pictures += _film(folder, policy)
    videos = [path for path in pictures if path.suffix == ".gif"]
    for seed, scores in zip(runner.seeds, evaluations, strict=True):
        dashboards.conclude(
            seed, scores, videos if seed == runner.seeds[0] else [], runner.env_steps
        )
    if pictures:
        say("Wrote", " and ".join(map(str, pictures)))


def _draw_curve(folder: RunFolder) -> Path:
    from arcade_jax.evaluation.plots import plot_learning_curve

    histories = {seed: each.read_metrics() for seed, each in folder.seeds.items()}
    plot_learning_curve(histories, presets.title(folder.config), folder.path / "curve.png")
    return folder.path / "curve.png"


def _film(folder: RunFolder, policy: Policy) -> list[Path]:
    from arcade_jax.viewer.episodes import can_dream
    from arcade_jax.viewer.recording import record

    if not policy.env.game.has_picture:
        return []
    videos = [record(policy, folder.path / "agent.gif", steps=600)]
    if can_dream(policy):
        videos.append(record(policy, folder.path / "dream.gif", steps=300, dream=True))
    return videos
