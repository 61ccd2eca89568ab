"""The config that a user's settings give, as a run stores it. Each layer overrides the last."""

import contextlib
import logging
from typing import Any

from arcade_jax.config import overrides, presets
from arcade_jax.config.schema import Config
from arcade_jax.errors import InputError
from arcade_jax.hardware import devices
from arcade_jax.learners.assembly import build_env, self_contained, unmeasured


def new_config(preset: str, *layers: dict[str, Any], sizes: str | None) -> Config:
    """Of a new run."""
    config = presets.choose(preset, *layers, accelerator=devices.has_accelerator(), sizes=sizes)
    _require_measured(config, layers)
    if _lacks_best_by(config):
        config = overrides.override(config, {"best_by": "score"})
    return self_contained(config)


def changed_config(stored: Config, *layers: dict[str, Any]) -> Config:
    """Of a run that is resumed."""
    config = overrides.override(stored, *layers)
    _require_measured(config, layers)
    return self_contained(config)


def at_each_size(preset: str, *layers: dict[str, Any], sizes: str | None) -> list[Config]:
    """What a new run's would be here, and on the other kind of device if the settings fit there."""
    configs = [new_config(preset, *layers, sizes=sizes)]
    for other in () if sizes else presets.SIZES:
        with contextlib.suppress(InputError):
            configs.append(new_config(preset, *layers, sizes=other))
    return configs


def name_what_made_way(
    config: Config, preset: str, *layers: dict[str, Any], sizes: str | None
) -> None:
    """Says where the user's settings have set the preset's own aside."""
    warn, usual = logging.getLogger(__name__).warning, presets.resolve(preset, accelerator=False)
    if config.preset != preset:
        warn(f"The config file is a whole run of {config.preset}, so nothing of {preset} is used.")
        return
    given = {name for layer in layers for name in overrides.flatten(layer)}
    name, kind = usual.staging.stage_param, usual.staging.curriculum
    dropped = config.staging.curriculum != kind and "curriculum" not in given
    if dropped and config.game.env == usual.game.env:
        warn(
            f"A fixed {name} clashes with the {kind} curriculum of {preset}, so that is off. To "
            f"keep it, and only be scored at this {name}, also give curriculum {kind}."
        )
    automatic = sizes is None and devices.has_accelerator()
    if automatic and config != new_config(preset, *layers, sizes="accelerator"):
        warn("This run is too short for an accelerator's large batches, so it takes a CPU's sizes.")


def _lacks_best_by(config: Config) -> bool:
    return config.run.best_by in unmeasured(build_env(config.game)[0].game)


def _require_measured(config: Config, layers: tuple[dict[str, Any], ...]) -> None:
    """A preset's `best_by` makes way for the score, but one that the user chose is refused."""
    flat = map(overrides.flatten, layers)
    chosen = any("best_by" in layer and not overrides.is_complete(layer) for layer in flat)
    if chosen and _lacks_best_by(config):
        raise InputError(
            f"best_by cannot be {config.run.best_by}, which {config.game.env} does not measure"
        )
