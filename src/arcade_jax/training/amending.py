"""Which settings a stored run takes on, and its record of them."""

import logging
from collections.abc import Sequence
from typing import Any

from arcade_jax import terminal
from arcade_jax.config import overrides
from arcade_jax.config.schema import Config, RunConfig
from arcade_jax.errors import InputError
from arcade_jax.learners.base import Learner
from arcade_jax.storage import checkpoints, migrations
from arcade_jax.storage.folder import RunFolder
from arcade_jax.storage.standing import Standing, have_stopped
from arcade_jax.training import conclusion

_NOT_OF_LEARNING = RunConfig.marked("resumable") | {"until"}
_OF_THE_END = {"total_steps", "stop_at_score"}


def require_same_run(folder: RunFolder, fresh: Sequence[Config]) -> None:
    """Refuses a stored run that learns otherwise than the same command would in a new folder.

    Args:
        folder: The stored run, with the command's settings applied.
        fresh: What the command would start, at each of the sizes that it might have had.
    """
    changes = min((overrides.differences(folder.config, each) for each in fresh), key=len)
    if learning := {name: each for name, each in changes.items() if name not in _NOT_OF_LEARNING}:
        raise InputError(
            f"{folder.path} holds another run than this: they differ in "
            f"{overrides.describe(learning)}. Choose another run folder, or go on with that run: "
            f"{terminal.command('resume', folder.path)}"
        )
    if changes:
        kept = ", ".join(f"{name} {old} (not {new})" for name, (old, new) in changes.items())
        logging.getLogger(__name__).warning(f"The run in {folder.path} keeps its own {kept}.")


def amend(folder: RunFolder, stored: Config, learner: Learner) -> None:
    """Makes `folder.config` the run's own in place of `stored`, if the run can take it on."""
    if stored.settings().get("until") == "agent":  # stopping earlier takes nothing back
        folder = RunFolder(folder.path, overrides.override(folder.config, {"until": "agent"}))
    changes = []
    if checkpoints.saved(folder.checkpoints):
        # The checkpoint says what was trained: config.yaml may have been edited since.
        checkpoints.discard_damaged(folder.checkpoints)
        record = checkpoints.read_record(folder.checkpoints)
        changes = record.get("changes", []) + _new_changes(folder, record, learner)
    if (folder.config, changes) != (stored, folder.changes):
        folder.amend(changes)


def _new_changes(folder: RunFolder, record: dict[str, Any], learner: Learner) -> list[dict]:
    old, new = migrations.config_of(record), folder.config
    overrides.require_resumable(old, new)
    if not (differences := overrides.differences(old, new)):
        return []
    steps = record["updates"] * learner.steps_per_update
    if new.run.total_steps <= steps - learner.steps_per_update:
        raise InputError(f"total_steps must be at least the {steps} already run")

    def is_over(run: RunConfig) -> bool:
        standings = [Standing(**each) for each in record["standings"]]
        logged = record["logged_updates"] * learner.steps_per_update
        return logged >= run.total_steps or have_stopped(standings, run.stop_at_score)

    if is_over(new.run):
        unscored = set() if conclusion.is_written(folder) else {"final_episodes"}
        free = unscored | (set() if is_over(old.run) else _OF_THE_END)
        if fixed := {name: each for name, each in differences.items() if name not in free}:
            raise InputError(
                f"{folder.path} has finished training, so it cannot change "
                f"{overrides.describe(fixed)}; start a new run, or train this one on with a higher "
                "total_steps or stop_at_score"
            )
    for seed in folder.seeds.values():
        seed.evaluation.unlink(missing_ok=True)
    logging.getLogger(__name__).warning(f"At step {steps:,}: {overrides.describe(differences)}.")
    before, after = ({name: each[side] for name, each in differences.items()} for side in (0, 1))
    return [{"env_steps": steps, "from": before, "to": after}]
