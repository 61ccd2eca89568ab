"""A game's options and traced parameters, checked whenever their values are known."""

import dataclasses
from typing import Any, Self, dataclass_transform

import jax
import jax.numpy as jnp
import numpy as np

from arcade_jax.errors import InputError, require_known, require_whole

_LARGEST = 2**31 - 1


def setting(default: float, *, low: float = -_LARGEST, high: float = _LARGEST) -> Any:
    """Declares a field of `Params`: int32 if `default` is an int, else float32."""
    dtype = np.int32 if isinstance(default, int) else np.float32
    return dataclasses.field(default=dtype(default), metadata={"range": (low, high)})


def whole_option(owner: object, name: str, low: int, high: int) -> None:
    """Checks a frozen dataclass's integer field, and stores a NumPy integer as Python's."""
    value = getattr(owner, name)
    value = int(value) if isinstance(value, np.integer) else value
    require_whole(name, value, low, high)
    object.__setattr__(owner, name, value)


@dataclass_transform(frozen_default=True)
class Params:
    """Base class that makes its subclass a frozen dataclass and a pytree."""

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_dataclass(dataclasses.dataclass(frozen=True)(cls))

    def replace(self, **changes: Any) -> Self:
        """Returns a copy with new values, cast to their fields' dtypes so that nothing retraces.

        Raises:
            InputError: If a name is unknown, or a value that is not traced is out of range.
        """
        this: Any = self
        fields = {field.name: field for field in dataclasses.fields(this)}
        for name in changes:
            require_known("game parameter", name, fields)
        checked = {name: _checked(fields[name], value) for name, value in changes.items()}
        return dataclasses.replace(this, **checked)

    def settings(self) -> dict[str, Any]:
        """The fields that were declared with `setting`."""
        this: Any = self
        names = [field.name for field in dataclasses.fields(this) if "range" in field.metadata]
        return {name: getattr(self, name) for name in names}


def _checked(field: dataclasses.Field, value: Any) -> Any:
    if "range" not in field.metadata:
        return value
    dtype = np.asarray(field.default).dtype
    if isinstance(value, jax.core.Tracer):
        return jnp.asarray(value, dtype)
    low, high = field.metadata["range"]
    array = np.asarray(value)
    whole = dtype == np.int32
    if not (
        array.dtype.kind in "biuf"
        and np.all((low <= array) & (array <= high))
        and not (whole and np.any(array % 1))
    ):
        kind = "a whole number" if whole else "a number"
        raise InputError(f"{field.name} must be {kind} from {low} to {high}, not {value}")
    return array.astype(dtype)[()]
