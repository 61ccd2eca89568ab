"""Changes to a config, from keywords, flags or a YAML file, all checked in one place."""

import contextlib
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pydantic

from arcade_jax.config.schema import (
    Config,
    CurriculumConfig,
    PPOConfig,
    RunConfig,
    Section,
    read_number,
)
from arcade_jax.errors import InputError, as_python, require_known

SECTIONS: dict[str, type[Section]] = {
    name: type(field.default)
    for name, field in Config.model_fields.items()
    if isinstance(field.default, Section)
}
SECTION_OF = {name: key for key, section in SECTIONS.items() for name in section.model_fields}
PARAM_SHORTCUTS = {
    "difficulty": "The game's difficulty, from 0 to 3.",
    "mode": "Pong: the game's mode, 0 or 1.",
    "sticky": "Pong and the platformer: the probability that a frame repeats the last action.",
}
"""Game params that can be given like settings."""
RESUMABLE = {
    *(RunConfig.model_fields.keys() - {"learner", "seed", "seeds"}),
    *(PPOConfig.model_fields.keys() - {"curiosity_weight", "curiosity_layers"}),
    *("learning_rate", "learning_rate_anneal", "max_gradient_norm", "epochs", "compute_dtype"),
    *("final_epsilon", "epsilon_anneal", "q_lambda", "target_period", "batch_size", "until"),
}
"""The settings that may change when a run is resumed."""

OPTION_SETTINGS = ("obs", "frame_stack", "reward")
"""Options of `make` that are settings of their own."""

_MAPPINGS = ("options", "params")
_brief = reprlib.Repr().repr


def flatten(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Lifts settings out of their sections, and puts each in the one place that a config has."""
    flat: dict[str, Any] = {}
    for name, value in as_python(settings).items():
        group = value if name in SECTIONS and isinstance(value, Mapping | None) else {name: value}
        flat = _joined(flat, group or {})
    for name in flat:
        require_known("setting", name, [*SECTION_OF, *PARAM_SHORTCUTS, "levels", "preset"])
    for name in _MAPPINGS:
        if not isinstance(flat.get(name, {}), Mapping):
            raise InputError(f"{name} must map names to values, not be {_brief(flat[name])}")
    if isinstance(read_number(flat.get("levels")), int | float):  # a file with a name like 007
        flat["levels"] = [flat["levels"]]
    for name, shortcuts in [("params", PARAM_SHORTCUTS), ("options", ["levels"])]:
        if taken := _take(flat, shortcuts):
            flat[name] = _joined(flat.get(name, {}), taken)
    return _joined(flat, _take(flat.get("options", {}), OPTION_SETTINGS))


def override(config: Config, *layers: Mapping[str, Any]) -> Config:
    """Returns `config` with some settings changed. A later layer overrides an earlier one.

    What a layer gives always stays. The settings of `config` make way where they would undo it:
    another game starts without the old one's options, a new difficulty turns a difficulty
    curriculum off, and the entropy bonus does not rise from a lowered start.
    """
    given: dict[str, Any] = {}
    of_a_run: dict[str, Any] = {}
    for layer in map(flatten, layers):
        if is_complete(layer):
            config, given = _apply(config, layer), {}
            of_a_run = {"curriculum": config.staging.curriculum}
        else:
            given = _merged(given, layer)
    same_game = given.get("env", config.game.env) == config.game.env
    return _apply(config, (of_a_run if same_game else {}) | given)


def is_complete(settings: Mapping[str, Any]) -> bool:
    """Whether flat settings are a run's own config.yaml, which takes the place of any preset."""
    return {"preset", "env", "params"} <= settings.keys()


def differences(old: Config, new: Config) -> dict[str, tuple[Any, Any]]:
    """The old and the new value of each setting that differs."""
    before, after = (flatten(config.model_dump(mode="json")) for config in (old, new))
    return {name: (before[name], after[name]) for name in before if before[name] != after[name]}


def describe(changes: Mapping[str, tuple[Any, Any]]) -> str:
    """`differences` in words."""
    words = []
    for name, (old, new) in changes.items():
        if name in _MAPPINGS:
            keys = [key for key in old | new if old.get(key) != new.get(key)]
            words.append(
                describe({k: (old.get(k, "default"), new.get(k, "default")) for k in keys})
            )
        else:
            words.append(f"{name} ({_brief(old)} to {_brief(new)})")
    return ", ".join(words)


def require_resumable(old: Config, new: Config) -> None:
    """Refuses the changes that a run's stored state would not fit, or would silently contradict."""
    changes = differences(old, new)
    if fixed := {name: change for name, change in changes.items() if name not in RESUMABLE}:
        raise InputError(f"a run that has begun cannot change {describe(fixed)}; start a new one")


def from_settings(settings: Mapping[str, Any]) -> Config:
    """A config from stored settings. Those that did not exist yet take their defaults."""
    return _apply(Config(preset=""), flatten(settings))


def _joined(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    if twice := first.keys() & second.keys():
        raise InputError(f"{twice.pop()} is given twice")
    return {**first, **second}


def _take(settings: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: settings.pop(name) for name in names if name in settings}


def _merged(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    return old | new | {name: old.get(name, {}) | new[name] for name in _MAPPINGS if name in new}


def _apply(config: Config, new: dict[str, Any]) -> Config:
    old, complete = flatten(config.model_dump()), is_complete(new)
    if not complete and old["preset"] and new.get("preset", old["preset"]) != old["preset"]:
        raise InputError(f"preset is {old['preset']}, but these settings are for {new['preset']}")
    if complete or new.get("env", old["env"]) != old["env"]:
        old |= {
            "extra_levels": (),
            "obs": None,
            "reward": None,
            "frame_stack": None,
            "options": {},
            "params": {},
            "curriculum": "none",
        }
        if "obs" not in new:
            old["network"] = "mlp"  # the one that reads any observation
    if config.staging.staged and _fixes_the_staged_param(old, new):
        old["curriculum"] = "none"
    if _is_less(new.get("entropy_weight"), min(old["entropy_weight"], old["final_entropy_weight"])):
        old["final_entropy_weight"] = new["entropy_weight"]
    flat = _merged(old, new)
    if new.get("stages") and "curriculum" not in new and flat["curriculum"] in ("none", "levels"):
        raise InputError(
            f"stages has no effect with curriculum {flat['curriculum']}; choose a curriculum"
        )
    if new.get("extra_levels") and "curriculum" not in new and flat["curriculum"] != "levels":
        raise InputError("extra_levels has no effect unless curriculum is levels")
    nested = {
        key: {name: flat[name] for name in section.model_fields}
        for key, section in SECTIONS.items()
    }
    with _one_line_errors():
        return Config.model_validate({"preset": flat["preset"], **nested})


def _fixes_the_staged_param(old: dict[str, Any], new: dict[str, Any]) -> bool:
    """Whether that param gets a new value, with no word on the curriculum that varies it."""
    name, params = old["stage_param"], new.get("params", {})
    changed = name in params and read_number(params[name]) != old["params"].get(name)
    return changed and not new.keys() & CurriculumConfig.model_fields.keys()


def _is_less(value: Any, bound: float) -> bool:
    number = read_number(value)
    return isinstance(number, int | float) and 0 <= number < bound


@contextlib.contextmanager
def _one_line_errors() -> Iterator[None]:
    try:
        yield
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        message = first["msg"].removeprefix("Value error, ")
        if names := [name for name in first["loc"] if name not in SECTIONS]:
            message = f"{names[0]}: {message[0].lower()}{message[1:]}, not {_brief(first['input'])}"
        raise InputError(message) from None
