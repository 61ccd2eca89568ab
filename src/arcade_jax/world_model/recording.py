"""Recording a policy's play as the frames that a world model is fitted to."""

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from arcade_jax.envs.env import ActionMask, Observation, Spec, TimeStep, Tree
from arcade_jax.envs.game import GameEnv
from arcade_jax.envs.jax_settings import standard_promotion
from arcade_jax.rl.evaluation import Play
from arcade_jax.rl.policy import Policy
from arcade_jax.rl.replay import FLAG, Frames, frame_spec
from arcade_jax.rl.rollout import Games


def observed_spec(env: GameEnv) -> Tree:
    """A `Spec` for each leaf of what `observed` gives."""
    return observed(env.observation_spec, Spec.classes(2, env.num_actions) if env.masked else None)


def observed(obs: Observation, action_mask: ActionMask) -> Tree:
    """What a model is shown, and so learns to predict. A dream needs the action mask too."""
    return obs if action_mask is None else {"obs": obs, "action_mask": action_mask}


def recorded_spec(env: GameEnv) -> Frames:
    """A `Spec` for each leaf of one recorded frame."""
    specs = frame_spec(observed_spec(env), env.num_actions)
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
            observed(now.obs, now.action_mask),
            self.action,
            now.reward,
            now.first,
            now.terminated,
            scene=scene,
            died=self.died,
        )
        play, action = self.play.step(policy, forced)
        twin = self.twin and self.twin.step(
            self.play.game_keys, env, lambda _: policy.params, action
        )
        return Recording(play, twin, action, _died(now, (twin or play.games).timestep)), frames


def _died(before: TimeStep, after: TimeStep) -> Array:
    lost_a_life = after.info.get("lives", 0) < before.info.get("lives", 0)
    return ((after.terminated & ~after.success) | lost_a_life) & ~after.first
