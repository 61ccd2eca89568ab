import json

import pytest
from probes import SMALL
from wandb.proto.wandb_internal_pb2 import Record

import arcade_jax
from arcade_jax.run.folder import SeedFolder

BLOCK, HEADER = 32_768, 7


def records(path):
    """Reads an offline run, which is a LevelDB log: blocks of fragments of protocol buffers."""
    data, at, pending = path.read_bytes(), HEADER, b""
    while at + HEADER <= len(data):
        if BLOCK - at % BLOCK < HEADER:
            at += BLOCK - at % BLOCK
            continue
        size, kind = int.from_bytes(data[at + 4 : at + 6], "little"), data[at + 6]
        pending += data[at + HEADER : at + HEADER + size]
        at += HEADER + size
        if kind in (1, 4):  # whole, or the last fragment
            yield Record.FromString(pending)
            pending = b""


def test_offline_runs_hold_each_seeds_config_and_metrics(tmp_path):
    arcade_jax.train("pacman-ppo", run_dir=tmp_path, quiet=True, wandb="offline", seeds=2, **SMALL)
    for seed in (0, 1):
        (file,) = tmp_path.glob(f"seed-{seed}/wandb/offline-run-*/*.wandb")
        written = list(records(file))
        run = next(record.run for record in written if record.HasField("run"))
        config = {item.key: json.loads(item.value_json) for item in run.config.update}
        assert (config["seed"], config["num_envs"], run.run_group) == (seed, 16, tmp_path.name)
        history = [
            {
                item.key or item.nested_key[0]: json.loads(item.value_json)
                for item in record.history.item
            }
            for record in written
            if record.HasField("history")
        ]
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
