"""Named configs. A plain preset is tuned for the least time to a high score."""

import shlex
from collections.abc import Mapping
from typing import Any

from arcade_jax import registry
from arcade_jax.config import overrides
from arcade_jax.config.preset import Preset
from arcade_jax.config.schema import Config
from arcade_jax.errors import require_known

PRESETS: dict[str, Preset] = {
    name: preset for module in registry.preset_modules() for name, preset in module.PRESETS.items()
}
SIZES = ("cpu", "accelerator")

_DEFINING = ("obs", "learner", "curriculum")


def resolve(name: str, *, accelerator: bool) -> Config:
    """A preset's config, sized for the device."""
    require_known("preset", name, PRESETS, advice=registry.OWN)
    preset = PRESETS[name]
    sized = preset.settings | (preset.on_accelerator if accelerator else preset.on_cpu)
    return overrides.from_settings(sized | {"preset": name})


def choose(
    name: str,
    *layers: Mapping[str, Any],
    accelerator: bool,
    sizes: str | None,
    shapes: Mapping[str, Any] | None = None,
) -> Config:
    """A preset with a user's settings.

    An accelerator's sizes make few, large updates, and need the steps that come with them. So
    unless `sizes` says otherwise, a shorter run takes a CPU's sizes on any device. `shapes` are as
    in `overrides.override`.
    """
    if sizes is not None:
        require_known("sizes", sizes, SIZES)
    base = resolve(name, accelerator=accelerator if sizes is None else sizes == "accelerator")
    config = overrides.override(base, *layers, shapes=shapes)
    if sizes is None and accelerator and config.run.total_steps < base.run.total_steps:
        on_cpu = resolve(name, accelerator=False)
        if on_cpu.learning.steps_per_update < base.learning.steps_per_update:
            return overrides.override(on_cpu, *layers, shapes=shapes)
    return config


def title(config: Config) -> str:
    """The preset's name, and whichever of its game, observation, learner and curriculum differ."""
    if config.preset not in PRESETS:
        return config.preset
    changes = overrides.differences(resolve(config.preset, accelerator=False), config)
    if "env" in changes:
        options = [f"{name}={value}" for name, value in config.game.options.items()]
        game = " ".join([config.game.env, *(word for word in options if "\n" not in word)])
        return f"{game} with the settings of {config.preset}"
    words = [f"{name}={changes[name][1]}" for name in _DEFINING if name in changes]
    return " ".join([config.preset, *words])


def command(config: Config, *, accelerator: bool) -> str:
    """The command that trains `config` on such a device."""
    if config.preset not in PRESETS:
        return f"arcade-jax train {config.preset} --config config.yaml"
    base = resolve(config.preset, accelerator=accelerator)
    unread = config.learning.unread()
    wanted = {name: value for name, value in config.settings().items() if name not in unread}
    given = _changed(base.settings(), wanted)
    # A change may drop others of the preset's settings, which must then be given too.
    given = _changed(overrides.override(base, given).settings(), wanted, given)
    if given.keys() & {"env", "obs"}:  # or the run would choose its own
        given["network"] = config.model.network
    words = ["arcade-jax", "train", config.preset]
    for name, value in given.items():
        words += _flag(name, value)
    if accelerator and choose(config.preset, given, accelerator=True, sizes=None) != config:
        words += ["--sizes", "accelerator"]
    return shlex.join(words)


def _changed(
    old: dict[str, Any], new: dict[str, Any], also: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """What must be given to turn `old` into `new`, added to `also`."""
    changes = dict(also or {})
    for name, value in new.items():
        if isinstance(value, dict):
            changes[name] = _changed(old[name], value, changes.get(name))
        elif old.get(name, ...) != value and (name, value) != (
            "obs",
            None,
        ):  # another game drops that
            changes[name] = value
    return changes


def _flag(name: str, value: Any) -> list[str]:
    flag = f"--{name.replace('_', '-')}"
    if isinstance(value, dict):
        pairs = [f"{key}={each}" for key, each in value.items() if key != "levels"]
        levels = _flag("levels", value["levels"]) if "levels" in value else []
        return levels + ([flag, *pairs] if pairs else [])
    if isinstance(value, tuple):
        return [flag, *map(str, value)]
    return [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]
