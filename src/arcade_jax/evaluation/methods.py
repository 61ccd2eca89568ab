"""Names for the methods that runs try. Runs have one name only if they differ just in seed."""

import itertools
from typing import Any

import numpy as np

from arcade_jax.config import owners, presets
from arcade_jax.config.schema import RunConfig
from arcade_jax.evaluation import tasks
from arcade_jax.storage.folder import RunFolder

# Runs that differ only in these are seeds of one method.
_INCIDENTAL = {"seed", "seeds", "devices", "save_seconds", "final_episodes"}
_INCIDENTAL |= {name for name in RunConfig.model_fields if name.startswith("wandb")}
# A run that changed these on the way learned as if it had always had their latest values.
_PASSIVE = {"log_every", "eval_every", "eval_episodes", "best_by", "stop_at_score", "until"}
_DEFINING = {"obs", "learner", "curriculum"}
_LONGEST_VALUE = 48


def method_names(folders: list[RunFolder]) -> list[str]:
    """Names each run by its preset, and by the settings that set it apart from the others."""
    runs = [tasks.settings(folder.config) | _histories(folder) for folder in folders]
    runs = [{name: run[name] for name in run if name not in _INCIDENTAL} for run in runs]
    departures = [_departures(run) for run in runs]
    common = set.intersection(*departures) - tasks.varied(runs)
    one_preset = "preset" not in tasks.varied(runs)
    names = []
    for own, departed in zip(runs, departures, strict=True):
        siblings = [run for run in runs if run["preset"] == own["preset"]]
        # A setting that only some of them have goes with their learner, network or curriculum.
        shown = {name for name in own if len({run[name] for run in siblings if name in run}) > 1}
        shown |= tasks.varied(runs) & {"greedy"}
        words = []
        if not (one_preset and shown):
            # A preset's bare name would hide what was changed in it.
            words.append(str(own["preset"]))
            shown |= departed - common
            shown |= departed & ({"env", "learner"} if "env" in departed else _DEFINING)
        shown |= {name for name, value in own.items() if isinstance(value, _History)}
        words += [f"{_short(name)}={_text(own.get(name))}" for name in sorted(shown, key=_short)]
        names.append(" ".join(words))
    return names


class _History(tuple[tuple[int, Any], ...]):
    """A setting's values, each with the step from which it held."""

    def __str__(self) -> str:
        (_, first), *later = self
        changes = (f"{_text(value)} from step {steps:,}" for steps, value in later)
        return ", then ".join([_text(first), *changes])


def _histories(folder: RunFolder) -> dict[str, _History]:
    """The settings of its learning that a run changed on the way."""
    values: dict[str, dict[int, Any]] = {}
    for change in folder.changes:
        for name in change["to"].keys() - _INCIDENTAL - _PASSIVE:
            since = values.setdefault(name, {0: change["from"][name]})
            since[change["env_steps"]] = change["to"][name]
    histories = {}
    for name, since in values.items():
        spells = [next(same) for _, same in itertools.groupby(since.items(), lambda pair: pair[1])]
        if len(spells) > 1:
            histories[name] = _History(spells)
    return histories


def _departures(run: dict[str, Any]) -> set[str]:
    """The settings whose values the run's preset has on no device."""
    if run["preset"] not in presets.PRESETS:
        return set()
    usual = [tasks.settings(presets.resolve(run["preset"], accelerator=a)) for a in (False, True)]
    return {name for name in run if all(each.get(name, run[name]) != run[name] for each in usual)}


def _short(name: str) -> str:
    """An option or param goes by its own name, unless that is also a setting's."""
    own = name.rpartition(".")[2]
    return name if own in _setting_names() else own


def _setting_names() -> set[str]:
    return set(owners.GENERAL).union(*(read for _, _, read in owners.everyones()))


def _text(value: Any) -> str:
    """On one line. A long value, such as a level's text, is cut short and told by its hash."""
    text = str(value).removesuffix(".0") if isinstance(value, float | np.floating) else str(value)
    if isinstance(value, _History) or (len(text) <= _LONGEST_VALUE and text.isprintable()):
        return text
    return f"{' '.join(text.split())[: _LONGEST_VALUE // 2]}... (hash {tasks.digest(text)[:8]})"
