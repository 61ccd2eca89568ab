"""An agent that learns only inside a world model."""

import jax
import jax.numpy as jnp
from jax import Array

from arcade_jax.config.schema import Config
from arcade_jax.envs.env import Tree, size_in_bytes
from arcade_jax.envs.jax_settings import standard_promotion
from arcade_jax.learners.algorithm import Inputs
from arcade_jax.learners.base import AgentState
from arcade_jax.learners.ppo import PPO
from arcade_jax.rl.evaluation import Episodes, Play, play_episodes
from arcade_jax.rl.metrics import Metrics
from arcade_jax.rl.policy import Policy
from arcade_jax.world_model.dream_env import DreamEnv, DreamParams, DreamState, blank_starts
from arcade_jax.world_model.dream_policy import DreamPolicy
from arcade_jax.world_model.fitting import Fit
from arcade_jax.world_model.rssm import RSSM

_COMPARED_GAMES, _COMPARED_STEPS = 32, 1000


class Dreamer:
    """The `Learner`: PPO in a dream, scored in the real game. `inputs.data` is `DreamParams`."""

    def __init__(self, config: Config, model: RSSM) -> None:
        self.dream, self.fit, self.run_config = DreamEnv(model), Fit(model), config.run
        self.ppo = PPO(config, self.dream, model.env)
        self.steps_per_update = self.ppo.steps_per_update
        self.most_shards, self.batch_size = self.ppo.most_shards, self.ppo.batch_size
        self.weight_bytes = self.ppo.weight_bytes

    @property
    def footprint(self) -> dict[str, int]:
        model = self.dream.model
        start = size_in_bytes(jax.eval_shape(lambda: blank_starts(model)))
        starts = {"dream_starts": model.config.dream_starts * start}
        return self.ppo.footprint | self.fit.footprint | starts

    def init(self, key: Array, inputs: Inputs) -> AgentState:
        return self.ppo.init(key, inputs)

    def update(self, state: AgentState, inputs: Inputs) -> tuple[AgentState, Metrics]:
        state, metrics = self.ppo.update(state, inputs)
        kept = {name: mean for name, mean in metrics.items() if not name.startswith("train/")}
        return state, kept | {"train/imagined_return": metrics["train/return"]}

    def wake(self, state: AgentState) -> AgentState:
        """Cuts every dream short, so that the next ones start from the model as it is now."""
        games, steps = state.games, state.games.state.steps
        dreams = games.state.replace(steps=jnp.full_like(steps, self.dream.model.config.horizon))
        return state.replace(games=games.replace(state=dreams))

    def evaluate(self, key: Array, policy: DreamPolicy, inputs: Inputs) -> Episodes:
        play_key, compare_key = jax.random.split(key)
        episodes = play_episodes(play_key, policy, self.run_config.eval_episodes)
        return episodes | compare_returns(compare_key, policy, inputs.data)

    def export(self, state: AgentState, inputs: Inputs) -> DreamPolicy:
        env, greedy = self.dream.model.env, self.run_config.greedy
        weights, params = {"agent": state.weights, "model": inputs.data.weights}, inputs.params
        return DreamPolicy(weights, params, env, self.ppo.network, greedy, self.dream)


@jax.jit
@standard_promotion()
def compare_returns(key: Array, policy: DreamPolicy, params: DreamParams) -> dict[str, Array]:
    """The return over one horizon in the real game, and in a dream from the very same state."""
    dream, dreamer = policy.dream, policy.agent.replace(params=params)

    def earned(play: Play, player: Policy) -> tuple[Play, Array]:
        def step(loop: tuple[Play, Array], _: None) -> tuple[Tree, Array]:
            play, alive = loop[0].step(player)[0], loop[1]
            now = play.games.timestep
            return (play, alive * now.discount * ~now.truncated), alive * now.reward

        start = (play, jnp.float32(~play.games.timestep.last))
        (play, _), rewards = jax.lax.scan(step, start, length=dream.model.config.horizon)
        return play, rewards.sum(axis=0)

    def stretch(play: Play, key: Array) -> tuple[Play, dict[str, Array]]:
        now, keys = play.games.timestep, jax.random.split(key, _COMPARED_GAMES)
        carry, views = jax.vmap(policy.perceive)(keys, play.carry, now.obs, now.first)
        dreams = play.games.replace(
            state=DreamState(carry.latent, jnp.zeros(_COMPARED_GAMES, jnp.int32)),
            timestep=now.replace(obs=views, info={}),
        )
        _, imagined = earned(Play(key, dreams, carry.agent), dreamer)
        play, real = earned(play, policy)
        return play, {"imagined_return": imagined, "real_return": real}

    keys = jax.random.split(key, -(-_COMPARED_STEPS // dream.model.config.horizon) + 1)
    return jax.lax.scan(stretch, Play.begin(keys[0], policy, _COMPARED_GAMES), keys[1:])[1]
