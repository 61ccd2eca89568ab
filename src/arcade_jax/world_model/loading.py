"""Opening a stored world model."""

from pathlib import Path

from arcade_jax import paths, pretrained
from arcade_jax.errors import InputError
from arcade_jax.rl.policy import Policy
from arcade_jax.storage.folder import RunFolder
from arcade_jax.storage.policies import load_policy
from arcade_jax.world_model import stages
from arcade_jax.world_model.dream_policy import DreamPolicy
from arcade_jax.world_model.dreaming import Dreamer
from arcade_jax.world_model.fitted import FittedModel


def load_world_model(name: str | Path | Policy, *, final: bool = False) -> FittedModel:
    """Loads a world model, with which to `observe`, `imagine`, `decode` and `render`.

    Args:
        name: A policy that was trained in one, or its name as `load_policy` takes it; or a run that
            has fitted one, or its `model` folder.
        final: Of a `dream-online` run, load the last model rather than that of its best policy.
    """
    if isinstance(name, Policy):
        return _of_policy(name, "this policy")
    path = paths.as_path(name)
    for stage in () if name in pretrained.policies() else (path / "model", path):
        if stages.is_finished(stage):
            learner = Dreamer(RunFolder.open(stage).config)
            weights = stages.read_weights(learner.model, stage)
            return FittedModel(weights, learner.params, learner.model)
    return _of_policy(load_policy(name, final=final), str(name))


def _of_policy(policy: Policy, name: str) -> FittedModel:
    if not isinstance(policy, DreamPolicy):
        raise InputError(f"{name} has no world model: it was not trained in a dream")
    return policy.world_model
