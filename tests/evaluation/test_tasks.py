import dataclasses
import json
import re

import probes
import pytest

import arcade_jax
from arcade_jax.config import overrides, presets
from arcade_jax.evaluation.methods import method_names
from arcade_jax.evaluation.tasks import require_one_task
from arcade_jax.storage.folder import RunFolder
from arcade_jax.training.choosing import self_contained


@dataclasses.dataclass(frozen=True)
class Paid(probes.Cue):
    """Its score is its return."""

    def reset(self, key, params):
        return super().reset(key, params) | {"paid": 0.0 * params.length}

    def step(self, key, state, action, params):
        state, reward = super().step(key, state, action, params)
        return state | {"paid": state["paid"] + reward}, reward

    def status(self, state):
        return dataclasses.replace(super().status(state), score=state["paid"])


arcade_jax.register("paid", Paid)


def config(preset, **settings):
    return self_contained(overrides.override(presets.resolve(preset, accelerator=False), settings))


def refusal(a, b):
    try:
        require_one_task({"a": a, "b": b})
    except arcade_jax.InputError as error:
        return str(error)
    return ""


def test_the_study_is_of_one_task_and_plain_pong_of_another():
    direct = config("pong-ppo-direct")
    assert not refusal(direct, config("pong-ppo-curriculum"))
    assert not refusal(direct, config("pong-ppo-curriculum-pixels", options={"size": 42}))
    assert refusal(config("pong-ppo"), direct).endswith("but difficulty is 0 in a and 3 in b")


@pytest.mark.parametrize(
    ("preset", "change", "words"),
    [
        ("snake-ppo", {"env": "pong"}, "env is snake in a and pong in b"),
        ("snake-ppo", {"options": {"size": 5}}, "size is 10 in a and 5 in b"),
        ("snake-dqn", {"params": {"patience": 9, "food_reward": 2}}, "but patience is 4 in a and"),
        ("pong-ppo", {"sticky": 0.1}, "sticky is 0.25 in a and 0.1 in b"),
        ("pong-ppo", {"options": {"frame_skip": 2}}, "frame_skip is 4 in a and 2 in b"),
        ("platformer-pqn", {"levels": "1-2"}, r"levels is 1-1 \(.*\) in a and 1-2 \(.*\) in b"),
    ],
)
def test_another_task_is_refused_by_name(preset, change, words):
    assert re.search(words, refusal(config(preset), config(preset, **change)))


def test_gymnax_envs_are_told_apart():
    a, b = (
        config("snake-dqn", env="gymnax", options={"name": name})
        for name in ("CartPole-v1", "Acrobot-v1")
    )
    assert refusal(a, b).endswith("but name is CartPole-v1 in a and Acrobot-v1 in b")


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("snake-ppo", "snake-dqn-reference"),
        pytest.param("pacman-ppo-masked", "pacman-ppo-reference", marks=pytest.mark.slow),
        ("pacman-ppo", "pacman-dream"),
        ("pong-ppo", "pong-pqn"),
    ],
)
def test_observations_controls_rewards_and_learners_share_a_task(a, b):
    assert not refusal(config(a), config(b))


@pytest.mark.parametrize(("env", "same"), [("cue", True), ("paid", False)])
def test_a_reward_is_part_of_the_task_only_if_the_score_depends_on_it(env, same):
    a, b = (config("snake-dqn", env=env, params={"prize": prize}) for prize in (1, 2))
    assert bool(refusal(a, b)) != same


def test_levels_are_compared_by_what_they_hold(tmp_path):
    def with_file(text):
        (tmp_path / "mine.txt").write_text(text)
        return config("platformer-pqn", levels=tmp_path / "mine.txt")

    flat, holed = (f"{'-' * 30}\n{'-' * 30}\n{'X' * 10}{gap}{'X' * 19}\n" for gap in "X-")
    assert not refusal(with_file(flat), with_file(flat))
    assert "levels is mine.txt" in refusal(with_file(flat), with_file(holed))
    a, b = (config("platformer-pqn", levels=order) for order in (["1-1", "1-2"], ["1-2", "1-1"]))
    assert not refusal(a, b)


@pytest.fixture
def names(tmp_path):
    def name(*configs, changes=()):
        """The last run has the `changes`."""
        folders = [RunFolder(tmp_path / str(n), each) for n, each in enumerate(configs)]
        for folder in folders:
            folder.path.mkdir(exist_ok=True)
            about = {"changes": changes} if folder is folders[-1] else {}
            (folder.path / "run.json").write_text(json.dumps(about))
        return method_names(folders)

    return name


def test_a_default_that_is_spelt_out_makes_no_other_method(names):
    spelt = config("pong-ppo", seed=1, sticky=0.25, frame_stack=1, options={"frame_skip": 4})
    assert names(config("pong-ppo"), spelt) == ["pong-ppo", "pong-ppo"]


def test_a_preset_that_was_changed_says_so(names):
    direct = config("pong-ppo-direct", total_steps=1000)
    staged = config("pong-ppo-curriculum", total_steps=1000)
    assert names(direct, staged) == ["pong-ppo-direct", "pong-ppo-curriculum"]
    unstaged = overrides.override(staged, {"curriculum": "none"})
    assert names(direct, unstaged)[1] == "pong-ppo-curriculum curriculum=none"
    assert names(unstaged) == ["pong-ppo-curriculum curriculum=none"]
    assert names(config("pong-ppo", env="snake")) == ["pong-ppo env=snake"]


def test_action_modes_that_differ_are_named(names):
    assert names(config("pong-ppo"), config("pong-ppo-reference")) == [
        "pong-ppo greedy=True",
        "pong-ppo-reference greedy=False",
    ]


def change(steps, name, old, new):
    return {"env_steps": steps, "from": {name: old}, "to": {name: new}}


def test_a_change_of_learning_in_mid_run_makes_another_method(names):
    slow = config("pong-ppo", learning_rate=1e-5)
    changes = [change(4096, "learning_rate", 0.004, 1e-5)]
    history = "learning_rate=0.004, then 1e-05 from step 4,096"
    assert names(slow, slow, changes=changes) == ["learning_rate=1e-05", history]
    assert names(slow, changes=changes) == [f"pong-ppo {history}"]


@pytest.mark.parametrize(
    "changes",
    [
        [change(0, "clip", 0.1, 0.2)],
        [change(4096, "clip", 0.2, 0.1), change(4096, "clip", 0.1, 0.2)],
        [change(4096, "save_seconds", 5, 120), change(8192, "log_every", 100, 500_000)],
    ],
)
def test_a_change_that_touched_no_learning_makes_none(names, changes):
    assert names(config("pong-ppo"), config("pong-ppo"), changes=changes) == ["pong-ppo"] * 2
