import copy
import dataclasses
import pickle

import gymnasium
import jax
import numpy as np
import probes
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import vector

import arcade_jax
import arcade_jax.gym
from arcade_jax import InputError, Spec

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@dataclasses.dataclass(frozen=True)
class Nested(probes.Cue):
    """A tree of observations that holds an image too small for a CNN."""

    @property
    def observation_spec(self):
        return {"seen": (Spec((6, 6, 1), np.uint8, 0, 255), Spec((3,), np.float32, 0, 1))}

    def observe(self, state):
        return {"seen": (probes.Cue("image").observe(state), probes.Cue().observe(state))}


arcade_jax.register("nested", Nested)
for name in ("cue", "corridor", "nested"):
    arcade_jax.gym.register(f"Probe/{name}-v0", name)


@pytest.mark.parametrize("game", ["Pacman", "Pong", "Snake", "Platformer"])
def test_each_game_passes_gymnasiums_checker_without_a_warning(game):
    options = {"levels": "1-1"} if game == "Platformer" else {}
    check_env(gymnasium.make(f"arcade_jax.gym:ArcadeJax/{game}-v0", **options).unwrapped)


def test_keywords_reach_the_options_and_the_params():
    env = gymnasium.make("Probe/cue-v0", obs="image", length=2, prize=7.0)
    obs, _ = env.reset(seed=0)
    assert (obs.shape, obs.dtype) == ((6, 6, 1), np.uint8)
    cue = int(obs[4, 2, 0] == 255)
    assert env.step(cue)[1:4] == (0, False, False)
    assert env.step(0)[1:] == (
        7,
        True,
        False,
        {"difficulty": 0, "progress": 0, "score": 1, "success": True},
    )


def test_a_time_limit_truncates():
    env = gymnasium.make("Probe/cue-v0", length=5, limit=1)
    env.reset(seed=0)
    assert env.step(0)[2:4] == (False, True)


def test_a_tree_becomes_a_flat_dict_of_fractions():
    env = gymnasium.make("Probe/nested-v0")
    obs, _ = env.reset(seed=0)
    assert obs in env.observation_space
    assert list(obs) == ["seen/0", "seen/1"]
    assert (obs["seen/0"].dtype, obs["seen/0"].max()) == (np.float32, 1)
    assert gymnasium.make("Probe/nested-v0", scale=False).reset()[0]["seen/0"].max() == 255


@pytest.mark.parametrize("action", [-1, 2, 2**32, 0.5, True, [0], "0"])
def test_a_bad_action_is_an_error(action):
    env, envs = gymnasium.make("Probe/cue-v0"), gymnasium.make_vec("Probe/cue-v0", 2)
    env.reset()
    envs.reset()
    with pytest.raises(InputError, match="action"):
        env.step(action)
    with pytest.raises(InputError, match="action"):
        envs.step([action, action])


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"lenght": 2}, "did you mean 'length'"),
        ({"difficulty": 9}, "difficulty must be"),
        ({"num_envs": 0}, "num_envs must be"),
        ({"render_mode": "ansi"}, "unknown render_mode"),
        ({"render_mode": "rgb_array"}, "no picture"),
        ({"frames_per_move": 4}, "is for unmasked Pac-Man"),
        ({"max_episode_steps": 0}, "max_episode_steps must be"),
        ({"autoreset_mode": "Samestep"}, "did you mean 'SameStep'"),
        ({"flatten": True, "scale": False}, "cannot go with scale"),
    ],
)
def test_a_bad_keyword_is_named(keywords, message):
    with pytest.raises(InputError, match=message):
        gymnasium.make_vec("Probe/cue-v0", **keywords)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [({"frameskip": 1}, "unexpected keyword argument 'frameskip'"), ({"screen": True}, "picture")],
)
def test_a_keyword_that_trainers_only_offer_is_refused_as_they_expect(keywords, message):
    with pytest.raises(TypeError, match=message):
        gymnasium.make("Probe/cue-v0", **keywords)


def test_a_step_or_a_partial_reset_needs_a_reset():
    envs = gymnasium.make_vec("Probe/cue-v0", 2)
    with pytest.raises(gymnasium.error.ResetNeeded):
        envs.step([0, 0])
    with pytest.raises(gymnasium.error.ResetNeeded):
        envs.reset(options={"reset_mask": np.array([True, False])})


@pytest.mark.parametrize("keywords", [{"length": 1}, {"length": 5, "limit": 1}])
def test_one_env_stays_ended_until_it_is_reset(keywords):
    env = gymnasium.make("Probe/cue-v0", step_reward=3.0, **keywords)
    env.reset(seed=0)
    obs, reward, *rest = env.step(0)
    expected = copy.deepcopy((obs, 0, *rest))
    assert reward >= 3
    for _ in range(3):
        obs[...] = 9
        obs, *rest = env.step(1)
        np.testing.assert_equal((obs, *rest), expected)
    env.reset()
    assert env.step(0)[1] >= 3


def test_options_and_attributes_set_params_from_then_on():
    env = gymnasium.make("Probe/cue-v0", difficulty=1)
    assert env.get_wrapper_attr("difficulty") == 1
    env.set_wrapper_attr("difficulty", 2)
    assert env.reset()[1]["difficulty"] == 2
    assert env.reset(options={"difficulty": 3})[1]["difficulty"] == 3
    assert env.reset()[1]["difficulty"] == env.unwrapped.difficulty == 3
    env.unwrapped.step_reward = 5
    assert env.step(0)[1] >= 5
    assert copy.deepcopy(env).reset()[1]["difficulty"] == 3
    with pytest.raises(InputError, match="obs is fixed"):
        env.set_wrapper_attr("obs", "image")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dificulty": 1}, "did you mean 'difficulty'"),
        ({"length": 0}, "length must be"),
        ({"length": [1, 2, 3]}, "one for each of 2"),
        ({"frame_stack": 2}, "frame_stack is fixed"),
        ({"reset_mask": [1, 0]}, "reset_mask must be"),
    ],
)
def test_a_bad_option_is_named_and_changes_nothing(options, message):
    envs = gymnasium.make_vec("Probe/cue-v0", 2)
    with pytest.raises(InputError, match=message):
        envs.reset(options={"difficulty": 2} | options)
    assert envs.get_attr("difficulty") == (0, 0)


def test_each_env_of_a_batch_can_have_its_own_params():
    envs = gymnasium.make_vec("Probe/cue-v0", 2)
    envs.set_attr("difficulty", [1, 2])
    assert envs.reset()[1]["difficulty"].tolist() == [1, 2]
    envs.reset(options={"difficulty": 3, "reset_mask": np.array([False, True])})
    assert envs.get_attr("difficulty") == (1, 3)
    assert envs.step([0, 0])[4]["difficulty"].tolist() == [1, 3]
    assert envs.call("get_action_meanings") == (["ZERO", "ONE"],) * 2


@pytest.mark.parametrize("mode", gymnasium.vector.AutoresetMode)
def test_the_batch_plays_as_gymnasiums_own_vector_env_does(mode):
    keywords = dict(num_envs=3, obs="image", frame_stack=2, max_episode_steps=4)
    pair = (
        gymnasium.make_vec("Probe/corridor-v0", autoreset_mode=mode.value, **keywords),
        gymnasium.make_vec(
            "Probe/corridor-v0",
            vectorization_mode="sync",
            vector_kwargs={"autoreset_mode": mode},
            **keywords,
        ),
    )

    def play(envs):
        played = [envs.reset(seed=0)]
        for step, actions in enumerate(np.random.default_rng(0).random((40, 3)) < 0.7):
            *results, info = envs.step(actions.astype(int))
            played.append((results, info | {"final_obs": list(info.get("final_obs", ()))}))
            ended = results[2] | results[3]
            if step == 20 or (ended.any() and mode.value == "Disabled"):
                played.append(envs.reset(options={"reset_mask": ended | [True, False, False]}))
        assert envs.autoreset_mode is envs.metadata["autoreset_mode"] is mode
        return played

    np.testing.assert_equal(*map(play, pair))


def test_a_partial_reset_shows_the_other_envs_dict_as_it_was():
    envs = gymnasium.make_vec("Probe/nested-v0", 2, length=3)
    envs.reset(seed=0)
    envs.step([0, 0])
    before = envs.step([0, 0])[0]["seen/1"]
    after = envs.reset(options={"reset_mask": np.array([True, False])})[0]["seen/1"]
    assert after[1].tolist() == before[1].tolist()
    assert after[:, 1].tolist() == [0, 1]


def test_with_no_auto_reset_an_ended_env_cannot_be_stepped():
    envs = gymnasium.make_vec("Probe/cue-v0", 2, autoreset_mode="Disabled")
    envs.reset()
    envs.step([0, 0])
    with pytest.raises(gymnasium.error.ResetNeeded):
        envs.step([0, 0])


def test_an_env_follows_its_own_seed_in_a_list_whatever_the_others_do():
    envs = gymnasium.make_vec("Probe/cue-v0", 2)
    first, second = cues(envs, [3, 4])
    assert cues(envs, [4, 3]) == [second, first] != [first, second]
    assert cues(envs, [None, 3])[1] == first
    later = [(cues(envs, [3, 4]), cues(envs, None)) for _ in range(2)]
    assert later[0] == later[1]
    env = gymnasium.make("Probe/cue-v0")
    alone = [env.reset(seed=seed)[0][0] for seed in range(20)]
    options = {"reset_mask": np.array([True, False])}
    assert [envs.reset(seed=[seed, 0], options=options)[0][0, 0] for seed in range(20)] == alone
    with pytest.raises(InputError, match="seed must be"):
        envs.reset(seed=[1, 2, 3])


def test_flatten_joins_the_scaled_arrays():
    env = gymnasium.make("Probe/nested-v0", flatten=True)
    obs, parts = env.reset(seed=0)[0], gymnasium.make("Probe/nested-v0").reset(seed=0)[0]
    assert obs in env.observation_space
    assert obs.tolist() == [*parts["seen/0"].ravel(), *parts["seen/1"]]


@pytest.mark.parametrize("game", ["Pacman", "Pong", "Snake", "Platformer"])
def test_each_game_has_an_id_for_a_vector_and_one_for_an_image(game):
    options = {"levels": "1-1"} if game == "Platformer" else {}
    flat, pixels = (
        gymnasium.make(f"ArcadeJax/{game}{kind}-v0", **options).observation_space
        for kind in ("Flat", "Pixels")
    )
    assert (len(flat.shape), flat.dtype) == (1, np.float32)
    assert (len(pixels.shape), pixels.dtype) == (3, np.uint8)


@pytest.mark.slow
def test_atari_preprocessing_of_pongs_screen_gives_its_pixels():
    screen = gymnasium.make("ArcadeJax/PongNoFrameskip-v0")
    assert screen.unwrapped.get_action_meanings()[:2] == ["NOOP", "FIRE"]
    assert screen.reset()[0].shape == (210, 160, 3)
    wrapped = gymnasium.wrappers.AtariPreprocessing(screen, noop_max=0, grayscale_newaxis=True)
    pixels = gymnasium.make("ArcadeJax/PongPixels-v0", frame_stack=1, sticky=0)
    wrapped.reset(seed=0)
    pixels.reset(seed=0)
    for action in np.random.default_rng(0).integers(6, size=60):
        np.testing.assert_equal(wrapped.step(action), pixels.step(action))


def test_a_move_takes_several_frames_and_the_no_op_keeps_going():
    framed = gymnasium.make("ArcadeJax/Snake-v0", frames_per_move=4)
    plain = gymnasium.make("ArcadeJax/Snake-v0")
    framed.reset(seed=0)
    obs, _ = plain.reset(seed=0)
    names = framed.unwrapped.get_action_meanings()
    for name, direction in [("NOOP", 1), ("UP", 2), ("NOOP", 2), ("LEFT", 0), ("NOOP", 0)]:
        frames = [framed.step(names.index(name))[:2] for _ in range(4)]
        np.testing.assert_equal(frames[:3], [(obs, 0)] * 3)
        obs, reward, *_ = plain.step(direction)
        np.testing.assert_equal(frames[3], (obs, reward))


def test_the_emulator_counts_lives():
    env = gymnasium.make("ArcadeJax/Pacman-v0")
    env.reset(seed=0)
    lives = [env.unwrapped.ale.lives()]
    while not any(env.step(0)[2:4]):
        lives.append(env.unwrapped.ale.lives())
    assert list(dict.fromkeys(lives)) == [3, 2, 1]


def test_human_rendering_shows_the_picture(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    with pytest.warns(UserWarning, match="HumanRendering"):
        env = gymnasium.make("Probe/corridor-v0", render_mode="human")
    with env:
        env.reset()
        assert [env.window.get_at((x, 0))[0] for x in (0, 2)] == [0, 255]


def test_the_vector_env_resets_on_the_next_step_and_its_wrappers_agree():
    envs = gymnasium.make_vec("Probe/corridor-v0", 2, render_mode="rgb_array")
    assert envs.metadata["autoreset_mode"] is gymnasium.vector.AutoresetMode.NEXT_STEP
    envs = vector.DictInfoToList(vector.RecordEpisodeStatistics(envs))
    envs.reset(seed=0)
    obs, rewards, terminated, _, infos = zip(*(envs.step([0, 1]) for _ in range(5)), strict=True)
    assert np.array(obs).T.tolist() == [[0, 1, 0, 1, 0], [2, 3, 4, 5, 1]]
    assert np.array(terminated).T.tolist() == [[1, 0, 1, 0, 1], [0, 0, 0, 1, 0]]
    assert np.sum(rewards, axis=0).tolist() == [0, 1]
    assert [infos[3][1]["episode"][name] for name in "rl"] == [1, 4]
    assert [info["success"] for info in infos[3]] == [False, True]
    assert [picture[0, :, 0].argmax() for picture in envs.render()] == [0, 2]


def cues(envs, seed):
    first = envs.reset(seed=seed)[0]
    later = [envs.step(np.zeros(envs.num_envs, int))[0] for _ in range(60)]
    return np.array([first, *later])[::2, :, 0].T.tolist()


def test_a_seed_decides_every_episode_and_no_two_envs_are_alike():
    envs = gymnasium.make_vec("Probe/cue-v0", 2)
    played = cues(envs, 0)
    assert played == cues(envs, 0)
    others = [*played, *cues(envs, None), *cues(envs, 1)]
    assert len(set(map(tuple, others))) == 6
    assert all(5 < sum(row) < 26 for row in others)


def test_results_are_writable_and_no_later_step_changes_them_or_their_views():
    envs = gymnasium.make_vec("Probe/cue-v0", 2, obs="image", frame_stack=2)
    envs.reset(seed=0)
    kept, copies = [], []
    for _ in range(30):
        obs, *rest = envs.step([0, 1])
        assert obs in envs.observation_space
        assert all(leaf.flags.writeable for leaf in jax.tree.leaves((obs, rest)))
        kept.append((obs[1:, ::3][:, :, 1:], obs[:, 1], rest))
        copies.append(copy.deepcopy(kept[-1]))
        envs.step([0, 1])[0][...] = 7
    np.testing.assert_equal(kept, copies)


def test_memory_that_was_let_go_is_used_again():
    envs = gymnasium.make_vec("Probe/cue-v0", 2, obs="image", frame_stack=2)
    envs.reset(seed=0)
    addresses, others = set(), []
    for _ in range(10):
        addresses.add(envs.step([0, 1])[0].ctypes.data)
        others.append(jax.numpy.zeros((2, 6, 6, 2), np.uint8))  # would take memory that was freed
    assert len(addresses) == 1


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_plays_on_as_the_original_does(clone):
    envs = gymnasium.make_vec("Probe/cue-v0", 2)
    envs.reset(seed=0)
    played = [[env.step([0, 1]) for _ in range(20)] for env in (envs, clone(envs))]
    np.testing.assert_equal(*played)


def test_the_batch_works_under_strict_and_64_bit_settings():
    with (
        jax.enable_x64(),
        jax.default_prng_impl("rbg"),
        jax.numpy_rank_promotion("raise"),
        jax.numpy_dtype_promotion("strict"),
    ):
        envs = gymnasium.make_vec(
            "Probe/corridor-v0", 2, flatten=True, max_episode_steps=2, autoreset_mode="SameStep"
        )
        envs.reset(seed=0)
        envs.step([1, 1])
        obs, _, terminated, truncated, info = envs.step([0, 1])
    assert obs in envs.observation_space
    assert (truncated.tolist(), terminated.tolist()) == ([True, True], [False, False])
    np.testing.assert_allclose([*obs, *info["final_obs"]], [[0.2], [0.2], [0.2], [0.6]], 1e-6)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_stable_baselines_learns_from_a_dict():
    baselines = pytest.importorskip("stable_baselines3")
    env = gymnasium.make("Probe/nested-v0")
    model = baselines.PPO("MultiInputPolicy", env, n_steps=128, learning_rate=0.003, seed=0)
    model.learn(1024)
    assert np.mean([episode["r"] for episode in model.ep_info_buffer]) > 0.9
