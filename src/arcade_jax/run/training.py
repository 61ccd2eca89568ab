"""Starting and resuming runs."""

import dataclasses
import json
import time
import uuid
from pathlib import Path
from typing import Any

from rich.console import Console

from arcade_jax.config import overrides, presets
from arcade_jax.config.schema import Config
from arcade_jax.errors import InputError
from arcade_jax.learners.learner import Inputs, Learner
from arcade_jax.rl.policy import Policy
from arcade_jax.run import checkpoints, devices, pipeline
from arcade_jax.run.assembly import build_learner, self_contained
from arcade_jax.run.folder import RunFolder, replace_text
from arcade_jax.run.loggers import dashboards
from arcade_jax.run.policies import load_policy
from arcade_jax.run.runner import Runner
from arcade_jax.run.scoring import evaluate
from arcade_jax.view import terminal


@dataclasses.dataclass(frozen=True)
class Result:
    """A finished run. The lists have one entry a seed."""

    run_dir: Path
    config: Config
    env_steps: int
    seconds: float  # compiling and all evaluations included
    policies: list[Policy]  # the best
    evaluations: list[dict[str, Any]]  # of those, on fresh episodes


def train(
    preset: str,
    *,
    run_dir: str | Path | None = None,
    config: str | Path | None = None,
    quiet: bool = False,
    **settings: Any,
) -> Result:
    """Trains a preset.

    Args:
        preset: Its name; `arcade-jax list` shows them.
        run_dir: A new or empty folder; by default a new one under `runs/`.
        config: A YAML file of settings, which override the preset's.
        quiet: Print nothing.
        **settings: Any setting, such as `seeds=3` or `network="mlp"`. These override both.
    """
    chosen = presets.resolve(preset, accelerator=devices.has_accelerator())
    if config is not None:
        chosen = overrides.override(chosen, overrides.read_settings(config))
    chosen = overrides.override(chosen, settings)
    chosen = self_contained(chosen)
    learner, inputs = _prepare(chosen)
    if chosen.run.learner == "dream":
        pipeline.check(chosen)
    folder = RunFolder.create(run_dir, chosen, {"id": uuid.uuid4().hex[:12], **devices.describe()})
    with folder.locked():
        return _complete(learner, inputs, folder, quiet)


def resume(run_dir: str | Path, *, total_steps: int | None = None, quiet: bool = False) -> Result:
    """Continues a run from its last checkpoint, exactly as if it had not stopped.

    Args:
        run_dir: The run folder. If it has no checkpoint yet, the run starts again.
        total_steps: A new length for the run. The schedules stretch to fit it.
        quiet: Print nothing.
    """
    folder = RunFolder.open(run_dir)
    if "stage" in folder.about:
        raise InputError(f"{run_dir} is one stage of a run; resume the folder above it")
    if total_steps is not None:
        longer = overrides.override(folder.config, {"total_steps": total_steps})
        folder = dataclasses.replace(folder, config=longer)
    learner, inputs = _prepare(folder.config)
    with folder.locked():
        if checkpoints.exists(folder.checkpoints):
            done = checkpoints.read_record(folder.checkpoints)["updates"]
            if done > inputs.total_updates:
                steps = done * learner.steps_per_update
                raise InputError(f"total_steps must be at least the {steps} already run")
        if total_steps is not None:
            folder.write_config()
        return _complete(learner, inputs, folder, quiet)


def _prepare(config: Config) -> tuple[Learner, Inputs]:
    devices.use_compilation_cache()
    if config.run.wandb == "online":
        from arcade_jax.run.wandb_logger import require_login

        require_login()
    return build_learner(config)


def _complete(learner: Learner, inputs: Inputs, folder: RunFolder, quiet: bool) -> Result:
    """Trains to the end, then scores the best policies and shows them."""
    began = time.monotonic()
    console = Console(quiet=quiet, markup=False, highlight=False, soft_wrap=True)
    console.print(
        f"Training {folder.config.preset} on {devices.describe()['device']}: {folder.path}"
    )
    try:
        if folder.config.run.learner == "dream":
            inputs = inputs.replace(data=pipeline.prepare_dream(folder, console.print, quiet=quiet))
            if folder.config.world.until == "model":
                console.print("A new run beside this one will reuse its model.")
                return Result(folder.path, folder.config, 0, time.monotonic() - began, [], [])
        runner = Runner(learner, inputs, folder, earlier_seconds=time.monotonic() - began)
        with dashboards(folder) as boards:
            runner.run(boards, quiet=quiet)
            result = _score(runner, folder, console)
            curve, videos = _draw_curve(folder), _film(folder, result.policies[0])
            for index, board in enumerate(boards.values()):
                board.conclude(result.evaluations[index], [] if index else videos, result.env_steps)
    except (KeyboardInterrupt, SystemExit):
        console.print(f"Stopped. Continue with: {terminal.command('resume', folder.path)}")
        raise
    console.print("Wrote", " and ".join(map(str, [curve, *videos])))
    first = next(iter(folder.seeds.values())).path
    console.print(f"Next, try: {terminal.command('watch', first, '--out', 'game.mp4')}")
    return result


def _score(runner: Runner, folder: RunFolder, console: Console) -> Result:
    config = folder.config.run
    policies, evaluations = [], []
    for seed, seed_folder in folder.seeds.items():
        policy = load_policy(seed_folder.path)
        scores = evaluate(
            policy, episodes=config.final_episodes, seed=seed, batch=config.eval_episodes
        )
        replace_text(seed_folder.evaluation, json.dumps(scores, indent=2))
        console.print(f"Seed {seed}, best policy: {terminal.describe(scores)}")
        policies.append(policy)
        evaluations.append(scores)
    result = Result(
        folder.path, folder.config, runner.env_steps, runner.seconds, policies, evaluations
    )
    console.print(
        f"{result.env_steps:,} steps a seed, trained and scored in {result.seconds:.0f} s"
    )
    return result


def _draw_curve(folder: RunFolder) -> Path:
    from arcade_jax.view.plots import plot_learning_curve

    histories = {seed: each.read_metrics() for seed, each in folder.seeds.items()}
    plot_learning_curve(histories, folder.config.preset, folder.path / "curve.png")
    return folder.path / "curve.png"


def _film(folder: RunFolder, policy: Policy) -> list[Path]:
    from arcade_jax.run.recording import record

    if not policy.env.game.has_picture:
        return []
    videos = [record(policy, folder.path / "agent.gif", steps=600)]
    if folder.config.dreams and policy.env.game.scene_spec:
        videos.append(record(policy, folder.path / "dream.gif", steps=300, dream=True))
    return videos
