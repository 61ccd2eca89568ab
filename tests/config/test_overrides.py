import pytest

from arcade_jax import InputError
from arcade_jax.config import files, overrides, presets

PACMAN = presets.resolve("pacman-ppo", accelerator=False)
CLEAN = "total_steps: 1000000\nlearning_rate: 0.0003\nhidden: [8, 4]\nparams: {ghost_reward: 10}\n"


def from_file(tmp_path, content):
    (tmp_path / "c.yaml").write_bytes(content)
    return overrides.override(PACMAN, files.read_settings(tmp_path / "c.yaml"))


def test_setting_names_are_unique_across_sections():
    names = [name for section in overrides.SECTIONS.values() for name in section.model_fields]
    assert len(names) == len(set(names))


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


def test_params_add_to_the_presets_but_do_not_follow_to_another_game():
    changed = overrides.override(PACMAN, {"difficulty": 1})
    assert changed.game.params == PACMAN.game.params | {"difficulty": 1}
    other = overrides.override(PACMAN, {"env": "pong"})
    assert (other.game.params, other.model.network) == ({}, "mlp")


def test_a_short_file_that_names_its_preset_keeps_the_presets_settings(tmp_path):
    assert from_file(tmp_path, b"preset: pacman-ppo") == PACMAN
