"""The stages before a dream: collect, then fit. Each has a place of its own in the run folder."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np

from arcade_jax.config import overrides
from arcade_jax.config.schema import Config
from arcade_jax.envs.arrays import at
from arcade_jax.envs.env import Tree, Weights
from arcade_jax.envs.factory import build_env
from arcade_jax.errors import InputError
from arcade_jax.hardware import cluster
from arcade_jax.paths import as_path, put_in_place
from arcade_jax.rl.replay import Frames, Replay, pack, unpack
from arcade_jax.storage import checkpoints, migrations
from arcade_jax.storage.folder import FORMAT_VERSION, RunFolder, SeedFolder, checksum, replace_text
from arcade_jax.training import fine_tuning
from arcade_jax.training.dashboards import Dashboards
from arcade_jax.training.runner import Runner
from arcade_jax.world_model import collecting, datasets, quality
from arcade_jax.world_model.fitting import Fit, FitInputs
from arcade_jax.world_model.model import WorldModel
from arcade_jax.world_model.recording import observed_spec
from arcade_jax.world_model.settings import WorldConfig
from arcade_jax.world_model.teachers import load_teacher

_HELD_OUT = 0.05
_OF_THE_FIT = {*WorldConfig.model_fields, "model_updates"} - {"horizon", "dream_starts"}
_OF_THE_AGENT = {"hidden", "head_hidden", "layer_norm", "compute_dtype"}  # not of its pooling


def check(config: Config) -> None:
    """Refuses a dataset or teacher that does not suit the game, before anything is written."""
    (env, params), world = build_env(config.game), config.learning
    if world.dataset:
        _split(datasets.read_dataset(world.dataset, env, params, scenes=world.draw_dreams), config)
    else:
        load_teacher(config)


def fit_model(
    fit: Fit, folder: RunFolder, say: Callable[..., None], *, quiet: bool
) -> tuple[Weights, Replay]:
    """Runs whichever stages are unfinished. Returns the model, and the play it was fitted to."""
    config, path, stage = folder.config, folder.path / "data.npz", folder.path / "model"
    digest = cluster.on_first(lambda: _collect(config, path, say))
    frames = datasets.read_dataset(path, fit.model.env, scenes=bool(fit.model.specs["scene"]))
    inputs = jax.device_put(_split(_as_seen(frames, fit.model), config))
    del frames  # the device has its own copy
    if not cluster.on_first(lambda: _find_model(stage, config, digest, say)):
        say("Fitting the world model:", stage)
        _fit(fit, inputs, stage, folder, quiet=quiet)
        cluster.on_first(lambda: replace_text(stage / "finished", digest))

    say(quality.describe(SeedFolder(stage).read_metrics()[-1]))
    return read_weights(fit.model, stage), inputs.replay


def is_finished(stage: Path) -> bool:
    """Whether a folder is that of a fit which has run to its end."""
    return (stage / "finished").is_file()


def read_weights(model: WorldModel, stage: Path) -> Weights:
    """Those of a finished fit."""
    shapes = jax.eval_shape(model.init, jax.random.key(0))
    return checkpoints.read(migrations.model_weights(stage), shapes)[0]


def _find_model(stage: Path, config: Config, digest: str, say: Callable[..., None]) -> bool:
    """Whether the stage is finished, or could be copied from a run beside this one."""
    if _is_done(stage, config, digest):
        return _has_weights(stage)  # if not, its runner writes them again
    if is_finished(stage):
        raise InputError(
            f"{stage} was fitted to other data or settings than the run now has; put back the "
            "data.npz that it had, or give the present one to a new run as its dataset"
        )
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
            config.learning.pooled and config.model.model_dump(exclude=_OF_THE_AGENT),
        )

    if not is_finished(stage) or (stage / "finished").read_text() != digest:
        return False
    return settings(RunFolder.open(stage).config) == settings(config)


def _collect(config: Config, path: Path, say: Callable[..., None]) -> str:
    """Makes the dataset if it is not there yet, and returns its hash."""
    world = config.learning
    if world.dataset and not path.exists():
        draft = shutil.copyfile(as_path(world.dataset), path.with_suffix(".tmp"))
        put_in_place(draft, path)
    elif not path.exists():
        say(f"Collecting the play of {world.teacher}:", path)
        obs = getattr(build_env(config.game)[0].game, "obs", None)
        options: dict[str, Any] = {"episodes": world.episodes, "noise": world.noise, "obs": obs}
        collecting.collect(load_teacher(config), path, seed=config.run.seed, **options)
    return checksum(path)


def _as_seen(frames: Frames, model: WorldModel) -> Frames:
    """Packed frames, with their observations as the model sees them."""
    if model.sees_whole_frames:
        return frames

    def see(packed: Tree) -> Tree:
        obs = unpack(at(packed, None), observed_spec(model.env))
        return at(pack(model.see(obs), model.specs["obs"]), 0)

    return frames.replace(obs=jax.device_get(jax.lax.map(see, frames.obs, batch_size=256)))


def _split(frames: Frames, config: Config) -> FitInputs:
    """Holds out the last episodes."""
    firsts = np.flatnonzero(frames.first)
    cut = firsts[-max(1, round(_HELD_OUT * len(firsts)))] if len(firsts) else 0
    least = max(quality.WINDOW, config.learning.window_length)
    if min(cut, len(frames.first) - cut) < least:
        raise InputError(
            f"the dataset has {len(frames.first):,} frames in {len(firsts):,} episodes. Its last "
            f"{_HELD_OUT:.0%} of episodes are held out, and both parts need {least} frames; "
            "give it more episodes"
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
