"""Arcade games as pure JAX functions, with agents that learn them in minutes."""

from importlib import import_module
from typing import Any

# Names load on first use, so that importing the package does not import JAX.
_HOMES = {
    "Game": "envs.game",
    "InputError": "errors",
    "Params": "envs.params",
    "Spec": "envs.env",
    "Status": "envs.game",
    "TimeStep": "envs.env",
    "TrainingError": "errors",
    "Transition": "envs.rewards",
    "check_env": "envs.check",
    "collect": "run.datasets",
    "evaluate": "run.scoring",
    "evaluate_in_ale": "run.scoring",
    "evaluate_suite": "run.scoring",
    "export": "run.exporting",
    "load_policy": "run.policies",
    "make": "registry",
    "make_learner": "run.assembly",
    "play": "run.playing",
    "record": "run.recording",
    "register": "registry",
    "report": "run.reporting",
    "resume": "run.training",
    "setting": "envs.params",
    "train": "run.training",
    "watch": "run.watching",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
