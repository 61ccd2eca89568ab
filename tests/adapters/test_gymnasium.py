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
    ],
)
def test_a_bad_keyword_is_named(keywords, message):
    with pytest.raises(InputError, match=message):
        gymnasium.make_vec("Probe/cue-v0", **keywords)


def test_a_step_needs_a_reset_and_a_reset_takes_no_options():
    envs = gymnasium.make_vec("Probe/cue-v0", 2)
    with pytest.raises(gymnasium.error.ResetNeeded):
        envs.step([0, 0])
    with pytest.raises(InputError, match="reset_mask"):
        envs.reset(options={"reset_mask": np.ones(2, bool)})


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


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_stable_baselines_learns_from_a_dict():
    baselines = pytest.importorskip("stable_baselines3")
    env = gymnasium.make("Probe/nested-v0")
    model = baselines.PPO("MultiInputPolicy", env, n_steps=128, learning_rate=0.003, seed=0)
    model.learn(1024)
    assert np.mean([episode["r"] for episode in model.ep_info_buffer]) > 0.9
