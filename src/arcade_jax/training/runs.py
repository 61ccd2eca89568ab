"""Starting and resuming runs."""

import contextlib
import dataclasses
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from arcade_jax import registry, signals, terminal
from arcade_jax.config import files, overrides, presets
from arcade_jax.config.schema import Config
from arcade_jax.errors import InputError, TrainingError
from arcade_jax.hardware import cluster, compiling, devices
from arcade_jax.learners.algorithm import Inputs
from arcade_jax.learners.base import Learner, learner_of
from arcade_jax.rl.policy import Policy
from arcade_jax.storage import migrations
from arcade_jax.storage.folder import RunFolder
from arcade_jax.storage.locking import locked
from arcade_jax.training import amending, choosing, conclusion, fine_tuning
from arcade_jax.training.dashboards import Dashboards, require_usable
from arcade_jax.training.loggers import Callback
from arcade_jax.training.policy_runner import PolicyRunner


@dataclasses.dataclass(frozen=True)
class Result:
    """A finished run. The lists have one entry a seed."""

    run_dir: Path
    config: Config
    env_steps: int
    seconds: float  # compiling and all evaluations included
    policies: list[Policy]  # the best
    evaluations: list[dict[str, Any]]  # of those, on fresh episodes


@signals.stopping()
@compiling.cached()
def train(
    preset: str,
    *,
    run_dir: str | Path | None = None,
    config: str | Path | None = None,
    resume: bool = False,
    sizes: str | None = None,
    callback: Callback | None = None,
    quiet: bool = False,
    **settings: Any,
) -> Result:
    """Trains a preset.

    Args:
        preset: Its name; `arcade-jax list` shows them.
        run_dir: A new or empty folder; by default a new one under `runs/`.
        config: A YAML file of settings, which override the preset's.
        resume: If `run_dir` already holds this run, continue it, or load it if it is finished.
        sizes: Whose sizes the preset takes, "cpu" or "accelerator". By default it is this
            device's, but a CPU's for a run that is shorter than the accelerator's preset.
        callback: Called with each row of metrics, a dict that also has its `seed`.
        quiet: Print nothing but warnings.
        **settings: Any setting, such as `seeds=3` or `network="mlp"`. These override both.
    """
    if resume and run_dir is None:
        raise InputError("resume needs a run_dir")
    devices.start()
    if resume and run_dir is not None and cluster.on_first(lambda: RunFolder.exists(run_dir)):
        stored = _open(run_dir)
        with files.reading(config, overridden=settings) as from_file:
            layers = migrations.settings_of_file(from_file), settings
            source = fine_tuning.source_of(stored)
            fresh = choosing.at_each_size(preset, *layers, sizes=sizes, source=source)
            chosen = choosing.changed_config(stored.config, *layers)
            amending.require_same_run(RunFolder(stored.path, chosen), fresh)
        return _continue(stored, chosen, callback, quiet)

    with files.reading(config, overridden=settings) as from_file:
        layers = migrations.settings_of_file(from_file), settings
        chosen = choosing.new_config(preset, *layers, sizes=sizes)
        learner = _prepare(chosen, callback)
        learner.check()
        learner.check_sources()
        fine_tuning.require_fit(learner)
    choosing.name_what_made_way(chosen, preset, *layers, sizes=sizes)
    about = {"id": uuid.uuid4().hex[:12], **devices.describe()}
    with contextlib.ExitStack() as stack:
        path = cluster.on_first(
            lambda: str(stack.enter_context(RunFolder.create(run_dir, chosen, about)))
        )
        return _complete(learner, RunFolder(Path(path), chosen), callback, quiet)


@signals.stopping()
@compiling.cached()
def resume(
    run_dir: str | Path, *, callback: Callback | None = None, quiet: bool = False, **settings: Any
) -> Result:
    """Continues a run from its last checkpoint, exactly as if it had not stopped.

    Args:
        run_dir: The run folder. If it has no checkpoint yet, the run starts again.
        callback: As in `train`.
        quiet: Print nothing but warnings.
        **settings: Changes that leave the stored state valid, such as a new `total_steps`, which
            the schedules stretch to fit. Each is recorded with its step. Any other is refused.
    """
    devices.start()
    stored = _open(run_dir)
    return _continue(stored, choosing.changed_config(stored.config, settings), callback, quiet)


def make_learner(
    preset: str, *, sizes: str | None = None, **settings: Any
) -> tuple[Learner, Inputs]:
    """A preset's learner and its inputs, for a loop of your own. `settings` are as in `train`."""
    learner = learner_of(choosing.new_config(preset, settings, sizes=sizes))
    if type(learner).prepare is not Learner.prepare:
        raise InputError(f"learner {learner.run.run.learner} needs the stages that `train` runs")
    if learner.run.run.init_from:
        raise InputError(
            "init_from is for `train`; in a loop, call learner.with_weights(state, weights)"
        )
    learner.check()
    devices.require_memory(learner.footprint)
    return learner, learner.inputs


def _open(run_dir: str | Path) -> RunFolder:
    stored = RunFolder.open(run_dir)
    if "stage" in stored.about:
        raise InputError(f"{run_dir} is one stage of a run; resume the folder above it")
    return stored


def _continue(stored: RunFolder, config: Config, callback: Callback | None, quiet: bool) -> Result:
    overrides.require_resumable(stored.config, config)
    learner = _prepare(config, callback)
    if config != stored.config:
        learner.check()
    folder = RunFolder(stored.path, config)

    def claim(stack: contextlib.ExitStack) -> None:
        stack.enter_context(locked(folder.path))
        amending.amend(folder, stored.config, learner)

    with contextlib.ExitStack() as stack:
        cluster.on_first(lambda: claim(stack))
        return _complete(learner, folder, callback, quiet)


def _prepare(config: Config, callback: Callback | None) -> Learner:
    """Refuses bad settings before anything is written."""
    cluster.on_first(lambda: require_usable(config))
    if not (callback is None or callable(callback)):
        raise InputError(f"callback must be a function of the metrics, not {callback!r}")
    learner = learner_of(config)
    _ = learner.inputs
    devices.require_memory(learner.footprint)
    devices.mesh(learner, config.run.devices)
    return learner


def _complete(
    learner: Learner, folder: RunFolder, callback: Callback | None, quiet: bool
) -> Result:
    """Trains to the end, then scores the best policies and shows them."""
    began, config, quiet = time.monotonic(), folder.config, quiet or not cluster.leads()
    say = terminal.console(quiet=quiet).print
    hardware = devices.name(devices.mesh(learner, config.run.devices))
    say(f"Training {presets.title(config)} on {hardware}: {folder.path}")
    try:
        first_weights = fine_tuning.first_weights(folder)
        if (inputs := learner.prepare(folder, say, quiet)) is None:
            return Result(folder.path, config, 0, time.monotonic() - began, [], [])
        runner = PolicyRunner(
            learner,
            inputs,
            folder,
            first_weights=first_weights,
            callback=callback,
            earlier_seconds=time.monotonic() - began,
        )
        result = _finish(runner, say, quiet)
    except (InputError, TrainingError):
        raise
    except BaseException:
        say(f"Stopped. Continue with: {_suggestion(config, 'resume', folder.path)}")
        raise
    first = next(iter(folder.seeds.values())).path
    use = "watch" if result.policies[0].env.game.has_picture else "eval"
    say(f"Next, try: {_suggestion(config, use, first)}")
    return result


def _suggestion(config: Config, command: str, folder: Path) -> str:
    """A command; or a call, if the run needs what only this Python process has registered."""
    used = [
        (registry.LEARNERS, config.run.learner),
        (registry.GAMES, config.game.env),
        (registry.TORSOS, config.model.network),
        (registry.REWARDS, config.game.reward or ""),
    ]
    out = ["game.mp4"] if command == "watch" else []
    if terminal.IMPORTS or all(isinstance(table.get(name, ""), str) for table, name in used):
        return terminal.command(command, folder, *(["--out", *out] if out else []))
    function = {"watch": "record", "eval": "evaluate"}.get(command, command)
    return f"arcade_jax.{function}({', '.join(map(repr, [terminal.as_word(folder), *out]))})"


def _finish(runner: PolicyRunner, say: Callable, quiet: bool) -> Result:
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
