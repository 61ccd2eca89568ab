"""Seeded play with every invariant checked on every step, for the quick and the stress tests.

Each game has a module of properties, with:

    OBSERVATIONS                   the kinds that can be taken from any of its states
    settings(env, random, count)   params for each of `count` envs, by name
    head_start(game, random)       a batch of first states, moved deeper into the game
    player(state, timestep)        the action of a good player, by integer arithmetic
    invariants(before, after, timestep)   by name, what must hold of one step of one env
    milestones(game, timestep)     by name, what play must reach somewhere to count as deep
"""

import dataclasses
import functools
import importlib
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import arcade_jax
from arcade_jax.envs import levels
from arcade_jax.envs.arrays import at

CHUNK = 100  # steps in one call
PLAYER = 2**30  # In place of an action, this leaves the choice to the game's player.

_PROPERTIES = {
    "pacman": "games.pacman.properties",
    "pong": "games.pong.properties",
    "pong-return": "games.pong.returning_properties",
    "snake": "games.snake.properties",
    "platformer": "games.platformer.properties",
}


class Steps(NamedTuple):
    """Steps of a batch of envs, `[T, B, ...]`."""

    seeds: Any  # uint32 [2]; the data of a key
    actions: Any
    before: Any
    after: Any
    timesteps: Any


def within(value, low, high):
    return jnp.all((value >= low) & (value <= high))


def fits(tree, specs):
    """Whether all leaves are in range. A wrong structure, shape or dtype raises."""

    def leaf_fits(leaf, spec):
        assert (leaf.shape, leaf.dtype) == (spec.shape, spec.dtype)
        return within(leaf, spec.low, spec.high)

    return jnp.stack(jax.tree.leaves(jax.tree.map(leaf_fits, tree, specs))).all()


def joined(trees):
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *trees)


@functools.cache
def compiled(env):
    """One env's `reset` and `step`, with no batch."""
    return jax.jit(env.reset), jax.jit(env.step)


class Arena:
    """One env's compiled programs. They serve any params."""

    def __init__(self, name, count, **options):
        self.env, self.count = arcade_jax.make(name, **options), count
        self.properties = importlib.import_module(_PROPERTIES[name])
        self._params = jax.device_put(self.env.default_params)
        self._reset = jax.jit(jax.vmap(self._reset_one, (0, 0, None)))
        self._play = jax.jit(jax.vmap(self._play_one, (0, 1, 1, 0, None), (0, 1)))
        self._judge = jax.jit(jax.vmap(self._judge_one))

    def start(self, random, settings):
        """Returns first states and timesteps."""
        seeds = random.randint(2**32, size=(self.count, 2), dtype=np.uint32)
        return jax.device_get(self._reset(seeds, self._each(settings), self._params))

    def play(self, random, settings, start, actions):
        """Yields the `Steps` that actions `[T, B]` lead to, in whole chunks."""
        settings = self._each(settings)
        for first in range(0, len(actions), CHUNK):
            chunk = np.take(np.int32(actions), range(first, first + CHUNK), axis=0, mode="clip")
            seeds = random.randint(2**32, size=(*chunk.shape, 2), dtype=np.uint32)
            start, steps = self._play(start, seeds, chunk, settings, self._params)
            yield jax.device_get(steps)

    def explore(self, seed, length):
        """Returns varied settings, and the chunks of play with them.

        The first env is left to the player. Each later one slips more often into a random action,
        which may be out of range.
        """
        random = np.random.RandomState(seed)  # Unlike a `Generator`, its numbers never change.
        settings = self._each(self.properties.settings(self.env, random, self.count))
        state, timestep = self.start(random, settings)
        state = state.replace(game=self.properties.head_start(state.game, random))

        size = (length, self.count)
        wild = [*range(self.env.num_actions)] * 8 + [-(2**31), -1, self.env.num_actions, 2**31 - 1]
        odds = 2 ** (11 * np.arange(self.count)[::-1] // self.count)
        slips = (random.randint(2**16, size=size) % odds == 0) & (np.arange(self.count) > 0)
        # The action is drawn anew on every third step, so that it has time to act.
        held = random.choice(wild, size)[np.arange(length) // 3]
        return settings, self.play(
            random, settings, (state, timestep), np.where(slips, held, PLAYER)
        )

    def judge(self, steps):
        """Returns, as bool `[T, B]` by name, the invariants and the milestones."""
        judged = steps.before, steps.after, steps.timesteps
        verdicts = self._judge(
            *jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:]), judged)
        )
        return jax.tree.map(lambda leaf: np.reshape(leaf, steps.actions.shape), verdicts)

    @functools.cached_property
    def other_views(self):
        """The same game with each of its other observations."""
        game = self.env.game
        kinds = self.properties.OBSERVATIONS
        return {obs: dataclasses.replace(game, obs=obs) for obs in kinds if obs != game.obs}

    def _each(self, settings):
        """All settings with an axis of envs, so that any of them can vary in one program."""
        defaults = self.env.default_params
        names = [*defaults.settings(), *["level_weights"] * bool(levels.names(self.env.game))]
        assert settings.keys() <= set(names)
        return {
            name: np.broadcast_to(settings.get(name, default), (self.count, *default.shape)).astype(
                default.dtype
            )
            for name in names
            for default in [getattr(defaults, name)]
        }

    def _reset_one(self, seed, settings, params):
        return self.env.reset(jax.random.wrap_key_data(seed), params.replace(**settings))

    def _play_one(self, start, seeds, actions, settings, params):
        params = params.replace(**settings)

        def step(carry, inputs):
            seed, action = inputs
            action = jnp.where(action == PLAYER, self.properties.player(*carry), action)
            after = self.env.step(jax.random.wrap_key_data(seed), carry[0], action, params)
            return after, Steps(seed, action, carry[0], *after)

        return jax.lax.scan(step, start, (seeds, actions))

    def _judge_one(self, before, after, timestep):
        first, over = timestep.first, timestep.last
        invariants = {
            "the observation fits its spec": fits(timestep.obs, self.env.observation_spec),
            "a reset follows each ending": (first == before.over) & (after.over == over),
            "steps are counted": after.steps == jnp.where(first, 0, before.steps + 1),
            "a first step pays nothing and ends nothing": ~first | (timestep.reward == 0) & ~over,
            "reward and score are finite": jnp.isfinite(timestep.reward + timestep.score),
            "only termination stops returns": timestep.discount == ~timestep.terminated,
            "an episode ends in one way": ~(timestep.terminated & timestep.truncated),
            "progress is a share": within(timestep.progress, 0, 1),
            "success is full progress": ~timestep.success | (timestep.progress == 1),
        }
        invariants |= self.properties.invariants(before.game, after.game, timestep)
        return invariants, self.properties.milestones(after.game, timestep)


def assert_all_hold(invariants):
    """Names each invariant that fails, with the first step and env at which it does."""
    broken = {
        name: np.argwhere(~holds)[0].tolist()
        for name, holds in invariants.items()
        if not holds.all()
    }
    assert not broken, f"broken at [step, env] of a chunk: {broken}"


def assert_equal(one, other):
    """Integers must be the same, and floats the same but for rounding."""

    def compare(path, one, other):
        tolerance = 1e-6 * (one.dtype == np.float32)
        assert one.dtype == other.dtype
        same = np.array_equal(one, other) or np.allclose(one, other, tolerance, tolerance)
        assert same, jax.tree_util.keystr(path)

    jax.tree.map_with_path(compare, *jax.tree.map(np.asarray, (one, other)))


def assert_same_one_by_one(arena, settings, steps, places):
    """Plays the steps at some `(step, env)` again, with no batch."""
    _, step = compiled(arena.env)
    for place in map(tuple, places):
        params = arena.env.default_params.replace(**at(settings, place[1]))
        seed, action, before, *expected = at(steps, place)
        assert_equal(step(jax.random.wrap_key_data(seed), before, action, params), tuple(expected))


@functools.cache
def observers(game):
    """`observe` for one state and for a batch, and whether each of a batch fits the spec."""
    check = functools.partial(fits, specs=game.observation_spec)
    return jax.jit(game.observe), jax.jit(jax.vmap(game.observe)), jax.jit(jax.vmap(check))


def assert_observed_well(game, states):
    """A batch's observations fit their spec, and its first few are the same one by one."""
    one, many, fit = observers(game)
    observations = jax.device_get(many(states))
    assert fit(observations).all()
    for index in range(8):
        assert_equal(one(at(states, index)), at(observations, index))
