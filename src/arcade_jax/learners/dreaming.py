"""An agent that learns only inside a frozen world model."""

import jax
import jax.numpy as jnp
from jax import Array

from arcade_jax.config.schema import Config
from arcade_jax.envs.env import Tree
from arcade_jax.learners.learner import Inputs
from arcade_jax.learners.ppo import PPO, PPOState
from arcade_jax.rl.evaluation import Episodes, play_episodes
from arcade_jax.rl.metrics import Metrics
from arcade_jax.rl.rollout import Games, rollout
from arcade_jax.world_model.dream_env import DreamEnv, DreamParams, DreamPolicy, DreamState
from arcade_jax.world_model.rssm import RSSM

_COMPARED_GAMES, _COMPARED_STRETCHES = 32, 32


class Dreamer:
    """The `Learner`: PPO in a dream, scored in the real game. `inputs.data` is `DreamParams`."""

    def __init__(self, config: Config, model: RSSM) -> None:
        self.dream, self.run_config = DreamEnv(model), config.run
        self.ppo = PPO(config, self.dream)
        self.steps_per_update = self.ppo.steps_per_update

    def init(self, key: Array, inputs: Inputs) -> PPOState:
        return self.ppo.init(key, inputs.replace(params=inputs.data))

    def update(self, state: PPOState, inputs: Inputs) -> tuple[PPOState, Metrics]:
        state, metrics = self.ppo.update(state, inputs.replace(params=inputs.data))
        kept = {name: mean for name, mean in metrics.items() if not name.startswith("train/")}
        return state, kept | {"train/imagined_return": metrics["train/return"]}

    def evaluate(self, key: Array, state: PPOState, inputs: Inputs) -> Episodes:
        policy, (play_key, compare_key) = self.export(state, inputs), jax.random.split(key)
        episodes = play_episodes(play_key, policy, self.run_config.eval_episodes)
        return episodes | compare_returns(compare_key, policy, inputs.data)

    def export(self, state: PPOState, inputs: Inputs) -> DreamPolicy:
        env, greedy = self.dream.model.env, self.run_config.greedy
        weights, params = {"agent": state.weights, "model": inputs.data.weights}, inputs.params
        return DreamPolicy(weights, params, env, self.ppo.network, greedy, self.dream)


@jax.jit
def compare_returns(key: Array, policy: DreamPolicy, params: DreamParams) -> dict[str, Array]:
    """The return over one horizon in the real game, and in a dream from the very same state."""
    dream, count = policy.dream, _COMPARED_GAMES
    horizon = dream.model.config.horizon

    def decide(key: Array, views: Tree) -> tuple[Array, None]:
        return jax.vmap(policy.decide)(jax.random.split(key, count), views), None

    def perceive(key: Array, carry: Tree, games: Games) -> tuple[Tree, Tree]:
        now = games.timestep
        return jax.vmap(policy.perceive)(jax.random.split(key, count), carry, now.obs, now.first)

    def play(loop: Tree, key: Array) -> tuple[Tree, Tree]:
        games, carry, views = loop
        keys = jax.random.split(key, count + 2)
        action, _ = decide(keys[0], views)
        games = games.step(keys[2:], policy.env, lambda _: policy.params, action)
        carry, views = perceive(keys[1], policy.remember(carry, action), games)
        return (games, carry, views), (games.timestep.reward, games.survival)

    def stretch(loop: Tree, key: Array) -> tuple[Tree, dict[str, Array]]:
        (games, (latent, *_), views), (dream_key, play_key) = loop, jax.random.split(key)
        dreams = Games.reset(dream_key, dream, lambda _: params, count)
        dreams = dreams.replace(
            state=DreamState(latent, dreams.state.steps),
            timestep=dreams.timestep.replace(obs=views),
            survival=games.survival,
        )
        dreamt = rollout(dream_key, dream, lambda _: params, dreams, decide, horizon)[1]
        loop, played = jax.lax.scan(play, loop, jax.random.split(play_key, horizon))
        rewards, survival = played
        alive = jnp.cumprod(jnp.vstack([games.survival, survival[:-1]]), axis=0)
        return loop, {
            "imagined_return": jnp.sum(dreamt.reward * dreamt.weight, axis=0),
            "real_return": jnp.sum(rewards * alive, axis=0),
        }

    keys = jax.random.split(key, _COMPARED_STRETCHES + 2)
    games = Games.reset(keys[0], policy.env, lambda _: policy.params, count)
    carry = jax.vmap(lambda _: policy.initial_carry())(jnp.arange(count))
    return jax.lax.scan(stretch, (games, *perceive(keys[1], carry, games)), keys[2:])[1]
