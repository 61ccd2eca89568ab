"""Tiny games whose right values and actions are known."""

import dataclasses
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np

import arcade_jax
from arcade_jax import Game, Params, Spec, Status, setting
from arcade_jax.config import overrides
from arcade_jax.learners.base import learner_of
from arcade_jax.rl.metrics import combine
from arcade_jax.storage.folder import SeedFolder

OBSERVATIONS = {
    "pacman": ("features", "grid", "pixels", "places"),
    "pong": ("state", "pixels"),
    "pong-return": ("state", "pixels"),
    "platformer": ("tiles", "pixels"),
    "snake": ("egocentric", "features", "grid", "pixels"),
}


class ProbeParams(Params):
    difficulty: int = setting(0, low=0, high=3)
    length: int = setting(1, low=1)
    limit: int = setting(1000, low=1)
    step_reward: float = setting(0.0)
    prize: float = setting(1.0)


@dataclasses.dataclass(frozen=True)
class Cue(Game):
    """Shows a random bit for `length` steps. Naming it on the first pays `prize` at the end."""

    obs: str = "vector"

    action_names = ("zero", "one")
    default_params = ProbeParams()
    suite: ClassVar = {"difficulty": (0, 1, 2, 3)}

    @property
    def observation_spec(self):
        if self.obs == "image":
            return Spec((6, 6, 1), np.uint8, 0, 255)
        return Spec((3,), np.float32, 0, 1)

    def reset(self, key, params):
        return {
            "cue": jax.random.randint(key, (), 0, 2),
            "left": jnp.int32(params.length),
            "length": jnp.int32(params.length),
            "right": jnp.bool_(False),
            "difficulty": jnp.int32(params.difficulty),
        }

    def step(self, key, state, action, params):
        opening = state["left"] == state["length"]
        right = jnp.where(opening, action == state["cue"], state["right"])
        state = state | {"left": state["left"] - 1, "right": right}
        return state, params.step_reward + params.prize * (right & (state["left"] == 0))

    def status(self, state):
        return Status(
            terminated=state["left"] == 0,
            score=state["right"],
            success=state["right"],
            info={"difficulty": state["difficulty"]},
        )

    def time_limit(self, state, params):
        return params.limit

    def observe(self, state):
        if self.obs == "image":
            return jnp.zeros((6, 6, 1), jnp.uint8).at[1 + 3 * state["cue"], 2].set(255)
        return jnp.float32([state["cue"], state["left"] == 1, state["right"]])


@dataclasses.dataclass(frozen=True)
class Uneven(Cue):
    """Lasts 2 steps or 100, as the cue falls."""

    def reset(self, key, params):
        state = super().reset(key, params)
        length = jnp.int32(2 + 98 * state["cue"])
        return state | {"left": length, "length": length}


@dataclasses.dataclass(frozen=True)
class Recall(Cue):
    """Shows the bit on the first step only, and asks for it on the last."""

    def step(self, key, state, action, params):
        state = state | {"left": state["left"] - 1, "right": action == state["cue"]}
        return state, params.prize * (state["right"] & (state["left"] == 0))

    def observe(self, state):
        opening = state["left"] == state["length"]
        return jnp.float32([state["cue"] & opening, opening, state["left"] == 1])


arcade_jax.register("recall", Recall)
arcade_jax.register("cue", Cue)
arcade_jax.register("uneven", Uneven)

SMALL = dict(
    env="cue",
    network="mlp",
    hidden=16,
    head_hidden=(),
    optimizer="adam",
    num_envs=16,
    rollout_steps=8,
    minibatches=2,
    learning_rate=0.01,
    total_steps=128 * 60,
    log_every=128 * 4,
    eval_every=128 * 20,
    eval_episodes=32,
    final_episodes=64,
)


def build_learner(config):
    learner = learner_of(config)
    return learner, learner.inputs


def blank_policy(config):
    """With the shapes of its weights in their place."""
    learner = learner_of(config)
    return learner.policy(
        jax.eval_shape(learner.initial_weights, jax.random.key(0)), learner.params
    )


def small_learner(**settings):
    return build_learner(overrides.from_settings(SMALL | settings))


def fit(updates=200, params=({},), **settings):
    """Trains once for each set of game params, and returns each policy and its metrics."""
    learner, inputs = small_learner(total_steps=128 * updates, **settings)

    @jax.jit
    def run(inputs):
        state = learner.init(jax.random.key(0), inputs)
        state, metrics = jax.lax.scan(lambda s, _: learner.update(s, inputs), state, length=updates)
        return learner.export(state, inputs), metrics

    return [run(inputs.replace(params=inputs.params.replace(**each))) for each in params]


def late(metrics, name):
    return combine(jax.tree.map(lambda leaf: leaf[-10:], metrics))[name].value


@dataclasses.dataclass(frozen=True)
class Corridor(Game):
    """Five cells, entered at the first. The last pays 1, and stepping off the first loses."""

    obs: str = "cell"

    action_names = ("back", "forward")
    default_params = ProbeParams()
    scene_spec = Spec.classes(6)

    @property
    def observation_spec(self):
        return Spec((3, 6, 1), np.uint8, 0, 1, "binary") if self.obs == "image" else self.scene_spec

    def reset(self, key, params):
        return jnp.int32(1)

    def step(self, key, state, action, params):
        state += 2 * action - 1
        return state, jnp.float32(state == 5)

    def status(self, state):
        return Status(terminated=state % 5 == 0, score=state == 5, success=state == 5)

    def time_limit(self, state, params):
        return 30

    def observe(self, state):
        return jnp.zeros((3, 6, 1), jnp.uint8).at[1, state].set(1) if self.obs == "image" else state

    def draw(self, scene):
        return jnp.zeros((8, 12, 3), jnp.uint8).at[:, 2 * scene].set(255)


arcade_jax.register("corridor", Corridor)

SMALL_MODEL = dict(
    memory_size=32,
    model_hidden=32,
    model_channels=(8, 8),
    latent_variables=4,
    latent_classes=4,
    model_learning_rate=0.005,
    window_length=8,
    window_count=16,
    horizon=7,
    dream_starts=1000,
    gamma=0.9,
    best_by="success",
)


def train_small(path, preset="pacman-ppo", **settings):
    return arcade_jax.train(preset, run_dir=path, **SMALL | {"quiet": True} | settings)


def rows(path):
    """A seed's metrics, without those that depend on the clock."""
    return [
        {name: value for name, value in row.items() if not name.startswith("time/")}
        for row in SeedFolder(path).read_metrics()
    ]


def contents(path):
    return {file: file.read_bytes() for file in path.rglob("*") if file.is_file()}
