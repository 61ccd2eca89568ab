import pytest
from probes import SMALL
from wandb_records import history_of, records, values

import arcade_jax
from arcade_jax.run.folder import SeedFolder


def test_offline_runs_hold_each_seeds_config_and_metrics(tmp_path):
    result = arcade_jax.train(
        "pacman-ppo", run_dir=tmp_path, quiet=True, wandb="offline", seeds=2, **SMALL
    )
    for seed in (0, 1):
        written = list(records(tmp_path / f"seed-{seed}"))
        run = next(record.run for record in written if record.HasField("run"))
        config = values(run.config.update)
        assert (config["seed"], config["num_envs"], run.run_group) == (seed, 16, tmp_path.name)
        summary = values(item for record in written for item in record.summary.update)
        assert summary["final/score_mean"] == result.evaluations[seed]["score_mean"]
        history = history_of(tmp_path / f"seed-{seed}")
        expected = SeedFolder(tmp_path / f"seed-{seed}").read_metrics()
        assert [{n: row[n] for n in row if n[0] != "_"} for row in history] == expected


def test_online_without_a_key_fails_before_anything_is_written(tmp_path, monkeypatch):
    import wandb

    asked = []
    monkeypatch.setattr(wandb, "login", lambda **options: asked.append(options))
    with pytest.raises(arcade_jax.InputError, match="no API key"):
        arcade_jax.train("pacman-ppo", run_dir=tmp_path / "run", wandb="online", **SMALL)
    assert asked == [{"prompt": False, "verify": False}]
    assert not (tmp_path / "run").exists()
