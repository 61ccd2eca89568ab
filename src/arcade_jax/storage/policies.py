"""Saving and loading policies."""

from pathlib import Path

from arcade_jax import paths, pretrained
from arcade_jax.config import overrides, presets
from arcade_jax.config.schema import Config
from arcade_jax.envs.env import Tree
from arcade_jax.errors import InputError, require_known
from arcade_jax.hardware import devices
from arcade_jax.learners.assembly import blank_policy
from arcade_jax.rl.policy import Policy
from arcade_jax.storage import checkpoints, migrations
from arcade_jax.storage.folder import (
    FORMAT_VERSION,
    Change,
    RunFolder,
    SeedFolder,
    require_readable,
)

_SHIPPED = "shipped:"


def save_policy(
    directory: Path, weights: Tree, config: Config, env_steps: int, changes: list[Change]
) -> None:
    """Writes the weights with all that is needed to rebuild the policy, and how it was trained.

    Its config is the one in force at `env_steps`, and its command the one that began the run.
    """
    earlier = [change for change in changes if change["env_steps"] < env_steps]
    playing = {"greedy": config.run.greedy, "compute_dtype": config.model.compute_dtype}
    then = overrides.override(_before(changes[len(earlier) :], config), playing)
    record = {
        "format_version": FORMAT_VERSION,
        "config": then.model_dump(mode="json"),
        "command": presets.command(_before(changes, config), accelerator=devices.has_accelerator()),
        "changes": earlier,
        "seed": config.run.seed,
        "env_steps": env_steps,
        **devices.describe(),
    }
    checkpoints.save(directory, weights, record, keep=1)


def _before(changes: list[Change], config: Config) -> Config:
    settings = overrides.flatten(config.model_dump())
    for change in reversed(changes):
        settings |= change["from"]
    return overrides.from_settings(settings)


def load_policy(name: str | Path, *, greedy: bool | None = None, final: bool = False) -> Policy:
    """Loads a policy.

    Args:
        name: A shipped policy, a run folder, one `seed-K` of it, or its `policy` or `final-policy`.
            Where a folder has a shipped policy's name, write `./name` or `shipped:name`.
        greedy: Overrides whether the policy takes its likeliest action.
        final: Load a run's last weights rather than its best.
    """
    directory = _locate(name, final)
    record = checkpoints.read_record(directory)
    require_readable(record, directory)
    policy = blank_policy(migrations.config_of(record))
    return policy.replace(
        weights=checkpoints.read(directory, policy.weights)[0],
        greedy=policy.greedy if greedy is None else greedy,
    )


def name_of(name: str | Path) -> str:
    """A short name for a stored policy, to name a file after."""
    directory = _locate(name, final=False).resolve()
    return (
        directory.parent.name
        if directory == SeedFolder(directory.parent).policy()
        else directory.name
    )


def _locate(name: str | Path, final: bool) -> Path:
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
    if "command" not in checkpoints.read_record(path):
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
