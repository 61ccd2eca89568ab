"""Which settings each learner, curriculum and network reads."""

import dataclasses
import functools
import typing
from collections.abc import Iterator
from typing import Any

import pydantic

from arcade_jax import registry
from arcade_jax.config.schema import GameConfig, ModelConfig, RunConfig, TorsoConfig
from arcade_jax.config.settings import Settings, listed

GENERAL = frozenset({*RunConfig.model_fields, *GameConfig.model_fields, *ModelConfig.model_fields})

_PLAIN = (bool, int, float, str)


def of_learner(name: str) -> type[Settings]:
    """A learner's `Config`."""
    return registry.look_up("learner", name, registry.LEARNERS).Config


def of_curriculum(name: str) -> type[Settings]:
    """A curriculum's `Config`."""
    return registry.look_up("curriculum", name, registry.CURRICULA).Config


def of_torso(name: str) -> tuple[type[Settings], set[str]]:
    """What checks a torso's settings, and the names of those that it reads."""
    return _of_torso(registry.look_up("network", name, registry.TORSOS))


@functools.cache
def _of_torso(torso: type) -> tuple[type[Settings], set[str]]:
    """A field is a setting if `TorsoConfig` has it, or if its default is a plain value."""
    fields = {field.name: field for field in dataclasses.fields(torso)}
    own: dict[str, Any] = {
        name: (_annotation(field), field.default)
        for name, field in fields.items()
        if name not in {*GENERAL, *TorsoConfig.model_fields, "dtype"} and _is_plain(field.default)
    }
    checks = pydantic.create_model(torso.__name__, __base__=TorsoConfig, **own)
    return checks, fields.keys() & checks.model_fields.keys()


def _is_plain(value: Any) -> bool:
    return all(isinstance(each, _PLAIN) for each in (value if type(value) is tuple else [value]))


def _annotation(field: dataclasses.Field) -> Any:
    """The field's own, where that says how to read text; else its default's type."""
    if type(field.default) is tuple:
        item = next(iter(typing.get_args(field.type) or map(type, field.default)), int)
        return typing.Annotated[tuple[item, ...], pydantic.BeforeValidator(listed)]  # type: ignore[valid-type]
    if field.type in _PLAIN or typing.get_origin(field.type) is typing.Literal:
        return field.type
    return float if field.type == "float" else type(field.default)


def everyones() -> Iterator[tuple[str, str, dict[str, Any]]]:
    """The kind and name of each learner, curriculum and network, and the fields that it reads."""
    for name in registry.LEARNERS:
        yield "learner", name, of_learner(name).model_fields
    for name in registry.CURRICULA:
        yield "curriculum", name, of_curriculum(name).model_fields
    for name in registry.TORSOS:
        checks, read = of_torso(name)
        yield "network", name, {each: checks.model_fields[each] for each in sorted(read)}
