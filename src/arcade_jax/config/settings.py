"""What a group of settings is, and the kinds of value that it can hold."""

import os
from pathlib import PurePath
from typing import Annotated, Any, TypeAlias, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictBool

_Value = TypeVar("_Value")  # pydantic does not see the marks through a `type` statement

Resumable: TypeAlias = Annotated[_Value, "resumable"]  # noqa: UP040
"""Marks a setting that may change when a run is resumed, because the stored state still fits."""
Structural: TypeAlias = Annotated[_Value, "structural"]  # noqa: UP040
"""Marks a setting that shapes the policy's weights, and that `init_from` takes from its policy."""


def read_number(value: Any) -> Any:
    """Reads text such as `1e6` or `1_000`, which YAML and the command line leave as it is."""
    try:
        number = float(value) if isinstance(value, str) else value
    except ValueError:
        return value
    return int(number) if isinstance(number, float) and number.is_integer() else number


def _text(value: Any) -> Any:
    """Takes a path or a number as text."""
    return str(value) if isinstance(value, os.PathLike) or type(value) in (int, float) else value


def _file(value: Any) -> Any:
    """Keeps a path object from being taken for a built-in name, such as the levels `all`."""
    bare = isinstance(value, os.PathLike) and len(PurePath(value).parts) == 1
    return f"./{value}" if bare else _text(value)


def _none(value: Any) -> Any:
    """Reads the word that lifts a limit."""
    return None if isinstance(value, str) and value.lower() in ("none", "null") else value


def listed(value: Any) -> Any:
    """Takes one value as a list of one."""
    return value if isinstance(value, list | tuple) else [value]


Whole = Annotated[int, BeforeValidator(read_number), Field(ge=0)]
Count = Annotated[int, BeforeValidator(read_number), Field(ge=1)]
Weight = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Size = Annotated[Count, Field(le=2**16)]
Sizes = Annotated[tuple[Size, ...], BeforeValidator(listed), Field(max_length=64)]
Radii = Annotated[
    tuple[Annotated[Whole, Field(le=256)], ...],
    BeforeValidator(listed),
    Field(min_length=1, max_length=64),
]
Text = Annotated[str, BeforeValidator(_text)]
Fractions = Annotated[tuple[Fraction, ...], BeforeValidator(listed)]
Numbers = Annotated[
    tuple[Annotated[int | float, BeforeValidator(read_number)], ...], BeforeValidator(listed)
]
Names = Annotated[tuple[Text, ...], BeforeValidator(listed)]
Source = Annotated[str, BeforeValidator(_file)]
Sources = Annotated[tuple[Source, ...], BeforeValidator(listed)]
Cutoff = Annotated[float | None, BeforeValidator(_none)]
Limit = Annotated[Count | None, BeforeValidator(_none)]
Option = Annotated[
    StrictBool | int | float | Source | tuple[Source, ...] | None, BeforeValidator(read_number)
]


class Settings(BaseModel):
    """A frozen, checked group of settings. The docstring under each is its help."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        protected_namespaces=(),
    )

    @classmethod
    def marked(cls, mark: str) -> set[str]:
        """The names of the settings that are "resumable", or "structural"."""
        return {name for name, field in cls.model_fields.items() if mark in field.metadata}

    @classmethod
    def implied(cls, given: dict[str, Any], inherited: dict[str, Any]) -> dict[str, Any]:
        """New values for inherited settings that would undo what the user has given."""
        return {}

    def unread(self) -> dict[str, str]:
        """The settings that these values leave with no effect, each with the reason."""
        return {}
