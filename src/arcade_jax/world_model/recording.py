"""Recording a policy's play as the frames that a world model is fitted to."""

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from arcade_jax.envs.env import TimeStep
from arcade_jax.envs.game import GameEnv
from arcade_jax.envs.jax_settings import standard_promotion
from arcade_jax.rl.evaluation import Play
from arcade_jax.rl.policy import Policy
from arcade_jax.rl.replay import FLAG, Frames, frame_spec
from arcade_jax.rl.rollout import Games


def recorded_spec(env: GameEnv) -> Frames:
    """A `Spec` for each leaf of one recorded frame."""
    specs = frame_spec(env.observation_spec, env.num_actions)
    return specs.replace(scene=env.game.scene_spec, died=FLAG)


class Recording(struct.PyTreeNode):
    """A policy at play, seen through an env that may have another observation than its own."""

    play: Play
    twin: Games | None  # that env, kept in step by the same keys and actions
    action: Array  # int32 [B]; the last
    died: Array  # bool [B]; it cost a life or the game

    @classmethod
    def begin(
        cls, key: Array, policy: Policy, env: GameEnv, count: int, offset: int = 0
    ) -> "Recording":
        twin = Play.begin(jax.random.clone(key), policy.replace(env=env), count, offset)
        play = Play.begin(key, policy, count, offset)
        action = jnp.zeros(count, jnp.int32)
        return cls(play, None if env == policy.env else twin.games, action, action.astype(bool))

    @property
    def games(self) -> Games:
        return self.twin or self.play.games

    @standard_promotion()
    def step(
        self, policy: Policy, env: GameEnv, forced: Array | int = -1
    ) -> tuple["Recording", Frames]:
        """Returns the present frames, and plays on."""
        now = self.games.timestep
        scene = jax.vmap(env.game.scene)(self.games.state.game) if env.game.scene_spec else None
        frames = Frames(
            now.obs, self.action, now.reward, now.first, now.terminated, scene, self.died
        )
        play, action = self.play.step(policy, forced)
        twin = self.twin and self.twin.step(
            self.play.game_keys, env, lambda _: policy.params, action
        )
        return Recording(play, twin, action, _died(now, (twin or play.games).timestep)), frames


def _died(before: TimeStep, after: TimeStep) -> Array:
    lost_a_life = after.info.get("lives", 0) < before.info.get("lives", 0)
    return ((after.terminated & ~after.success) | lost_a_life) & ~after.first
