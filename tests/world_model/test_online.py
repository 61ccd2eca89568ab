"""The corridor again, with no teacher."""

import pytest
from probes import SMALL, SMALL_MODEL
from wandb_records import history_of

import arcade_jax
from arcade_jax.storage.folder import SeedFolder

pytestmark = pytest.mark.slow

ONLINE = dict(
    env="corridor",
    real_envs=8,
    round_steps=16,
    round_model_updates=40,
    round_agent_updates=6,
    total_steps=128 * 12,
    random_steps=128 * 2,
    log_every=128,
    eval_every=128 * 12,
    replay_capacity=1024,  # so that the ring comes round
    wandb="offline",
)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    path = tmp_path_factory.mktemp("online")
    settings = SMALL | SMALL_MODEL | ONLINE
    return arcade_jax.train("pacman-dream-online", run_dir=path, quiet=True, **settings)


def test_it_goes_from_random_play_to_winning_and_counts_only_real_steps(run):
    rows = SeedFolder(run.run_dir).read_metrics()
    assert [row["env_steps"] for row in rows] == list(range(128, 128 * 13, 128))
    assert rows[0]["train/success"] < 0.5
    assert run.evaluations[0]["success_rate"] > 0.95


def test_the_agent_waits_out_the_random_steps_while_the_model_learns(run):
    rows = SeedFolder(run.run_dir).read_metrics()[:4]
    assert ["loss/policy" in row for row in rows] == [False, False, True, True]
    assert all("loss/obs" in row for row in rows)


def test_the_model_is_judged_on_fresh_play(run):
    last = SeedFolder(run.run_dir).read_metrics()[-1]
    assert last["eval/error_1/obs"] < 0.05
    assert last["eval/imagined_return"] == pytest.approx(last["eval/real_return"], abs=0.15)


def test_the_clip_of_the_dream_goes_to_wandb(run):
    last = history_of(run.run_dir)[-1]
    (sent,) = run.run_dir.glob(f"wandb/offline-run-*/files/{last['video/dream.path']}")
    assert sent.read_bytes() == (run.run_dir / "dream.gif").read_bytes()
