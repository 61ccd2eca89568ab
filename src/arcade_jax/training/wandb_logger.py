"""Metrics, clips and policies for Weights & Biases."""

import os
from pathlib import Path
from typing import Any

import wandb

from arcade_jax.config.schema import Config
from arcade_jax.errors import InputError
from arcade_jax.storage.folder import RunFolder

_SECTIONS = ("train", "eval", "loss", "policy", "value", "schedule", "curriculum", "time", "video")
_PATIENCE = 60  # seconds for the last uploads; `wandb sync` can send what is left


def require_usable(config: Config) -> None:
    """Refuses what W&B would take badly: with no API key, it would wait at a prompt."""
    if "WANDB_SWEEP_ID" in os.environ and config.run.seeds > 1:
        raise InputError("seeds must be 1 in a W&B sweep, which has one run a trial; sweep `seed`")
    if (trial := _open_trial()) and trial.offline != (config.run.wandb == "offline"):
        raise InputError(f"wandb is {config.run.wandb}, but the sweep's open run is not")
    # `login` also says no while a run of the user's own is open.
    if config.run.wandb == "online" and not (wandb.run or wandb.login(prompt=False, verify=False)):
        raise InputError(
            "wandb is online, but no API key is set, or WANDB_MODE says otherwise; run "
            "`wandb login`, or use offline"
        )


def _open_trial() -> Any:
    """The run of a sweep's trial, if the function that `wandb.agent` calls has started it."""
    return wandb.run if "WANDB_SWEEP_ID" in os.environ else None


class WandbLogger:
    """One W&B run a seed, grouped by run folder. A resume continues the same run."""

    def __init__(self, folder: RunFolder, seed: int) -> None:
        config, stage = folder.config.run, folder.about.get("stage")
        top = folder.path.resolve().parent if stage else folder.path.resolve()
        group, online = config.wandb_name or top.name, config.wandb == "online"
        part = stage or (f"seed-{seed}" if config.seeds > 1 else None)
        self._folder = folder.seeds[seed]
        self._folder.path.mkdir(exist_ok=True)
        settings = folder.config.settings("json") | {"seed": seed}
        self._superseded = list(self._folder.path.glob("wandb/offline-run-*"))
        self._run, self._borrowed = _open_trial(), _open_trial() is not None
        if self._borrowed:
            self._run.config.setdefaults(settings)
            self._count_by_env_steps(*(f"{section}/*" for section in _SECTIONS))
            return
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
            config=settings,
            allow_val_change=True,  # a resume may have another length
            resume="allow" if online else None,
            reinit="create_new",
            settings=wandb.Settings(
                console="off", quiet=True, symlink=False, finish_timeout=_PATIENCE
            ),
        )
        self._count_by_env_steps("*")

    def catch_up(self, rows: list[dict[str, float]]) -> None:
        """Logs the earlier rows, unless the server has them.

        Offline, W&B cannot add to a run: of two folders with one id, it keeps whichever is synced
        last. So the new one gets the whole history, and `wandb sync` no longer finds the others.
        """
        if self._run.resumed:
            return
        for row in rows:
            self.log(row)
        for folder in self._superseded:
            if folder.name.endswith(f"-{self._run.id}"):
                folder.rename(folder.with_name(folder.name.replace("offline-run", "superseded", 1)))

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
        if not self._borrowed:
            self._run.finish(exit_code=int(failed))

    def _count_by_env_steps(self, *patterns: str) -> None:
        """W&B's own `step` would drop the rows that a resume logs again."""
        self._run.define_metric("env_steps", hidden=True)
        for pattern in patterns:
            self._run.define_metric(pattern, step_metric="env_steps")
