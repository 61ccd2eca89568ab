"""Comparing runs."""

import collections
from pathlib import Path
from typing import Any

from arcade_jax.config import overrides
from arcade_jax.errors import InputError
from arcade_jax.run import checkpoints, scoring
from arcade_jax.run.assembly import build_env
from arcade_jax.run.folder import RunFolder
from arcade_jax.run.policies import load_policy
from arcade_jax.view.comparison import Comparison, Trial
from arcade_jax.view.report import write_report

# Runs that differ only in these are seeds of one method.
_INCIDENTAL = {"seed", "seeds", "devices", "save_seconds", "final_episodes"}
_INCIDENTAL |= {name for name in overrides.SECTION_OF if name.startswith("wandb")}


def report(
    *runs: str | Path,
    out: str | Path | None = None,
    threshold: float | None = None,
    episodes: int = 100,
) -> Path:
    """Compares runs of one game, grouped by what differs in their configs.

    Args:
        *runs: Run folders.
        out: The folder to write, whose earlier report is replaced. By default it is `report`
            in the first run.
        threshold: The score for "steps to threshold". By default it lies nine tenths of the way
            from the lowest evaluation to the highest.
        episodes: Fresh episodes for each seed's final weights, at each setting of the suite.

    Returns:
        The report's Markdown page.
    """
    folders = list({f.path.resolve(): f for f in map(RunFolder.open, runs)}.values())
    endings = list(map(_diverged_at, folders))
    _check(folders, endings)
    methods: dict[str, list[Trial]] = collections.defaultdict(list)
    left_out = []
    for folder, diverged_at, method in zip(folders, endings, method_names(folders), strict=True):
        for seed, steps in diverged_at.items():
            if steps is None:
                methods[method].append(_trial(folder, seed, episodes))
            else:
                left_out.append(f"seed {seed} of {method}, by step {steps:,}")
    if not methods:
        raise InputError("every seed of these runs diverged, so there is nothing to compare")

    if threshold is None:
        trials = [trial for group in methods.values() for trial in group]
        scores = [score for trial in trials for score in trial.curve(on_target=False)[1]]
        threshold = float(f"{0.1 * min(scores) + 0.9 * max(scores):.3g}")
    comparison = Comparison(dict(methods), threshold, _target(folders), left_out)
    return write_report(comparison, Path(out or folders[0].path / "report").expanduser())


def method_names(folders: list[RunFolder]) -> list[str]:
    """Names each run by its preset, and by the settings in which that preset's runs differ."""
    settings = [_settings(folder) for folder in folders]
    names = []
    for own in settings:
        siblings = [other for other in settings if other["preset"] == own["preset"]]
        keys = sorted({key for other in siblings for key in other})
        varied = [key for key in keys if any(other.get(key) != own.get(key) for other in siblings)]
        words = [f"{key}={own.get(key, 'default')}" for key in varied]
        names.append(" ".join(words if words and siblings == settings else [own["preset"], *words]))
    return names


def _settings(folder: RunFolder) -> dict[str, Any]:
    flat = overrides.flatten(folder.config.model_dump())
    flat |= flat.pop("options") | flat.pop("params")
    return {name: value for name, value in flat.items() if name not in _INCIDENTAL}


def _check(folders: list[RunFolder], endings: list[dict[int, int | None]]) -> None:
    if len({folder.config.game.env for folder in folders}) != 1:
        raise InputError("a report needs one or more runs, all of the same game")
    for folder, diverged_at in zip(folders, endings, strict=True):
        for seed in (folder.seeds[n] for n, steps in diverged_at.items() if steps is None):
            evaluated = any("eval/score" in row for row in seed.read_metrics())
            if not (evaluated and checkpoints.saved(seed.policy(final=True))):
                raise InputError(f"{seed.path} has no evaluation or no policy yet; resume it first")


def _diverged_at(folder: RunFolder) -> dict[int, int | None]:
    if not checkpoints.saved(folder.checkpoints):
        return dict.fromkeys(folder.seeds)
    standings = checkpoints.read_record(folder.checkpoints)["standings"]
    return {seed: each["diverged_at"] for seed, each in zip(folder.seeds, standings, strict=True)}


def _trial(folder: RunFolder, seed: int, episodes: int) -> Trial:
    policy = load_policy(folder.seeds[seed].path, final=True)
    options: dict[str, Any] = {"episodes": episodes, "seed": seed}
    return Trial(
        run=folder.path.resolve().name,
        seed=seed,
        rows=folder.seeds[seed].read_metrics(),
        final=scoring.evaluate(policy, **options),
        suite=[
            {"setting": setting, **scoring.evaluate(policy, **options, **setting)}
            for setting in scoring.suite(policy)
        ],
    )


def _target(folders: list[RunFolder]) -> str:
    for folder in folders:
        if folder.config.staging.staged:
            name = folder.config.staging.stage_param
            return f"{name} {getattr(build_env(folder.config.game)[1], name):g}"
    return ""
