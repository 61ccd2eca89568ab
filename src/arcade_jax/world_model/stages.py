"""The stages before a dream: collect, then fit. Each has a place of its own in the run folder."""

import dataclasses
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import jax
import numpy as np

from arcade_jax.config import overrides
from arcade_jax.config.schema import Config
from arcade_jax.envs import levels
from arcade_jax.envs.arrays import at
from arcade_jax.envs.env import Weights
from arcade_jax.envs.factory import build_env
from arcade_jax.errors import InputError
from arcade_jax.hardware import cluster
from arcade_jax.paths import as_path, put_in_place
from arcade_jax.rl.policy import Policy
from arcade_jax.rl.replay import Frames, Replay
from arcade_jax.storage import checkpoints, migrations
from arcade_jax.storage.folder import FORMAT_VERSION, RunFolder, SeedFolder, checksum, replace_text
from arcade_jax.storage.policies import load_policy
from arcade_jax.training import fine_tuning
from arcade_jax.training.dashboards import Dashboards
from arcade_jax.training.runner import Runner
from arcade_jax.world_model import datasets, quality
from arcade_jax.world_model.fitting import Fit, FitInputs
from arcade_jax.world_model.settings import WorldConfig

_HELD_OUT = 0.05
_OF_THE_FIT = {*WorldConfig.model_fields, "model_updates"} - {"horizon", "dream_starts"}


def check(config: Config) -> None:
    """Refuses a dataset or teacher that does not suit the game, before anything is written."""
    env, params = build_env(config.game)
    if config.learning.dataset:
        _split(datasets.read_dataset(config.learning.dataset, env, params), config)
    else:
        _teacher(config)


def _teacher(config: Config) -> Policy:
    """The teacher, set to play the config's game."""
    name, (env, params) = config.learning.teacher, build_env(config.game)
    teacher = load_policy(name)
    if type(teacher.env.game) is not type(env.game):
        raise InputError(f"teacher {name} does not play {config.game.env}")
    for option, value in dataclasses.asdict(cast(Any, teacher.env.game)).items():
        if option not in ("obs", "levels") and value != getattr(env.game, option):
            raise InputError(f"teacher {name} plays with {option}={value}; set the same in options")
    its_env = teacher.env
    if isinstance(env.game, levels.HasLevels):
        its_env = levels.with_levels(teacher.env, teacher.params, env.game.levels)[0]
    return teacher.replace(env=dataclasses.replace(its_env, reward=env.reward), params=params)


def fit_model(
    fit: Fit, folder: RunFolder, say: Callable[..., None], *, quiet: bool
) -> tuple[Weights, Replay]:
    """Runs whichever stages are unfinished. Returns the model, and the play it was fitted to."""
    config, path, stage = folder.config, folder.path / "data.npz", folder.path / "model"
    digest = cluster.on_first(lambda: _collect(config, path, say))
    inputs = jax.device_put(_split(datasets.read_dataset(path, fit.model.env), config))
    if not cluster.on_first(lambda: _find_model(stage, config, digest, say)):
        say("Fitting the world model:", stage)
        _fit(fit, inputs, stage, folder, quiet=quiet)
        cluster.on_first(lambda: replace_text(stage / "finished", digest))

    say(quality.describe(SeedFolder(stage).read_metrics()[-1]))
    shapes = jax.eval_shape(fit.model.init, jax.random.key(0))
    return checkpoints.read(migrations.model_weights(stage), shapes)[0], inputs.replay


def _find_model(stage: Path, config: Config, digest: str, say: Callable[..., None]) -> bool:
    """Whether the stage is finished, or could be copied from a run beside this one."""
    if _is_done(stage, config, digest):
        return _has_weights(stage)  # if not, its runner writes them again
    if (stage / "finished").exists():
        raise InputError(f"{stage} was fitted to other data or settings; remove it to fit anew")
    twins = stage.resolve().parents[1].glob("*/model")
    usable = (each for each in twins if _is_done(each, config, digest) and _has_weights(each))
    dtype = config.model.compute_dtype  # which a run may change on resuming, and keep its model
    twin = next((e for e in usable if RunFolder.open(e).config.model.compute_dtype == dtype), None)
    if twin is None or stage.exists() or config.run.init_from:
        return False
    say("Reusing the model of", twin.parent.name)
    draft = stage.with_suffix(".tmp")
    shutil.copytree(twin, draft, ignore=shutil.ignore_patterns("wandb"), dirs_exist_ok=True)
    put_in_place(draft, stage)
    return True


def _has_weights(stage: Path) -> bool:
    return checkpoints.is_whole(migrations.model_weights(stage))


def _is_done(stage: Path, config: Config, digest: str) -> bool:
    """Whether a stage finished, with the same settings and on data with this hash."""

    def settings(config: Config) -> tuple:
        return (
            config.run.seed,
            config.run.init_from,
            config.learning.model_dump(include=_OF_THE_FIT),
        )

    if not (stage / "finished").is_file() or (stage / "finished").read_text() != digest:
        return False
    return settings(RunFolder.open(stage).config) == settings(config)


def _collect(config: Config, path: Path, say: Callable[..., None]) -> str:
    """Makes the dataset if it is not there yet, and returns its hash."""
    world = config.learning
    if world.dataset and not path.exists():
        draft = shutil.copyfile(as_path(world.dataset), path.with_suffix(".tmp"))
        put_in_place(draft, path)
    elif not path.exists():
        say("Collecting:", path)
        obs = getattr(build_env(config.game)[0].game, "obs", None)
        options: dict[str, Any] = {"episodes": world.episodes, "noise": world.noise, "obs": obs}
        datasets.collect(_teacher(config), path, seed=config.run.seed, **options)
    return checksum(path)


def _split(frames: Frames, config: Config) -> FitInputs:
    """Holds out the last episodes."""
    firsts = np.flatnonzero(frames.first)
    cut = firsts[-max(1, round(_HELD_OUT * len(firsts)))]
    if min(cut, len(frames.first) - cut) < max(quality.WINDOW, config.learning.window_length):
        raise InputError(
            "the dataset is too small to hold out whole windows; collect more episodes"
        )
    fitted, held_out = (Replay.holding(at(frames, part)) for part in np.s_[:cut, cut:])
    return FitInputs(fitted, held_out, np.int32(config.learning.model_updates))


def _fit(fit: Fit, inputs: FitInputs, stage: Path, parent: RunFolder, *, quiet: bool) -> None:
    updates, size = parent.config.learning.model_updates, fit.steps_per_update
    settings = {
        "seeds": 1,
        "total_steps": updates * size,
        "log_every": 25 * size,
        "eval_every": max(updates // 4, 1) * size,
        "stop_at_score": None,
    }
    folder = RunFolder(stage, overrides.override(parent.config, settings))

    def claim() -> None:
        if RunFolder.exists(stage):
            return overrides.require_resumable(RunFolder.open(stage).config, folder.config)
        about = parent.about | {"id": parent.about["id"] + "-model", "stage": "model"}
        about["format_version"] = FORMAT_VERSION
        with RunFolder.create(stage, folder.config, about):
            return None  # the run's own lock covers its stages

    cluster.on_first(claim)
    start = fine_tuning.first_weights(parent)
    runner = Runner(fit, inputs, folder, first_weights=start and start["model"])
    with Dashboards(folder) as dashboards:
        runner.run(dashboards, quiet=quiet)
    checkpoints.save(stage / "weights", runner.latest_weights(0), {}, keep=1)
