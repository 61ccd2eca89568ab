"""Saving and loading policies."""

from pathlib import Path

from arcade_jax import pretrained
from arcade_jax.config import overrides, presets
from arcade_jax.config.schema import Config
from arcade_jax.envs.env import Tree
from arcade_jax.errors import InputError, require_known
from arcade_jax.rl.policy import Policy
from arcade_jax.run import checkpoints, devices
from arcade_jax.run.assembly import blank_policy
from arcade_jax.run.folder import FORMAT_VERSION, RunFolder, SeedFolder, require_readable


def save_policy(directory: Path, weights: Tree, config: Config, env_steps: int) -> None:
    """Writes the weights with all that is needed to rebuild the policy, and how it was trained."""
    record = {
        "format_version": FORMAT_VERSION,
        "config": config.model_dump(mode="json"),
        "command": presets.command(config, accelerator=devices.has_accelerator()),
        "seed": config.run.seed,
        "env_steps": env_steps,
        **devices.describe(),
    }
    checkpoints.save(directory, weights, record, keep=1)


def load_policy(name: str | Path, *, greedy: bool | None = None, final: bool = False) -> Policy:
    """Loads a policy.

    Args:
        name: A shipped policy, a run folder, or one `seed-K` of a run folder. A shipped name wins
            over a folder of the same name; write `./name` for that.
        greedy: Overrides whether the policy takes its likeliest action.
        final: Load a run's last weights rather than its best.
    """
    directory = _locate(name, final)
    record = checkpoints.read_record(directory)
    require_readable(record, directory)
    policy = blank_policy(overrides.from_settings(record["config"]))
    return policy.replace(
        weights=checkpoints.read(directory, policy.weights)[0],
        greedy=policy.greedy if greedy is None else greedy,
    )


def _locate(name: str | Path, final: bool) -> Path:
    shipped = pretrained.policies()
    if isinstance(name, str) and name in shipped:
        return shipped[name]
    path = Path(name).expanduser()
    if not path.exists():
        if len(path.parts) > 1:
            raise InputError(f"there is no run folder {name}")
        require_known("policy or run folder", str(name), shipped)
    if (path / "run.json").is_file() and "stage" in RunFolder.open(path).about:
        raise InputError(f"{name} holds a world model, not a policy; name the folder above it")
    if seeds := sorted(path.glob("seed-*")):
        raise InputError(f"{name} holds several seeds; name one, such as {seeds[0]}")
    return SeedFolder(path).policy(final=final)
