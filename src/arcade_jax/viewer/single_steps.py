"""Programs that take one episode one step on, compiled so that a window opens soon.

Each takes the episode's key, and derives its own from that and the count of steps.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from arcade_jax.envs.arrays import at
from arcade_jax.envs.env import Tree
from arcade_jax.envs.game import Game, GameEnv
from arcade_jax.envs.jax_settings import standard_promotion
from arcade_jax.hardware import devices
from arcade_jax.rl.policy import Policy
from arcade_jax.rl.rollout import Games


def _hasty(*, static: int | None = None, heavy: bool = False) -> Callable[[Callable], Callable]:
    """`jax.jit` for a program that takes longer to compile than an episode spends running it."""

    @functools.cache  # The backend is known only at the first call.
    def jitted(function: Callable) -> Callable:
        options = devices.hasty_options()
        # The older emitters, which later releases drop, are quicker still. Their code is slow.
        if options and jax.__version_info__ < (0, 11) and not heavy:
            options["xla_cpu_use_fusion_emitters"] = False
        return jax.jit(
            standard_promotion()(function), static_argnums=static, compiler_options=options
        )

    return lambda function: functools.wraps(function)(lambda *args: jitted(function)(*args))


@_hasty(static=0, heavy=True)
def draw(game: Game, scene: Tree) -> Array:
    """A scene's picture."""
    return game.draw(scene)


@_hasty(heavy=True)
def draw_dream(policy: Any, latent: Tree, scene: Tree) -> Array:
    """The picture of a state of a policy's world model."""
    return policy.dream.model.render(at(latent, 0), scene)


@_hasty(static=0)
def reset(env: GameEnv, key: Array, params: Tree) -> tuple[Games, Tree]:
    """Starts an episode, and returns it with its scene."""
    keys = _key(key, "reset", 0)[None]
    return _with_scene(env, Games.reset(keys, env, lambda _: params))


@_hasty(static=0)
def step(env: GameEnv, key: Array, params: Tree, games: Games, action: int) -> tuple[Games, Tree]:
    """Plays an action."""
    keys = _key(key, "step", games.lengths[0])[None]
    return _with_scene(env, games.step(keys, env, lambda _: params, jnp.full(1, action)))


def _with_scene(env: GameEnv, games: Games) -> tuple[Games, Tree]:
    return games, at(jax.vmap(env.game.scene)(games.state.game), 0)


@_hasty()
def decide(key: Array, policy: Policy, carry: Tree, games: Games) -> tuple[Tree, ...]:
    """The next carry, and the fields of a `Decision`."""
    key, now = _key(key, "decide", games.lengths[0]), at(games.timestep, 0)
    carry, outputs, value = policy.think(key, carry, now.obs, now.first, now.action_mask)
    action = policy.choose(key, outputs)
    preferences = jax.nn.softmax(outputs) if policy.network.head == "policy" else outputs
    if now.action_mask is not None and policy.network.head != "policy":
        least = preferences.min(where=now.action_mask, initial=jnp.inf)
        preferences = jnp.where(now.action_mask, preferences, least)
    return policy.remember(carry, action), action, preferences, value


@_hasty()
def perceive(key: Array, policy: Any, games: Games) -> Tree:
    """The world model's state at an episode's first frame."""
    now, carry = at(games.timestep, 0), policy.initial_carry()
    return policy.perceive(_key(key, "decide", 0), carry, now.obs, True, now.action_mask)[0].latent


@_hasty()
def imagine(key: Array, steps: int, policy: Any, latent: Tree, scene: Tree, action: int) -> Tree:
    """One step of a policy's world model."""
    return policy.imagine(_key(key, "imagine", steps), latent, scene, action)


def _key(key: Array, use: str, steps: Array | int) -> Array:
    """An episode's key for one use at one step."""
    uses = ("reset", "step", "decide", "imagine")
    return jax.random.fold_in(key, len(uses) * steps + uses.index(use))
