"""Saving and loading policies."""

from pathlib import Path
from typing import Any

import jax
import numpy as np

from arcade_jax import paths, pretrained
from arcade_jax.config import overrides, presets
from arcade_jax.config.schema import Config
from arcade_jax.envs import levels
from arcade_jax.envs.env import Tree, Weights
from arcade_jax.envs.factory import build_env
from arcade_jax.errors import InputError, require_known
from arcade_jax.hardware import devices
from arcade_jax.learners.base import Learner, learner_of
from arcade_jax.rl.policy import Policy
from arcade_jax.storage import checkpoints, migrations
from arcade_jax.storage.folder import Change, RunFolder, SeedFolder, require_readable

_SHIPPED = "shipped:"


def save_policy(policy: Policy, out: str | Path) -> Path:
    """Writes a policy as a folder that every command takes as a POLICY, and returns its path.

    Args:
        policy: From `learner.export`, `load_policy` or a `Result`; of one seed.
        out: A new or empty folder, or one that this function has written.
    """
    out = paths.as_path(out)
    if not isinstance(policy, Policy) or policy.config is None:
        raise InputError("save_policy takes a learner's policy, such as `learner.export` gives")
    ours = checkpoints.saved(out) and checkpoints.read_record(out).get("saved_by") == "save_policy"
    if not ours and (out.is_file() or any(out.glob("*"))):
        raise InputError(f"{out} already exists, and is not a saved policy; choose another folder")
    if difference := misfit(policy.weights, learner_of(policy.config)):
        raise InputError(
            f"these are not the weights of one {policy.config.run.learner} policy: {difference}"
        )
    config = _as_it_plays(policy, policy.config)
    # How long it was trained, and by what loop, is not known here.
    _save(out, jax.device_get(policy.weights), config, {"saved_by": "save_policy"})
    return out


def _as_it_plays(policy: Policy, config: Config) -> Config:
    """Its config, with the action mode, params and levels that it has been given since."""
    env, params = build_env(config.game)
    usual, game = params.settings(), policy.env.game
    changed = {
        name: value for name, value in policy.params.settings().items() if value != usual[name]
    }
    changes: dict[str, Any] = {"greedy": policy.greedy, "params": changed}
    if isinstance(game, levels.HasLevels):
        changes["levels"] = game.portable(game.levels)
        env = levels.with_levels(env, params, game.levels)[0]
    if env != policy.env:
        raise InputError("this policy's env is not its learner's, so it could not be loaded again")
    return overrides.override(config, changes | {"curriculum": config.staging.curriculum})


def save_of_run(
    directory: Path, weights: Weights, config: Config, env_steps: int, changes: list[Change]
) -> None:
    """Writes a run's policy, and how it was trained.

    Its config is the one in force at `env_steps`, and its command the one that began the run.
    """
    earlier = [change for change in changes if change["env_steps"] < env_steps]
    playing = {"greedy": config.run.greedy, "compute_dtype": config.model.compute_dtype}
    then = overrides.override(_before(changes[len(earlier) :], config), playing)
    about = {
        "command": presets.command(_before(changes, config), accelerator=devices.has_accelerator()),
        "changes": earlier,
        "seed": config.run.seed,
        "env_steps": env_steps,
    }
    _save(directory, weights, then, about)


def _save(directory: Path, weights: Weights, config: Config, about: dict[str, Any]) -> None:
    record = {"config": config.model_dump(mode="json"), **about, **devices.describe()}
    checkpoints.save(directory, weights, record, keep=1)


def _before(changes: list[Change], config: Config) -> Config:
    settings = config.settings()
    for change in reversed(changes):
        settings |= change["from"]
    return overrides.from_settings(settings)


def load_policy(name: str | Path, *, greedy: bool | None = None, final: bool = False) -> Policy:
    """Loads a policy.

    Args:
        name: A shipped policy, a run folder, one `seed-K` of it, its `policy` or `final-policy`, or
            a folder from `save_policy`. Where a folder has a shipped policy's name, write `./name`
            or `shipped:name`.
        greedy: Overrides whether the policy takes its likeliest action.
        final: Load a run's last weights rather than its best.
    """
    directory = locate(name, final=final)
    learner = learner_of(config_of(directory))
    policy = learner.policy(checkpoints.read(directory, _shapes(learner))[0], learner.params)
    return policy if greedy is None else policy.replace(greedy=greedy)


def config_of(directory: Path) -> Config:
    """That of the policy in a folder that `locate` gave."""
    record = checkpoints.read_record(directory)
    require_readable(record, directory)
    return migrations.config_of(record)


def misfit(weights: Weights, learner: Learner) -> str | None:
    """The first way in which weights differ in shape from those of a learner's policy."""
    given, wanted = (
        {
            jax.tree_util.keystr(path, simple=True, separator="."): np.shape(leaf)
            for path, leaf in jax.tree.leaves_with_path(tree)
        }
        for tree in (weights, _shapes(learner))
    )
    differences = (
        f"{name} is {given.get(name, 'missing')}, where it needs {wanted.get(name, 'none')}"
        for name in wanted | given
        if given.get(name) != wanted.get(name)
    )
    return next(differences, None)


def _shapes(learner: Learner) -> Tree:
    return jax.eval_shape(lambda: learner.initial_weights(jax.random.key(0)))


def name_of(name: str | Path) -> str:
    """A short name for a stored policy, to name a file after."""
    directory = locate(name).resolve()
    return (
        directory.parent.name
        if directory == SeedFolder(directory.parent).policy()
        else directory.name
    )


def locate(name: str | Path, *, final: bool = False) -> Path:
    """The folder that holds the policy's checkpoint."""
    path = _shipped(name) or paths.as_path(name)
    if not path.is_dir():
        if len(path.parts) > 1 or path.exists():
            raise InputError(f"there is no run folder {name}")
        require_known("policy or run folder", str(name), pretrained.policies())
        raise InputError(f"there is no run folder {name}; give a shipped name as a string")
    if RunFolder.exists(path):
        folder = RunFolder.open(path)
        if "stage" in folder.about:
            raise InputError(f"{name} holds a world model, not a policy; name the folder above it")
        if len(folder.seeds) > 1:
            first = next(iter(folder.seeds.values())).path
            raise InputError(f"{name} holds several seeds; name one, such as {first}")
    if SeedFolder(path).policy().is_dir() or not checkpoints.saved(path):
        return SeedFolder(path).policy(final=final)
    above = path.resolve().parent
    if RunFolder.exists(above) and "stage" in RunFolder.open(above).about:
        raise InputError(f"{name} holds a world model, not a policy; name its run")
    if "standings" in checkpoints.read_record(path):
        raise InputError(f"{name} holds a run's whole state, not a policy; name the run")
    if final and path.resolve() != SeedFolder(above).policy(final=True):
        raise InputError(f"{name} is one policy, so it has no final weights; name a run")
    return path


def _shipped(name: str | Path) -> Path | None:
    """The shipped policy that a name means, if any."""
    shipped = pretrained.policies()
    if isinstance(name, str) and name.startswith(_SHIPPED):
        require_known("shipped policy", name.removeprefix(_SHIPPED), shipped)
        return shipped[name.removeprefix(_SHIPPED)]
    if not (isinstance(name, str) and name in shipped):
        return None
    here = Path(name)
    if RunFolder.exists(here) or checkpoints.saved(here) or SeedFolder(here).policy().is_dir():
        raise InputError(
            f"{name} is both a shipped policy and a folder here; write ./{name} for the folder, or "
            f"{_SHIPPED}{name} for the shipped one"
        )
    return shipped[name]
