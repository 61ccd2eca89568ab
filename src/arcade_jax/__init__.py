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
    "collect": "world_model.datasets",
    "evaluate": "evaluation.scoring",
    "evaluate_in_ale": "evaluation.scoring",
    "evaluate_suite": "evaluation.scoring",
    "export": "evaluation.exporting",
    "load_policy": "storage.policies",
    "make": "registry",
    "make_learner": "learners.assembly",
    "play": "viewer.playing",
    "record": "viewer.recording",
    "register": "registry",
    "report": "evaluation.reporting",
    "resume": "training.runs",
    "setting": "envs.params",
    "train": "training.runs",
    "watch": "viewer.watching",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
