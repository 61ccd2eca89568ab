"""A small step as one kernel.

On a CPU, XLA hands the independent parts of a program to other threads. Waking those takes several
times as long as a step of a few games.
"""

import re
from collections.abc import Callable
from typing import Any

import jax
from jax.experimental.xla_metadata import set_xla_metadata

from arcade_jax.run import devices

_NEWEST_TRIED = (0, 12)
# XLA ends the process if it cannot make the kernel, so only what is known to work is let in.
_FUSIBLE = frozenset(
    [
        "abs",
        "add",
        "and",
        "bitcast_convert",
        "broadcast_in_dim",
        "clamp",
        "compare",
        "concatenate",
        "constant",
        "convert",
        "count_leading_zeros",
        "divide",
        "dynamic_slice",
        "exponential",
        "floor",
        "gather",
        "iota",
        "maximum",
        "minimum",
        "multiply",
        "negate",
        "not",
        "or",
        "pad",
        "popcnt",
        "reduce",
        "remainder",
        "reshape",
        "return",
        "reverse",
        "select",
        "shift_left",
        "shift_right_arithmetic",
        "shift_right_logical",
        "sign",
        "slice",
        "subtract",
        "transpose",
        "xor",
    ]
)


def call_as_one_kernel(function: Callable, *arguments: Any) -> Any:
    """Calls `function` inside a program that is being traced; as usual, if it has to."""
    jitted = jax.jit(function)
    results = jitted(*arguments)
    if devices.has_accelerator() or jax.__version_info__[:2] > _NEWEST_TRIED:
        return results
    text = jitted.trace(*arguments).lower().as_text()
    if not _FUSIBLE.issuperset(re.findall(r"(?<!#)stablehlo\.(\w+)", text)):
        return results
    return set_xla_metadata(results, xla_cpu_small_call="true", inlineable="false")
