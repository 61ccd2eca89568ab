"""Metrics, clips and policies for Weights & Biases."""

import os
from pathlib import Path
from typing import Any

import wandb

from arcade_jax.config import overrides
from arcade_jax.config.schema import Config
from arcade_jax.errors import InputError
from arcade_jax.run.folder import RunFolder

_PATIENCE = 60  # seconds for the last uploads; `wandb sync` can send what is left


def require_usable(config: Config) -> None:
    """Refuses what W&B would take badly: with no API key, it would wait at a prompt."""
    if "WANDB_SWEEP_ID" in os.environ and config.run.seeds > 1:
        raise InputError("seeds must be 1 in a W&B sweep, which has one run a trial; sweep `seed`")
    # `login` also says no while a run of the user's own is open.
    if config.run.wandb == "online" and not (wandb.run or wandb.login(prompt=False, verify=False)):
        raise InputError(
            "wandb is online, but no API key is set, or WANDB_MODE says otherwise; run "
            "`wandb login`, or use offline"
        )


class WandbLogger:
    """One W&B run a seed, grouped by run folder. A resume continues the same run."""

    def __init__(self, folder: RunFolder, seed: int) -> None:
        config, stage = folder.config.run, folder.about.get("stage")
        top = folder.path.resolve().parent if stage else folder.path.resolve()
        group, online = config.wandb_name or top.name, config.wandb == "online"
        part = stage or (f"seed-{seed}" if config.seeds > 1 else None)
        if not online:
            os.environ.setdefault("WANDB_ERROR_REPORTING", "false")  # offline sends nothing at all
        self._folder = folder.seeds[seed]
        self._folder.path.mkdir(exist_ok=True)
        # A sweep's agent names the run itself, and both stages of a dream then log to that.
        swept = "WANDB_SWEEP_ID" in os.environ
        self._run = wandb.init(
            mode=config.wandb,
            project=None
            if swept
            else config.wandb_project or os.getenv("WANDB_PROJECT", "arcade_jax"),
            entity=config.wandb_entity,
            id=None if swept else f"{folder.about['id']}-{seed}",
            name=f"{group}/{part}" if part else group,
            group=group,
            job_type=stage or config.learner,
            tags=config.wandb_tags or None,
            dir=self._folder.path,
            config=overrides.flatten(folder.config.model_dump(mode="json")) | {"seed": seed},
            allow_val_change=True,  # a resume may have another length
            resume="allow" if online else None,
            reinit="create_new",
            settings=wandb.Settings(
                console="off", quiet=True, symlink=False, finish_timeout=_PATIENCE
            ),
        )
        # W&B's own `step` would drop the rows that a resume logs again.
        self._run.define_metric("env_steps", hidden=True)
        self._run.define_metric("*", step_metric="env_steps")

    def log(self, row: dict[str, float]) -> None:
        self._run.log(row)

    def conclude(self, scores: dict[str, Any], videos: list[Path], env_steps: int) -> None:
        """Adds the final evaluation to the summary, the clips, and the best policy."""
        means = {name: value for name, value in scores.items() if name != "levels"}
        self._run.summary.update({f"final/{name}": value for name, value in means.items()})
        if clips := {f"video/{path.stem}": wandb.Video(str(path), format="gif") for path in videos}:
            self._run.log(clips | {"env_steps": env_steps})
        artifact = wandb.Artifact(f"policy-{self._run.id}", type="model", metadata=means)
        # Laid out as in the run folder, so that its download is a POLICY.
        artifact.add_dir(str(self._folder.policy()), name=self._folder.policy().name)
        self._run.log_artifact(artifact, aliases=["best"])

    def close(self, *, failed: bool) -> None:
        self._run.finish(exit_code=int(failed))
