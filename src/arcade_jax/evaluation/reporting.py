"""Comparing runs."""

import collections
import dataclasses
import math
import numbers
import os
from pathlib import Path
from typing import Any

from arcade_jax import registry
from arcade_jax.envs.factory import build_env
from arcade_jax.envs.levels import names as level_names
from arcade_jax.errors import InputError
from arcade_jax.evaluation import endings, report_folder, scoring, tasks
from arcade_jax.evaluation.comparison import Comparison, Trial
from arcade_jax.evaluation.methods import method_names
from arcade_jax.evaluation.report_page import write_report
from arcade_jax.paths import as_path
from arcade_jax.rl.policy import Policy
from arcade_jax.storage.folder import RunFolder
from arcade_jax.storage.policies import load_policy

_OF_A_GOAL = {"/success": "success_rate", "/progress": "progress_mean"}


@dataclasses.dataclass(frozen=True)
class _Run:
    """A run folder, and those of its seeds that were asked for."""

    name: str
    folder: RunFolder
    seeds: list[int]


@dataclasses.dataclass(frozen=True)
class _Result:
    """A finished seed."""

    method: str
    run: _Run
    seed: int
    policy: Policy  # its final weights


def report(
    *runs: str | Path,
    out: str | Path | None = None,
    threshold: float | None = None,
    episodes: int = 100,
) -> Path:
    """Compares runs of one task, grouped by what differs in their configs.

    Args:
        *runs: Run folders, or single `seed-K` folders of them.
        out: The folder to write. An earlier report in it is replaced, and nothing else is. By
            default it is `report` in the first run.
        threshold: The score for "steps to threshold". By default it lies nine tenths of the way
            from the lowest evaluation to the highest.
        episodes: Fresh episodes for each seed's final weights, at each setting of the suite. It is
            rounded up so that all levels are played equally often.

    Returns:
        The report's Markdown page.
    """
    if not runs:
        raise InputError("a report needs one or more runs")
    episodes = scoring.as_count("episodes", episodes)
    if not (threshold is None or _is_finite_number(threshold)):
        raise InputError(f"threshold must be a finite number, not {threshold!r}")
    paths = list(map(as_path, runs))
    out = paths[0] / "report" if out is None else as_path(out)
    opened = _open(paths)
    tasks.require_one_task({run.name: run.folder.config for run in opened})
    report_folder.require_usable(out)

    results, notes = _finished(opened)
    results, repeats = _each_seed_once(results)
    methods: dict[str, list[Trial]] = collections.defaultdict(list)
    for result in results:
        methods[result.method].append(_trial(result, episodes))
    if threshold is None:
        threshold = _default_threshold([trial for group in methods.values() for trial in group])
    comparison = Comparison(dict(methods), float(threshold), _target(results), notes | repeats)
    with report_folder.replacing(out) as draft:
        page = write_report(comparison, draft)
    return out / page.name


def _is_finite_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)


def _open(paths: list[Path]) -> list[_Run]:
    """Each run once, however it was spelt. It is named by as much of its path as sets it apart."""
    folders: dict[Path, RunFolder] = {}
    seeds: dict[Path, set[int]] = collections.defaultdict(set)
    for path in paths:
        folder, chosen = _locate(path)
        if "stage" in folder.about:
            raise InputError(f"{path} holds a world model, not an agent; name the folder above it")
        if folder.config.settings().get("until") == "model":
            raise InputError(f"{path} has only a world model so far; resume it with --until agent")
        folders[folder.path.resolve()] = folder
        seeds[folder.path.resolve()].update(chosen)

    def name(path: Path) -> str:
        namesakes = [other.parent for other in folders if other.name == path.name]
        short = path.relative_to(os.path.commonpath(namesakes))
        return os.fsencode(short).decode(errors="backslashreplace")

    return [_Run(name(path), folder, sorted(seeds[path])) for path, folder in folders.items()]


def _locate(path: Path) -> tuple[RunFolder, list[int]]:
    """The run that `path` is or is a seed of, and the seeds that it stands for."""
    whole = path.resolve()
    if not RunFolder.exists(path) and RunFolder.exists(whole.parent):
        folder = RunFolder.open(whole.parent)
        if seeds := [seed for seed, each in folder.seeds.items() if each.path == whole]:
            return folder, seeds
    folder = RunFolder.open(path)
    return folder, list(folder.seeds)


def _finished(runs: list[_Run]) -> tuple[list[_Result], dict[str, list[str]]]:
    """The seeds that finished, and notes on the others."""
    results, diverged, unfinished = [], [], []
    for run, method in zip(runs, method_names([run.folder for run in runs]), strict=True):
        diverged_at, saved_at = endings.diverged(run.folder), endings.unfinished(run.folder)
        for seed in run.seeds:
            which = f"seed {seed} of {method} in {run.name}"
            if seed in diverged_at:
                diverged.append(f"{which}, by step {diverged_at[seed]:,}")
            elif seed in saved_at:
                total = run.folder.config.run.total_steps
                unfinished.append(f"{which}, saved at step {saved_at[seed]:,} of {total:,}")
            else:
                policy = load_policy(run.folder.seeds[seed].path, final=True)
                results.append(_Result(method, run, seed, policy))
    if not results and unfinished:
        raise InputError(f"no seed has finished ({unfinished[0]}); resume the run first")
    if not results:
        raise InputError("every seed of these runs diverged, so there is nothing to compare")
    return results, {
        "Left out, because their loss stopped being finite": diverged,
        "Left out, because they have not finished": unfinished,
    }


def _each_seed_once(results: list[_Result]) -> tuple[list[_Result], dict[str, list[str]]]:
    """Drops copies of a result. A run that disagrees with another on a seed becomes a method."""
    kept: dict[tuple[str, int, str], _Result] = {}
    outcomes: dict[tuple[str, int], list[str]] = collections.defaultdict(list)
    copies = []
    for result in results:
        method, seed, run = result.method, result.seed, result.run.name
        first = kept.setdefault((method, seed, tasks.digest(result.policy.weights)), result)
        if first is result:
            outcomes[method, seed].append(run)
        else:
            copies.append(f"seed {seed} of {method} in {first.run.name} and {run}")

    clashes = {which: runs for which, runs in outcomes.items() if len(runs) > 1}
    apart = {run for runs in clashes.values() for run in runs}
    return [
        dataclasses.replace(result, method=f"{result.method} in {result.run.name}")
        if result.run.name in apart
        else result
        for result in kept.values()
    ], {
        "Counted once, because their weights are the same": copies,
        "Not pooled, because one config and seed gave different weights": [
            f"seed {seed} of {method} in {' and '.join(runs)}"
            for (method, seed), runs in clashes.items()
        ],
    }


def _trial(result: _Result, episodes: int) -> Trial:
    policy, folder = result.policy, result.run.folder
    levels = len(level_names(policy.env.game)) or 1
    options: dict[str, Any] = {"episodes": -(-episodes // levels) * levels, "seed": result.seed}
    final = scoring.evaluate(policy, **options)
    # Format 1 stored zeros for the measures that a game lacks.
    lacking = tuple(name for name, key in _OF_A_GOAL.items() if key not in final)
    return Trial(
        run=result.run.name,
        seed=result.seed,
        rows=[
            {name: value for name, value in row.items() if not name.endswith(lacking)}
            for row in folder.seeds[result.seed].read_metrics()
        ],
        final=final,
        suite=[
            {"setting": setting, **scoring.evaluate(policy, **options, **setting)}
            for setting in scoring.suite(policy)
        ],
        imagined=not registry.look_up(
            "learner", folder.config.run.learner, registry.LEARNERS
        ).counts_real_steps,
    )


def _default_threshold(trials: list[Trial]) -> float:
    scores = [score for trial in trials for score in trial.curve(on_target=False)[1]]
    return min(float(f"{0.1 * min(scores) + 0.9 * max(scores):.3g}"), max(scores))


def _target(results: list[_Result]) -> str:
    """The value in the evaluations of each param that a curriculum changes."""
    configs = {result.run.name: result.run.folder.config for result in results}.values()
    staged = [
        (each.staging.stage_param, each.game)
        for each in configs
        if hasattr(each.staging, "stage_param")
    ]
    targets = (f"{name} {getattr(build_env(game)[1], name):g}" for name, game in staged)
    return ", ".join(dict.fromkeys(targets))
