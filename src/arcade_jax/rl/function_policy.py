"""A plain function as a `Policy`."""

import dataclasses
import inspect
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from arcade_jax.envs.env import ActionMask, EnvParams, Observation, Tree
from arcade_jax.envs.game import GameEnv
from arcade_jax.envs.jax_settings import standard_promotion
from arcade_jax.envs.randomness import key_of
from arcade_jax.errors import InputError
from arcade_jax.nets.actor_critic import FORBIDDEN
from arcade_jax.rl.policy import Policy


class FunctionPolicy(Policy):
    """It has no weights and no memory."""

    function: Callable[..., Any] = struct.field(pytree_node=False)

    @classmethod
    def of(cls, act: Callable, env: GameEnv, params: EnvParams, *, host: bool) -> "FunctionPolicy":
        """Tries `act(key, obs)` once, so that a fault in it is named before any episode is played.

        With `host` it is ordinary Python, and gets NumPy arrays and a NumPy generator as its key.
        """
        no_network: Any = None
        policy = cls(None, params, env, no_network, True, None, _OnHost(act) if host else act)
        if host:
            now = jax.device_get(jax.jit(env.reset)(key_of(0), params)[1])
            _require_action(
                np.asarray(_call(act, np.random.default_rng(0), now.obs, now.action_mask))
            )
            return policy
        shapes = jax.eval_shape(lambda: env.reset(key_of(0), params)[1])
        try:
            jax.eval_shape(
                lambda t: policy.act(key_of(0), None, t.obs, action_mask=t.action_mask), shapes
            )
        except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
            raise InputError(
                f"JAX cannot trace this function ({type(error).__name__}); to run it as ordinary "
                "Python, pass host=True"
            ) from error
        return policy

    @property
    def action_mode(self) -> str:
        return "its own"

    def initial_carry(self) -> Tree:
        return None

    @standard_promotion()
    def think(
        self,
        key: Array,
        carry: Tree,
        obs: Observation,
        first: Array | bool,
        action_mask: ActionMask = None,
    ) -> tuple[Tree, Array, Array]:
        action = _require_action(jnp.asarray(_call(self.function, key, obs, action_mask)))
        count = self.env.num_actions
        chosen = jax.nn.one_hot(action.astype(jnp.int32).clip(0, count - 1), count, dtype=bool)
        return carry, jnp.where(chosen, 0, jnp.float32(FORBIDDEN)), jnp.float32(0)

    def remember(self, carry: Tree, action: Array) -> Tree:
        return carry


@dataclasses.dataclass(frozen=True)
class Uniform:
    """Takes any allowed action."""

    num_actions: int

    def __call__(self, key: Array, obs: Observation, action_mask: ActionMask = None) -> Array:
        allowed = jnp.ones(self.num_actions, bool) if action_mask is None else action_mask
        return jax.random.categorical(key, jnp.where(allowed, 0, jnp.float32(FORBIDDEN)))


@dataclasses.dataclass(frozen=True, eq=False)
class _OnHost:
    """Calls Python from compiled code, for one env after another."""

    act: Callable

    def __call__(self, key: Array, obs: Observation, action_mask: ActionMask = None) -> Array:
        def act(*arrays: Tree) -> np.ndarray:
            words, obs, action_mask = jax.tree.map(np.array, arrays)
            return np.asarray(
                _call(self.act, np.random.default_rng(words), obs, action_mask), np.int32
            )

        action = jax.ShapeDtypeStruct((), np.int32)
        words = jax.random.key_data(key)
        return jax.pure_callback(act, action, words, obs, action_mask, vmap_method="sequential")


def _call(act: Callable, key: Any, obs: Observation, action_mask: Any) -> Any:
    if action_mask is not None and "action_mask" in inspect.signature(act).parameters:
        return act(key, obs, action_mask=action_mask)
    return act(key, obs)


def _require_action(action: Any) -> Any:
    if action.shape or action.dtype.kind not in "iub":
        raise InputError(f"act must return one integer, not {action.dtype} of shape {action.shape}")
    return action
