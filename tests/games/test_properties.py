"""What holds in every game under any input. `test_stress` checks the same for far longer."""

import hashlib

import chex
import jax
import numpy as np
import pytest
from games import checked_play
from games.checked_play import CHUNK, assert_equal
from games.recordings import CASES, arena, recording

import arcade_jax
from arcade_jax.envs.arrays import at

# They change only with the rules, the layout of a state, or the play in `checked_play`.
HASHES = {
    "pacman": "f6f45e37b8729d03",
    "pong": "de909b13115d1303",
    "pong-pixels": "06d9a2ababfe7266",
    "pong-return": "ee5c2d06ba1bd94f",
    "snake": "ebe46a382896f45f",
    "snake-large": "6cf2785a68c8c12e",
    "platformer": "15bdeccbde3b52a2",
}
OTHER_OBSERVATIONS = [
    *(("pacman", obs) for obs in ("grid", "pixels", "places")),
    ("pong-return", "pixels"),
    *(("snake", obs) for obs in ("egocentric", "grid", "pixels")),
    ("platformer", "pixels"),
]
every_case = pytest.mark.parametrize("case", CASES)
every_game = pytest.mark.parametrize("case", [case for case in CASES if case == CASES[case][0]])


def chunks(case):
    steps = recording(case).steps
    return (at(steps, np.s_[first : first + CHUNK]) for first in range(0, len(steps.seeds), CHUNK))


def places(case):
    """Random pairs of a step and an env: some starts, some endings, and some of any kind."""
    timesteps, random = recording(case).steps.timesteps, np.random.default_rng(0)
    kinds = (timesteps.first, timesteps.last, timesteps.reward > 0, timesteps.discount >= 0)
    picks = [random.choice(np.argwhere(kind), 60) for kind in kinds]
    return random.permutation(np.concatenate(picks))


@every_case
def test_the_invariants_hold_in_play_that_goes_deep(case):
    invariants, milestones = checked_play.joined(map(arena(case).judge, chunks(case)))
    checked_play.assert_all_hold(invariants)
    assert not [name for name, reached in milestones.items() if not reached.any()]


@every_game
def test_each_invariant_catches_some_damage(case):
    steps, random = next(chunks(case)), np.random.default_rng(0)
    leaves, structure = jax.tree.flatten((steps.after, steps.timesteps))
    unbroken = set(arena(case).judge(steps)[0])
    for index, leaf in enumerate(leaves):
        if leaf.dtype == np.float32:
            damaged = leaf + random.choice(np.float32([-2, 0.5, np.nan]), leaf.shape)
        else:
            bit = random.integers(8 * leaf.itemsize if leaf.dtype != bool else 1, size=leaf.shape)
            damaged = leaf ^ (1 << bit).astype(leaf.dtype)
        after, timesteps = structure.unflatten([*leaves[:index], damaged, *leaves[index + 1 :]])
        invariants, _ = arena(case).judge(steps._replace(after=after, timesteps=timesteps))
        unbroken -= {name for name, holds in invariants.items() if not holds.all()}
    assert not unbroken


@every_case
def test_the_trajectory_is_the_stored_one(case):
    steps, digest = recording(case).steps, hashlib.sha256()
    for leaf in jax.tree.leaves((steps.actions, steps.after.game, steps.timesteps.replace(obs=()))):
        if leaf.dtype != np.float32:
            digest.update(leaf.astype("<i8").tobytes())
    assert digest.hexdigest()[:16] == HASHES[case]


@pytest.mark.parametrize("case", [case for case in CASES if case != "snake-large"])
def test_a_batch_plays_as_one_env_does(case):
    checked_play.assert_same_one_by_one(arena(case), *recording(case), places(case))


@every_game
def test_an_action_out_of_range_is_the_nearest_valid_one(case):
    settings, steps = recording(case)
    last = arena(case).env.num_actions - 1
    actions = np.random.default_rng(0).choice([-(2**31), -1, last + 1, 2**31 - 1], (CHUNK, 1))
    start = at((steps.after, steps.timesteps), 0)

    def play(actions):
        actions = actions.repeat(arena(case).count, axis=1)
        (played,) = arena(case).play(np.random.RandomState(0), settings, start, actions)
        return played.after, played.timesteps

    assert_equal(play(actions), play(actions.clip(0, last)))


@every_game
def test_resets_and_other_params_need_no_second_trace(case):
    env, key = arena(case).env, jax.random.key(0)
    reset, step = checked_play.compiled(env)
    state, _ = jax.eval_shape(reset, key, env.default_params)
    varied = env.default_params.replace(**at(recording(case).settings, 0))
    after, _ = jax.eval_shape(step, key, state, np.int32(0), varied)
    for one, other in ((state, after), (env.default_params, varied)):
        assert jax.tree.map(jax.typeof, one) == jax.tree.map(jax.typeof, other)
    assert not any(leaf.weak_type for leaf in jax.tree.leaves(after))


@pytest.mark.parametrize(("case", "obs"), OTHER_OBSERVATIONS)
def test_every_observation_fits_its_spec_and_is_the_same_in_a_batch(case, obs):
    states = at(recording(case).steps.after.game, tuple(places(case).T))
    checked_play.assert_observed_well(arena(case).other_views[obs], states)


def test_stacked_frames_fit_their_spec_beside_what_is_no_image():
    env = arcade_jax.make("pacman", obs="grid", frame_stack=4)
    _, timestep = jax.eval_shape(env.reset, jax.random.key(0), env.default_params)
    chex.assert_trees_all_equal_shapes_and_dtypes(timestep.obs, env.observation_spec)


@pytest.mark.parametrize(
    ("case", "settings", "least"),
    [("snake", {}, 35), ("pong", {"noop_max": 30}, 20), ("platformer", {}, 20)],
)
def test_fifty_automatic_resets_give_many_starts(case, settings, least):
    env, steps = arena(case).env, recording(case).steps
    _, step = checked_play.compiled(env)
    over, params = at(steps.after, (0, 0)).replace(over=np.True_), env.default_params
    starts = [
        step(jax.random.key(seed), over, np.int32(0), params.replace(**settings))[0].game
        for seed in range(50)
    ]
    assert len({str(start) for start in jax.device_get(starts)}) >= least


def test_no_frame_of_an_episode_is_in_the_next_ones_stack():
    timesteps = recording("pong-pixels").steps.timesteps
    stacks = timesteps.obs[timesteps.first]
    assert len(stacks)
    assert (stacks == stacks[..., -1:]).all()
