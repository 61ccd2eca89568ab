"""SIGKILL at random moments, most of them inside a save."""

import random

import jax
import numpy as np
import orbax.checkpoint as ocp
import pytest
from mishaps import train_until_killed
from probes import SMALL, SMALL_MODEL, rows, train_small
from processes import Child

from arcade_jax.storage import checkpoints

SHORT = SMALL | dict(total_steps=128 * 10, eval_every=128 * 4, save_seconds=0)
DREAM = SHORT | SMALL_MODEL | dict(env="corridor", model_updates=10, noise=1.0, episodes=400)
CASES = {
    "ppo": ("pacman-ppo", SHORT | dict(devices=2, seeds=2)),
    "dqn": ("snake-dqn", SHORT | dict(warm_up_steps=0, batch_size=16, replay_capacity=512)),
    "fit": ("pacman-dream", DREAM | dict(until="model")),
    "dream": ("pacman-dream", DREAM),
}


def outcome(path):
    """The bytes of each stage's last state, its metrics, and the final scores."""
    stages = []
    for found in sorted(path.glob("**/checkpoints")):
        stored, reader = checkpoints.saved(found)[0] / "arrays", ocp.PyTreeCheckpointer()
        leaves = reader.metadata(stored).item_metadata.tree
        as_numpy = jax.tree.map(lambda _: ocp.RestoreArgs(restore_type=np.ndarray), leaves)
        arrays = jax.tree.leaves(reader.restore(stored, restore_args=as_numpy))
        metrics = [rows(seed) for seed in sorted(found.parent.glob("seed-*")) or [found.parent]]
        stages.append(([array.tobytes() for array in arrays], *metrics))
    return stages, [file.read_text() for file in sorted(path.rglob("evaluation.json"))]


@pytest.mark.parametrize(
    ("case", "kills"),
    [
        pytest.param("dqn", 2, marks=pytest.mark.slow),
        *(pytest.param(case, 13, marks=pytest.mark.stress) for case in CASES),
    ],
)
def test_a_killed_run_ends_like_an_unbroken_one(tmp_path, case, kills):
    preset, settings = CASES[case]
    if preset == "pacman-dream":
        teacher = train_small(tmp_path / "teacher", env="corridor", total_steps=128)
        settings = settings | {"teacher": teacher.run_dir}

    def attempt(name, *death):
        where = {"run_dir": tmp_path / name / "run"}  # apart, or one would reuse another's model
        return Child(train_until_killed, preset, settings | where, *death).result()

    changes, luck = attempt("unbroken"), random.Random(0)
    expected = outcome(tmp_path / "unbroken/run")
    assert all(expected[0][0]), "there are arrays and metrics to compare"
    while kills:
        name, finished = f"killed-{kills}", None
        while finished is None:
            moment = luck.randint(1, changes // 2) if kills else None
            finished = attempt(name, moment, luck.uniform(0, 0.02))
            kills -= finished is None
        assert isinstance(finished, int), finished
        assert outcome(tmp_path / name / "run") == expected
