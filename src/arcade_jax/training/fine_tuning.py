"""Starting a run from a policy's weights."""

import dataclasses
import shutil
from pathlib import Path
from typing import Any

from arcade_jax.config.schema import Config
from arcade_jax.envs.env import Weights
from arcade_jax.envs.factory import build_env
from arcade_jax.errors import InputError
from arcade_jax.hardware import cluster
from arcade_jax.learners.base import Learner
from arcade_jax.paths import put_in_place
from arcade_jax.storage import policies
from arcade_jax.storage.folder import RunFolder

_KEPT = "initial-policy"  # a run's own copy, so that it does not depend on another folder


def shapes(source: Any, preset: Config, env: str) -> dict[str, Any]:
    """The settings that a run of `env` takes from its first policy, in place of the preset's."""
    config = policies.config_of(policies.locate(source))
    settings = config.settings()
    names = config.all_marked("structural") | dict(config.model).keys() - {"compute_dtype"}
    taken = {name: settings[name] for name in names}
    if config.game.env != env:
        return taken
    game: Any = build_env(config.game)[0].game
    named = config.game.options | (preset.game.options if preset.game.env == env else {})
    fields = (field.name for field in dataclasses.fields(game))
    options = {name: getattr(game, name) for name in fields if name in named and name != "levels"}
    return taken | {
        "obs": config.game.obs,
        "frame_stack": config.game.frame_stack,
        "options": options,
    }


def require_fit(learner: Learner) -> None:
    """Refuses a first policy that the learner could not have trained itself."""
    if (name := learner.run.run.init_from) is None:
        return
    source = policies.load_policy(name)
    ours, theirs = learner.policy(None, None).network.head, source.network.head
    kinds = (
        None if (ours == "policy") == (theirs == "policy") else f"its head is {theirs}, not {ours}"
    )
    if difference := kinds or policies.misfit(source.weights, learner):
        raise InputError(f"init_from {name} does not fit this learner and game: {difference}")


def source_of(folder: RunFolder) -> Path | None:
    """The run's copy of its first policy, once it has one."""
    return kept if (kept := folder.path / _KEPT).is_dir() else None


def first_weights(folder: RunFolder) -> Weights:
    """Those that the run starts from, or None if they are random."""
    if (name := folder.config.run.init_from) is None:
        return None

    def keep() -> None:
        if not source_of(folder):
            draft = folder.path / f"{_KEPT}.tmp"
            shutil.rmtree(draft, ignore_errors=True)
            shutil.copytree(policies.locate(name), draft, copy_function=shutil.copyfile)
            put_in_place(draft, folder.path / _KEPT)

    cluster.on_first(keep)
    return policies.load_policy(folder.path / _KEPT).weights
