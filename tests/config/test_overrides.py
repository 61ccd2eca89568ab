import shlex

import numpy as np
import pytest

import arcade_jax
from arcade_jax import InputError
from arcade_jax.cli import settings
from arcade_jax.cli.main import main
from arcade_jax.config import files, overrides, owners, presets

PACMAN = presets.resolve("pacman-ppo", accelerator=False)
BUILT_IN_PARTS = [
    "ppo",
    "dqn",
    "pqn",
    "dream",
    "dream-online",
    "none",
    "schedule",
    "adaptive",
    "mixed",
    "levels",
    "mlp",
    "cnn",
]
BUILT_IN_PARTS += ["per_action", "centroids", "foveated"]
CLEAN = "total_steps: 1000000\nlearning_rate: 0.0003\nhidden: [8, 4]\nparams: {ghost_reward: 10}\n"


def from_file(tmp_path, content):
    (tmp_path / "c.yaml").write_bytes(content)
    with files.reading(tmp_path / "c.yaml", ()) as given:
        return overrides.override(PACMAN, given)


def test_a_setting_has_one_meaning_and_help_reads_it_rightly_without_jax():
    from_source = {setting.name: setting for setting in settings.built_in()}
    built_in = [s for s in settings.of_everyone() if s.group.split()[-1] in BUILT_IN_PARTS]
    assert [from_source[setting.name] for setting in built_in] == built_in
    assert from_source.keys() == {setting.name for setting in built_in} | owners.GENERAL
    for learner in ("ppo", "dqn", "pqn", "dream", "dream-online"):
        assert not owners.of_learner(learner).model_fields.keys() & overrides.reserved_names()


@pytest.mark.parametrize(
    ("preset", "given", "message"),
    [
        ("pacman-ppo", dict(double=True), "double has no effect with learner ppo; .* learner dqn"),
        ("snake-dqn", dict(clip=0.1), "clip has no effect with learner dqn"),
        ("snake-dqn", dict(epochs=2), "epochs has no effect with learner dqn"),
        ("pong-ppo", dict(horizon=3), "horizon has no effect with learner ppo"),
        ("pong-dream", dict(real_envs=2), "real_envs has no effect with learner dream"),
        ("pong-dream", dict(dataset="a", teacher="b"), "teacher has no effect when a dataset"),
        ("pong-ppo", dict(channels=(8, 8, 8)), "channels has no effect with network mlp; .* cnn"),
        ("pong-ppo", dict(stage_streak=3), "stage_streak has no effect with curriculum mixed"),
        ("pong-ppo", dict(extra_share=0.1), "extra_share has no effect with curriculum mixed"),
        ("pong-ppo", dict(curiosity_layers=4), "no effect while curiosity_weight is 0"),
    ],
)
def test_a_setting_that_nothing_reads_is_refused_by_name(preset, given, message):
    with pytest.raises(InputError, match=message):
        presets.choose(preset, given, accelerator=False, sizes=None)


def test_a_presets_own_settings_drop_away_with_their_learner_or_network():
    config = presets.choose(
        "pong-ppo-pixels", dict(learner="dqn", network="cnn"), accelerator=False, sizes=None
    )
    assert not {"gae_lambda", "epochs", "crop", "strips"} & config.settings().keys()
    assert (config.learning.gamma, config.model.hidden, config.learning.n_step) == (
        0.99,
        (96,) * 3,
        1,
    )


@pytest.mark.parametrize("name", presets.PRESETS)
def test_a_written_config_reads_back_over_any_preset(name, tmp_path):
    config = presets.resolve(name, accelerator=True)
    assert from_file(tmp_path, files.to_yaml(config).encode()) == config


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "  \r\n\r\n").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace(": 10}", ": 010}").encode(),
        CLEAN.replace("\n", "\t# a note\n").encode(),
        ("---\nq:\n" + CLEAN.rstrip()).encode(),
        ("# mine\n" + CLEAN.replace("1000000", "1e6").replace("0.0003", "3e-4")).encode(),
        CLEAN.replace("1000000", "1_000_000").replace(": 10}", ": 1e1}").encode(),
        CLEAN.replace("learning_rate", "ppo:\n  learning_rate").encode(),
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    clean = from_file(tmp_path, CLEAN.encode())
    assert from_file(tmp_path, content) == clean
    assert (clean.run.total_steps, clean.learning.learning_rate) == (10**6, 3e-4)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"learning_rte: 1", "'learning_rte'; did you mean 'learning_rate'"),
        (b"num_envs: 2.5", "num_envs: .*2.5"),
        (b"gamma: 2", "gamma: .*less than or equal to 1"),
        (b"learning_rate: .nan", "learning_rate: "),
        (b"minibatches: 7", r"minibatches \(7\) must divide num_envs"),
        (b"curriculum: schedule\nstages: [0, 1]", "stage_starts"),
        (b"preset: pong-ppo\nseed: 1", "these settings are for pong-ppo"),
        (b"{preset: ../away, env: pong, params: {}}", "preset: "),
        (b"seed: 1\nseed: 2", "gives seed twice"),
        (b"seed: 1\nrun: {seed: 2}", "seed is given twice"),
        (b"seed: 2027-13-45", "seed: "),
        (b"hidden: 1e9", "hidden: .*65536"),
        (b"params: 3", "params must map"),
        (b"- a list", "must hold settings"),
        (b"seed: [1", "not valid YAML"),
        (b"seed: &a [*a]", "line 1, column 7: not valid YAML"),
        (b"seed: 1\nwandb: off", r"c.yaml, line 2: wandb: .*'disabled'.*not 'off'"),
        (b"run:\n  seed: 1\n  seeds: yes", r"c.yaml, line 3: seeds: .*not 'yes'"),
        (b"run:\n\tseed: 1", "c.yaml, line 2: it is indented with a tab"),
        (b"seed: 1\n# caf\xe9 au lait", "c.yaml, line 2: this is not UTF-8"),
        (b"difficulty: 1\nparams: {difficulty: 2}", "difficulty is given twice"),
        (b"obs: grid\noptions: {obs: pixels}", "obs is given twice"),
        (b"seed: !!python/object/apply:os.getpid []", "not valid YAML"),
    ],
)
def test_a_bad_file_is_named_in_one_line(tmp_path, content, message):
    with pytest.raises(InputError, match=message) as caught:
        from_file(tmp_path, content)
    assert "\n" not in str(caught.value)


def test_a_fixed_difficulty_turns_its_curriculum_off_unless_both_are_given():
    staged = presets.resolve("pacman-ppo-reference", accelerator=False)
    assert overrides.override(staged, {"difficulty": 1}).staging.curriculum == "none"
    both = {"difficulty": 1, "curriculum": "schedule"}
    assert overrides.override(staged, both).staging == staged.staging


def test_a_curriculum_stays_if_it_is_the_users_or_its_difficulty_is_unchanged():
    staged = presets.resolve("pong-ppo-curriculum", accelerator=False)
    assert overrides.override(staged, {"difficulty": "3"}) == staged
    for file in ({"curriculum": "adaptive", "stages": [0, 1]}, staged.model_dump()):
        config = overrides.override(PACMAN, file, {"difficulty": 2})
        assert config.staging.curriculum == "adaptive"
    off = overrides.override(staged, {"difficulty": 2})
    assert presets.title(off) == "pong-ppo-curriculum curriculum=none"


def test_a_run_on_another_game_is_not_called_by_its_presets_name():
    config = overrides.override(PACMAN, {"env": "gymnax", "options": {"name": "CartPole-v1"}})
    assert presets.title(config) == "gymnax name=CartPole-v1 with the settings of pacman-ppo"


@pytest.mark.parametrize(
    ("layers", "expected"),
    [
        ([{"entropy_weight": "0"}], (0, 0)),
        ([{"entropy_weight": 0.002}], (0.002, 0.002)),
        ([{"entropy_weight": 0.1}], (0.1, 0.005)),
        ([PACMAN.model_dump(), {"entropy_weight": 0}], (0, 0)),
        ([{"final_entropy_weight": 0.1}, {"entropy_weight": 0}], (0, 0.1)),
    ],
)
def test_the_entropy_bonus_rises_only_if_that_is_asked_for(layers, expected):
    ppo = overrides.override(PACMAN, *layers).learning
    assert (ppo.entropy_weight, ppo.final_entropy_weight) == expected


def test_numpys_values_and_a_flags_words_are_read_as_pythons():
    plain = dict(options={"size": 5, "wrap": False}, hidden=(8, 4), gamma=0.5, greedy=False)
    numpy = {name: np.asarray(value) for name, value in plain.items()}
    numpy["options"] = {"size": np.int64(5), "wrap": np.False_}
    config = overrides.override(PACMAN, numpy)
    assert repr(config) == repr(overrides.override(PACMAN, plain))
    assert config.game.options["wrap"] is False
    assert arcade_jax.make("snake", size=np.int64(5)) == arcade_jax.make("snake", size=5)
    assert overrides.override(PACMAN, {"options": {"obs": "grid"}}).game.obs == "grid"


@pytest.mark.parametrize("name", presets.PRESETS)
def test_a_short_run_makes_the_same_updates_on_any_device(name):
    def updates(**where):
        config = presets.choose(name, {"total_steps": 10**6}, **where)
        return config.run.total_steps // config.learning.steps_per_update

    on_cpu = updates(accelerator=False, sizes=None)
    assert updates(accelerator=True, sizes=None) == on_cpu
    large = presets.resolve(name, accelerator=True)
    assert presets.choose(name, accelerator=True, sizes=None) == large
    assert presets.choose(name, accelerator=False, sizes="accelerator") == large


@pytest.mark.parametrize("accelerator", [False, True])
@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("pong-ppo", dict(total_steps=1000, stop_at_score=-1e-5)),
        ("pong-ppo", dict(difficulty=2, curriculum="mixed")),
        ("pacman-ppo", dict(entropy_weight=0, final_entropy_weight=0.005)),
        ("pacman-ppo", dict(env="snake", params={"death_reward": -100}, network="per_action")),
        ("pacman-ppo-reference", dict(frame_stack=None, head_hidden=())),
        ("platformer-ppo", dict(levels=("1-1", "2-1"), options={"actions": 5})),
    ],
)
def test_a_recorded_command_gives_its_config_again(monkeypatch, name, changes, accelerator):
    config, given = overrides.override(presets.resolve(name, accelerator=accelerator), changes), {}
    monkeypatch.setattr(arcade_jax, "train", lambda _, **flags: given.update(flags), raising=False)
    assert main(shlex.split(presets.command(config, accelerator=accelerator))[1:]) == 0
    del given["run_dir"], given["config"], given["resume"]
    sizes = given.pop("sizes")
    assert presets.choose(name, given, accelerator=accelerator, sizes=sizes) == config


def test_params_add_to_the_presets_but_do_not_follow_to_another_game():
    changed = overrides.override(PACMAN, {"difficulty": 1})
    assert changed.game.params == PACMAN.game.params | {"difficulty": 1}
    other = overrides.override(PACMAN, {"env": "pong"})
    assert other.game.params == {}


def test_a_short_file_that_names_its_preset_keeps_the_presets_settings(tmp_path):
    assert from_file(tmp_path, b"preset: pacman-ppo") == PACMAN
