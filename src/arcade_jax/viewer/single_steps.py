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
from arcade_jax.hardware import devices
from arcade_jax.rl.policy import Policy
from arcade_jax.rl.rollout import Games
from arcade_jax.world_model import likelihoods
from arcade_jax.world_model.dream_policy import DreamPolicy
from arcade_jax.world_model.rssm import Latent


def _hasty(*, static: int | None = None, heavy: bool = False) -> Callable[[Callable], Callable]:
    """`jax.jit` for a program that takes longer to compile than an episode spends running it."""

    @functools.cache  # The backend is known only at the first call.
    def jitted(function: Callable) -> Callable:
        options: dict[str, Any] = {}
        if not devices.has_accelerator():
            options["xla_backend_optimization_level"] = 0
            # The older emitters, which later releases drop, are quicker still. Their code is slow.
            if jax.__version_info__ < (0, 11) and not heavy:
                options["xla_cpu_use_fusion_emitters"] = False
        return jax.jit(function, static_argnums=static, compiler_options=options)

    return lambda function: functools.wraps(function)(lambda *args: jitted(function)(*args))


@_hasty(static=0, heavy=True)
def draw(game: Game, scene: Tree) -> Array:
    """A scene's picture."""
    return game.draw(scene)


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
    carry, outputs, value = policy.think(key, carry, now.obs, now.first)
    action = policy.choose(key, outputs)
    preferences = jax.nn.softmax(outputs) if policy.network.head == "policy" else outputs
    return policy.remember(carry, action), action, preferences, value


@_hasty()
def perceive(key: Array, policy: DreamPolicy, games: Games) -> Latent:
    """The world model's state at an episode's first frame."""
    obs = at(games.timestep.obs, 0)
    return policy.perceive(_key(key, "decide", 0), policy.initial_carry(), obs, True)[0].latent


@_hasty()
def imagine(
    key: Array, steps: int, policy: DreamPolicy, latent: Latent, scene: Tree, action: int
) -> tuple[Latent, Tree, tuple[Array, ...]]:
    """The next state and scene; the reward, and whether the game or a life has ended."""
    model, weights, actions = policy.dream.model, policy.weights["model"], jnp.full(1, action)
    latent = model.imagine(weights, _key(key, "imagine", steps), latent, actions)
    scene = at(model.scene(weights, latent, at(scene, None), actions), 0)
    outcome = model.outcome(weights, latent)
    reward = likelihoods.expected_reward(outcome.reward)
    return latent, scene, (reward, outcome.terminated > 0, outcome.died > 0)


def _key(key: Array, use: str, steps: Array | int) -> Array:
    """An episode's key for one use at one step."""
    uses = ("reset", "step", "decide", "imagine")
    return jax.random.fold_in(key, len(uses) * steps + uses.index(use))
