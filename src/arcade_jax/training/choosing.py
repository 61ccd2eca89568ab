"""The config that a user's settings give, as a run stores it. Each layer overrides the last."""

import contextlib
import logging
import os
from pathlib import Path
from typing import Any

from arcade_jax.config import overrides, presets
from arcade_jax.config.schema import Config
from arcade_jax.config.settings import listed
from arcade_jax.envs.factory import build_env, portable_levels, unmeasured
from arcade_jax.errors import InputError
from arcade_jax.hardware import devices
from arcade_jax.training import fine_tuning, networks


def new_config(
    preset: str, *layers: dict[str, Any], sizes: str | None, source: Path | None = None
) -> Config:
    """Of a new run. `source` stands in for the policy that `init_from` names."""
    given: dict[str, Any] = {}
    for layer in layers:
        given |= overrides.flatten(layer)
    usual = presets.resolve(preset, accelerator=False)
    if first := given.get("init_from", usual.run.init_from):
        if not isinstance(first, str | os.PathLike):
            raise InputError("init_from takes a name or a folder; write a policy with save_policy")
        shapes = fine_tuning.shapes(source or first, usual, given.get("env", usual.game.env))
    else:
        shapes = networks.suited_settings(usual, given)
    accelerator = devices.has_accelerator()
    config = presets.choose(preset, *layers, accelerator=accelerator, sizes=sizes, shapes=shapes)
    config = self_contained(config)
    _require_measured(config, layers)
    return overrides.override(config, {"best_by": "score"}) if _lacks_best_by(config) else config


def changed_config(stored: Config, *layers: dict[str, Any]) -> Config:
    """Of a run that is resumed."""
    config = self_contained(overrides.override(stored, *layers))
    _require_measured(config, layers)
    return config


def at_each_size(
    preset: str, *layers: dict[str, Any], sizes: str | None, source: Path | None
) -> list[Config]:
    """What a new run's would be here, and on the other kind of device if the settings fit there."""
    configs = [new_config(preset, *layers, sizes=sizes, source=source)]
    for other in () if sizes else presets.SIZES:
        with contextlib.suppress(InputError):
            configs.append(new_config(preset, *layers, sizes=other, source=source))
    return configs


def self_contained(config: Config) -> Config:
    """Puts the text of any level files into the config, so that a run does not depend on them."""
    asked = {
        "levels": config.game.options.get("levels"),
        "extra_levels": getattr(config.staging, "extra_levels", None),
    }
    portable = {name: portable_levels(config.game, each) for name, each in asked.items() if each}
    changes = {
        name: each
        for name, each in portable.items()
        if each not in (None, tuple(listed(asked[name])))
    }
    return overrides.override(config, changes)


def name_what_made_way(
    config: Config, preset: str, *layers: dict[str, Any], sizes: str | None
) -> None:
    """Says where the user's settings have set the preset's own aside."""
    warn, usual = logging.getLogger(__name__).warning, presets.resolve(preset, accelerator=False)
    if config.preset != preset:
        warn(f"The config file is a whole run of {config.preset}, so nothing of {preset} is used.")
        return
    given = {name for layer in layers for name in overrides.flatten(layer)}
    name, kind = getattr(usual.staging, "stage_param", None), usual.staging.curriculum
    dropped = config.staging.curriculum != kind and "curriculum" not in given
    fixed = any(name in overrides.flatten(layer).get("params", {}) for layer in layers)
    if fixed and dropped and config.game.env == usual.game.env:
        warn(
            f"A fixed {name} clashes with the {kind} curriculum of {preset}, so that is off. To "
            f"keep it, and only be scored at this {name}, also give curriculum {kind}."
        )
    if config.model.network != usual.model.network and not given & {"network", "init_from"}:
        warn(
            f"The network is {config.model.network}, which suits this observation, and not the "
            f"{usual.model.network} of {preset}. To choose another, give network."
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
