"""A replay buffer of n-step transitions, for any off-policy learner."""

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from arcade_jax.envs import frame_stack
from arcade_jax.envs.env import ActionMask, Observation, Spec, TimeStep
from arcade_jax.envs.game import GameEnv
from arcade_jax.errors import InputError
from arcade_jax.rl import shards
from arcade_jax.rl.replay import Frames, Replay, bytes_a_frame, frame_spec
from arcade_jax.rl.returns import lambda_returns
from arcade_jax.rl.rollout import Trajectory


class Transitions(struct.PyTreeNode):
    """A batch of `B` transitions, each of up to `N` steps."""

    obs: Observation  # [B, ...]
    action_mask: ActionMask  # bool [B, A]
    action: Array  # int32 [B]
    rewards: Array  # float32 [N, B]
    continues: Array  # bool [N, B]; false where the episode terminated
    cut: Array  # bool [N, B]; true from the step that reached `next_obs`
    next_obs: Observation  # [B, ...]
    next_action_mask: ActionMask  # bool [B, A]
    mask: Array  # bool [B]; false for a step that reset the env, and so is no transition

    def n_step_return(self, next_value: Array, gamma: float) -> Array:
        """The discounted rewards, and then the value `[B]` of `next_obs`; float32 `[B]`."""
        returns = lambda_returns(
            rewards=self.rewards,
            discounts=gamma * self.continues,
            next_values=jnp.broadcast_to(next_value, self.cut.shape),
            cut=self.cut,
            lambda_=1.0,
        )
        return returns[0]


class ReplayBuffer:
    """Functions of a `Replay`, which holds each frame once. Stacks are made when it is sampled."""

    def __init__(
        self, env: GameEnv, *, capacity: int, num_envs: int, rollout_steps: int, n_step: int = 1
    ) -> None:
        specs = frame_spec(env.game.observation_spec, env.num_actions)
        masks = Spec.classes(2, env.num_actions) if env.masked else None
        self.specs = specs.replace(action_mask=masks)
        self.depth, self.window = env.frame_stack, env.frame_stack + n_step
        self.num_envs, self.rows = num_envs, capacity // num_envs
        if self.rows < (least := max(self.window, rollout_steps)):
            raise InputError(
                f"replay_capacity must be at least {least * num_envs}, to hold a rollout and an "
                "n-step window of each env"
            )

    @property
    def frame_bytes(self) -> int:
        return bytes_a_frame(self.specs)

    def init(self) -> Replay:
        """An empty one."""
        return Replay.empty(self.specs, rows=self.rows, envs=shards.local(self.num_envs))

    def record(self, timestep: TimeStep) -> tuple[Observation, ActionMask]:
        """What a rollout must record of each time step that it acts on."""
        return frame_stack.newest(self.specs.obs, timestep.obs), timestep.action_mask

    def add(self, replay: Replay, trajectory: Trajectory, last: TimeStep) -> Replay:
        """Stores the frames that a rollout reached, up to `last`, each with its transition."""
        obs, action_mask = jax.tree.map(
            lambda seen, newest: jnp.concatenate([seen[1:], newest[None]]),
            trajectory.record,
            self.record(last),
        )
        terminated = trajectory.discount == 0
        frames = Frames(
            obs, trajectory.action, trajectory.reward, trajectory.first, terminated, action_mask
        )
        return replay.insert(frames, self.specs)

    def can_sample(self, replay: Replay) -> Array:
        """Whether it holds a whole transition; bool `[]`."""
        return replay.filled >= self.window

    def sample(self, key: Array, replay: Replay, batch_size: int) -> Transitions:
        """This device's part of a uniform batch."""
        keys = shards.keys(key, shards.local(batch_size))
        return self.read(replay, replay.draw_evenly(keys, length=self.window))

    def read(self, replay: Replay, places: Array) -> Transitions:
        """The transition that leaves the first full stack of each window, `[B, window]`."""
        later = replay.read(places[:, self.depth :], self.specs)  # XLA skips its unused frames
        cut = jnp.vstack([later.first[1:], jnp.ones_like(later.first[0])])
        reached = self.depth + cut.argmax(axis=0)  # the last frame that is of the same episode

        def observed(stack: Array) -> tuple[Observation, ActionMask]:
            frames = replay.read(stack, self.specs)
            action_mask = None if frames.action_mask is None else frames.action_mask[-1]
            return frame_stack.restack(frames.obs, frames.first), action_mask

        steps = reached[:, None] + jnp.arange(1 - self.depth, 1)
        return Transitions(
            *observed(places[:, : self.depth]),
            later.action[0],
            later.reward,
            ~later.terminated,
            cut,
            *observed(jnp.take_along_axis(places, steps, axis=1, mode="clip")),
            ~later.first[0],
        )
