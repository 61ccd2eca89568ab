"""Metrics for Weights & Biases."""

import os
from pathlib import Path
from typing import Any

import wandb

from arcade_jax.config import overrides
from arcade_jax.errors import InputError
from arcade_jax.run.folder import RunFolder


def require_login() -> None:
    """Fails at once if there is no API key, where W&B would wait at a prompt."""
    if not wandb.login(prompt=False, verify=False):
        raise InputError(
            "wandb is online, but no API key is set; run `wandb login`, or use offline"
        )


class WandbLogger:
    """One W&B run a seed, grouped by run folder. A resume continues the same run."""

    def __init__(self, folder: RunFolder, seed: int) -> None:
        config, name = folder.config, folder.path.resolve().name
        online = config.run.wandb == "online"
        if not online:
            os.environ.setdefault("WANDB_ERROR_REPORTING", "false")  # offline sends nothing at all
        folder.seeds[seed].path.mkdir(exist_ok=True)
        self._run = wandb.init(
            mode=config.run.wandb,
            project=os.environ.get("WANDB_PROJECT", "arcade_jax"),
            id=f"{folder.about['id']}-{seed}",
            name=name if config.run.seeds == 1 else f"{name}/seed-{seed}",
            group=name,
            dir=folder.seeds[seed].path,
            config=overrides.flatten(config.model_dump(mode="json")) | {"seed": seed},
            resume="allow" if online else None,
            reinit="create_new",
            settings=wandb.Settings(console="off", quiet=True),
        )
        # W&B's own `step` would drop the rows that a resume logs again.
        self._run.define_metric("*", step_metric="env_steps")

    def log(self, row: dict[str, float]) -> None:
        self._run.log(row)

    def conclude(self, scores: dict[str, Any], videos: list[Path], env_steps: int) -> None:
        """Adds the final evaluation to the summary, and the clips."""
        self._run.summary.update({f"final/{name}": value for name, value in scores.items()})
        if clips := {f"video/{path.stem}": wandb.Video(str(path), format="gif") for path in videos}:
            self._run.log(clips | {"env_steps": env_steps})

    def close(self) -> None:
        self._run.finish()
