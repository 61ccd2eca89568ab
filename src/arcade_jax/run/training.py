"""Starting and resuming runs."""

import contextlib
import dataclasses
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rich.console import Console

from arcade_jax.config import files, overrides, presets
from arcade_jax.config.schema import Config
from arcade_jax.errors import InputError
from arcade_jax.learners.learner import Inputs, Learner
from arcade_jax.rl.policy import Policy
from arcade_jax.run import checkpoints, cluster, compiling, conclusion, devices, pipeline
from arcade_jax.run.assembly import build_learner, self_contained
from arcade_jax.run.dashboards import Dashboards
from arcade_jax.run.folder import RunFolder
from arcade_jax.run.locking import locked
from arcade_jax.run.runner import Runner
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


@compiling.cached()
def train(
    preset: str,
    *,
    run_dir: str | Path | None = None,
    config: str | Path | None = None,
    resume: bool = False,
    quiet: bool = False,
    **settings: Any,
) -> Result:
    """Trains a preset.

    Args:
        preset: Its name; `arcade-jax list` shows them.
        run_dir: A new or empty folder; by default a new one under `runs/`.
        config: A YAML file of settings, which override the preset's.
        resume: If `run_dir` already holds this run, continue it, or load it if it is finished.
        quiet: Print nothing but warnings.
        **settings: Any setting, such as `seeds=3` or `network="mlp"`. These override both.
    """
    layers = [{} if config is None else files.read_settings(config), settings]
    if resume and run_dir is None:
        raise InputError("resume needs a run_dir")
    devices.start()
    if resume and run_dir and cluster.on_first(lambda: RunFolder.exists(run_dir)):
        return _continue(run_dir, [{"preset": preset}, *layers], quiet)

    chosen = presets.resolve(preset, accelerator=devices.has_accelerator())
    chosen, learner, inputs = _prepare(chosen, layers)
    if chosen.run.learner == "dream":
        pipeline.check(chosen)
    about = {"id": uuid.uuid4().hex[:12], **devices.describe()}
    with contextlib.ExitStack() as stack:
        path = cluster.on_first(
            lambda: str(stack.enter_context(RunFolder.create(run_dir, chosen, about)))
        )
        return _complete(learner, inputs, RunFolder(Path(path), chosen), quiet)


@compiling.cached()
def resume(run_dir: str | Path, *, quiet: bool = False, **settings: Any) -> Result:
    """Continues a run from its last checkpoint, exactly as if it had not stopped.

    Args:
        run_dir: The run folder. If it has no checkpoint yet, the run starts again.
        quiet: Print nothing but warnings.
        **settings: Changes that leave the stored state valid, such as a new `total_steps`, which
            the schedules stretch to fit. Any other change is refused.
    """
    devices.start()
    return _continue(run_dir, [settings], quiet)


def _continue(run_dir: str | Path, layers: list[dict[str, Any]], quiet: bool) -> Result:
    stored = RunFolder.open(run_dir)
    if "stage" in stored.about:
        raise InputError(f"{run_dir} is one stage of a run; resume the folder above it")
    config, learner, inputs = _prepare(stored.config, layers)
    overrides.require_resumable(stored.config, config)
    folder = RunFolder(stored.path, config)

    def claim(stack: contextlib.ExitStack) -> None:
        stack.enter_context(locked(folder.path))
        if checkpoints.saved(folder.checkpoints):
            record = checkpoints.read_record(folder.checkpoints)
            # config.yaml may have been edited since.
            overrides.require_resumable(overrides.from_settings(record["config"]), config)
            if record["updates"] > inputs.total_updates:
                steps = record["updates"] * learner.steps_per_update
                raise InputError(f"total_steps must be at least the {steps} already run")
        if any(
            getattr(config.run, n) != getattr(stored.config.run, n) for n in conclusion.SETTINGS
        ):
            for seed in folder.seeds.values():
                seed.evaluation.unlink(missing_ok=True)
        if config != stored.config:
            folder.write_config()

    with contextlib.ExitStack() as stack:
        cluster.on_first(lambda: claim(stack))
        return _complete(learner, inputs, folder, quiet)


def _prepare(config: Config, layers: list[dict[str, Any]]) -> tuple[Config, Learner, Inputs]:
    """Applies each layer of settings, and refuses bad ones before anything is written."""
    for settings in layers:
        config = overrides.override(config, settings)
    config = self_contained(config)
    if config.run.wandb == "online" or (config.run.wandb == "offline" and config.run.seeds > 1):
        from arcade_jax.run.wandb_logger import require_usable

        cluster.on_first(lambda: require_usable(config))
    learner, inputs = build_learner(config)
    devices.mesh(learner, config.run.devices)
    return config, learner, inputs


def _complete(learner: Learner, inputs: Inputs, folder: RunFolder, quiet: bool) -> Result:
    """Trains to the end, then scores the best policies and shows them."""
    began, config, quiet = time.monotonic(), folder.config, quiet or not cluster.leads()
    say = Console(quiet=quiet, markup=False, emoji=False, highlight=False, soft_wrap=True).print
    hardware = devices.name(devices.mesh(learner, config.run.devices))
    say(f"Training {config.preset} on {hardware}: {folder.path}")
    try:
        if config.run.learner == "dream":
            dream = pipeline.fit_model(folder, say, quiet=quiet)
            if config.world.until == "model":
                say("A new run beside this one will reuse its model.")
                return Result(folder.path, config, 0, time.monotonic() - began, [], [])
            inputs = inputs.replace(data=dream())
            del dream  # and with it the dataset
        runner = Runner(learner, inputs, folder, earlier_seconds=time.monotonic() - began)
        result = _finish(runner, say, quiet)
    except (KeyboardInterrupt, SystemExit, OSError):
        say(f"Stopped. Continue with: {terminal.command('resume', folder.path)}")
        raise
    first = next(iter(folder.seeds.values())).path
    say(f"Next, try: {terminal.command('watch', first, '--out', 'game.mp4')}")
    return result


def _finish(runner: Runner, say: Callable, quiet: bool) -> Result:
    """Trains and concludes. A run that has done both is only read."""
    folder = runner.folder

    def score() -> Result:
        policies = [runner.best_policy(index) for index in range(len(runner.seeds))]
        scores = cluster.on_first(lambda: conclusion.score(runner, policies, say))
        say(f"{runner.env_steps:,} steps a seed, trained and scored in {runner.seconds:.0f} s")
        return Result(
            folder.path, folder.config, runner.env_steps, runner.seconds, policies, scores
        )

    if runner.finished and cluster.on_first(lambda: conclusion.is_written(folder)):
        early = runner.updates < runner.total_updates
        say("It has already reached its stop_at_score." if early else "It is already finished.")
        return score()
    with Dashboards(folder) as dashboards:
        runner.run(dashboards, quiet=quiet)
        result = score()
        cluster.on_first(
            lambda: conclusion.publish(
                runner, result.policies[0], result.evaluations, dashboards, say
            )
        )
    cluster.on_first(lambda: conclusion.write(folder, result.evaluations))
    return result
