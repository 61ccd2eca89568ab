"""Changes to a config, from keywords, flags or a YAML file, all checked in one place."""

import contextlib
import reprlib
from collections.abc import Iterator, Mapping
from typing import Any

import pydantic

from arcade_jax.config.schema import Config, PPOConfig, RunConfig, Section
from arcade_jax.errors import InputError, require_known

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

_brief = reprlib.Repr().repr


def flatten(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Lifts settings out of their sections, and gathers shortcuts under `params` or `options`."""
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        group = value if name in SECTIONS and isinstance(value, Mapping | None) else {name: value}
        if twice := flat.keys() & (group or {}):
            raise InputError(f"{twice.pop()} is given twice")
        flat |= group or {}
    for name in flat:
        require_known("setting", name, [*SECTION_OF, *PARAM_SHORTCUTS, "levels", "preset"])
    for name in ("options", "params"):
        if not isinstance(flat.get(name, {}), Mapping):
            raise InputError(f"{name} must map names to values, not be {_brief(flat[name])}")
    if shortcuts := {name: flat.pop(name) for name in PARAM_SHORTCUTS if name in flat}:
        flat["params"] = {**flat.get("params", {}), **shortcuts}
    if "levels" in flat:
        flat["options"] = {**flat.get("options", {}), "levels": flat.pop("levels")}
    return flat


def override(config: Config, settings: Mapping[str, Any]) -> Config:
    """Returns `config` with some settings changed.

    A change also drops what it would contradict, unless that is given too: another game starts
    without the old one's options, and a fixed difficulty turns a difficulty curriculum off.
    """
    old, new = flatten(config.model_dump()), flatten(settings)
    complete = {"preset", "env", "params"} <= new.keys()  # a run's own config.yaml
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
    if old["curriculum"] != "levels" and old["stage_param"] in new.get("params", {}):
        old["curriculum"] = "none"
    flat = old | new | {name: old[name] | new.get(name, {}) for name in ("options", "params")}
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


def require_resumable(old: Config, new: Config) -> None:
    """Refuses the changes that a run's stored state would not fit, or would silently contradict."""
    before, after = flatten(old.model_dump()), flatten(new.model_dump())
    if fixed := [name for name in before if before[name] != after[name] and name not in RESUMABLE]:
        changes = [f"{n} ({_brief(before[n])} to {_brief(after[n])})" for n in fixed]
        raise InputError(
            f"a run that has begun cannot change {', '.join(changes)}; start a new one"
        )


def from_settings(settings: Mapping[str, Any]) -> Config:
    """A config from stored settings. Those that did not exist yet take their defaults."""
    return override(Config(preset=""), settings)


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
