"""Any number of devices and processes gives the same run."""

import json
import math
import re
import socket

import chex
import jax
import numpy as np
import pytest
from mishaps import command_on_loopback
from probes import SMALL_MODEL, rows, small_learner, train_small
from processes import Child

import arcade_jax
from arcade_jax import InputError
from arcade_jax.config import files
from arcade_jax.hardware import cluster, devices
from arcade_jax.rl import shards
from arcade_jax.rl.metrics import moments
from arcade_jax.storage import checkpoints
from arcade_jax.storage.folder import checksum
from arcade_jax.training.program import Program, _bytes_needed
from arcade_jax.world_model import NextFrame, likelihoods

ADAPTIVE = dict(curriculum="adaptive", stages=(0, 1), stage_check_steps=1, stage_streak=1)
ONLINE = SMALL_MODEL | dict(learner="dream-online", env="corridor", real_envs=2, round_steps=16)
LEARNERS = {
    "ppo": ADAPTIVE | dict(curiosity_weight=0.1, curiosity_layers=4, minibatches=4, epochs=2),
    "gru": dict(recurrent=4, previous_actions=2, curriculum="mixed", stages=(0, 1, 2)),
    "dqn": dict(learner="dqn", batch_size=24, n_step=2, warm_up_steps=0, replay_capacity=256),
    "pqn": dict(learner="pqn", reward_scaling="standardize", params={"length": 3}),
    "dream": pytest.param(  # its update is the model's fit and then the dream's PPO
        ONLINE | dict(round_model_updates=3, round_agent_updates=1, death_weight=2),
        marks=pytest.mark.slow,
    ),
}


def as_numbers(leaf):
    is_key = jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)
    return np.asarray(jax.random.key_data(leaf) if is_key else leaf, np.float64)


@pytest.mark.parametrize("settings", LEARNERS.values(), ids=LEARNERS)
def test_four_devices_give_the_update_of_one_and_exchange_only_sums(monkeypatch, settings):
    # A new model spreads its reward over all bins, and the usual ±1,000 would magnify rounding.
    monkeypatch.setattr(NextFrame, "_rewards", likelihoods.TwoHot(63, 1, mixes_symlogs=False))
    learner, inputs = small_learner(**settings | {"learning_rate": 1e-3})
    results = []
    for count in (1, 4):
        program = Program(learner, inputs, [0], devices.mesh(learner, count), 1000)
        states, sums = program.advance(program.start().result(), [{}], [2])
        means = {name: total / max(weight, 1e-9) for name, (total, weight) in sums[0].items()}
        results.append((jax.tree.map(as_numbers, states), means))
    chex.assert_trees_all_close(*results, atol=2e-4, rtol=2e-3)

    agent = getattr(states, "agent", states)
    assert agent.games.lengths.sharding.shard_shape((1, 16)) == (1, 4)
    text = program.compiled.as_text()
    assert not re.search(r" (all-gather|all-to-all|collective-permute|reduce-scatter)", text)
    exchanged = " ".join(re.findall(r"= (.*?) all-reduce\(", text))
    sizes = {
        math.prod(map(int, re.findall(r"\d+", shape))) for shape in re.findall(r"\[.*?]", exchanged)
    }
    trained = [
        agent.weights,
        getattr(states, "fit", agent).weights,
        agent.algorithm and getattr(agent.algorithm, "predictor", agent).weights,
    ]
    gradients = {sum(leaf.size for leaf in jax.tree.leaves(each)) for each in trained if each}
    small = {1, 2, 3 * 4}  # a weight, a mean, and each device's moments
    assert sizes - small == gradients | {2 * len(means)}


@pytest.mark.parametrize("offset", [0, 1000])
def test_moments_over_devices_keep_a_small_spread_about_a_large_mean(offset):
    random = np.random.default_rng(0)
    values = np.float32(offset + np.linspace(0, 0.2, 64) + random.normal(0, 0.05, 64))
    weights = np.float32(np.arange(64) >= 20)  # so the first device has none
    mesh = jax.sharding.Mesh(np.array(jax.devices()), shards.AXIS)
    spread = jax.shard_map(moments, mesh=mesh, in_specs=jax.P(shards.AXIS), out_specs=jax.P())
    counted = values[20:].astype(np.float64)
    expected = (len(counted), counted.mean(), counted.var())
    np.testing.assert_allclose(jax.jit(spread)(values, weights), expected, rtol=2e-3)


@pytest.mark.slow
def test_a_run_moves_between_device_counts(tmp_path):
    steady = dict(learning_rate_anneal=0, final_entropy_weight=0.01, learning_rate=1e-3)
    whole = train_small(tmp_path / "whole", total_steps=128 * 6, devices=1, **steady)
    train_small(tmp_path / "moved", total_steps=128 * 2, devices=4, **steady)
    for updates, count in [(4, 1), (6, 2)]:
        arcade_jax.resume(tmp_path / "moved", total_steps=128 * updates, devices=count, quiet=True)
    moved, stayed = (arcade_jax.load_policy(tmp_path / n, final=True) for n in ("moved", "whole"))
    chex.assert_trees_all_close(moved.weights, stayed.weights, atol=1e-5)
    assert len(rows(tmp_path / "moved")) == len(rows(whole.run_dir)) == 6


@pytest.mark.parametrize(
    "absent",
    [
        {"sharding_type": "SingleDeviceSharding", "device_str": "cuda:0"},
        {"shape": [64], "device_mesh": {"mesh": [{"id": index} for index in range(64)]}},
    ],
    ids=["gpu", "pod"],
)
def test_a_run_opens_without_the_devices_that_it_names(tmp_path, absent):
    here, there = (train_small(tmp_path / name, total_steps=128).run_dir for name in "ab")
    for file in (named := list(there.rglob("_sharding"))):
        shardings = json.loads(file.read_text()).items()
        file.write_text(json.dumps({k: json.dumps(json.loads(v) | absent) for k, v in shardings}))
        sums = file.parents[1] / "checksums.json"
        changed = {"arrays/_sharding": checksum(file)}
        sums.write_text(json.dumps(json.loads(sums.read_text()) | changed))
    assert any("checkpoints" in file.parts for file in named)

    for path in (here, there):
        arcade_jax.resume(path, total_steps=256, quiet=True)
    policies = (arcade_jax.load_policy(path, final=True) for path in (here, there))
    chex.assert_trees_all_equal(*(policy.weights for policy in policies))


@pytest.mark.slow
def test_two_processes_train_and_resume_one_run(tmp_path):
    def together(*words, pre_empted=None):
        with socket.create_server(("127.0.0.1", 0)) as server:
            address = "{}:{}".format(*server.getsockname())
        flags = ["--coordinator", address, "--processes", "2", "--devices", "2", "--process-id"]
        words = [*map(str, words), *flags]
        children = [Child(command_on_loopback, [*words, k], k == pre_empted) for k in "01"]
        return [child.result() for child in children]

    settings = dict(learning_rate_anneal=0, learning_rate=1e-3, total_steps=128 * 3)
    (tmp_path / "c.yaml").write_text(
        files.to_yaml(train_small(tmp_path / "one", **settings).config)
    )
    run = tmp_path / "two"
    start = ["train", "pacman-ppo", "--config", tmp_path / "c.yaml", "--run-dir", run]
    assert together(*start, pre_empted="1") == [143, 143], "a signal to one stops both"
    assert not (run / "evaluation.json").exists()
    assert together("resume", run, "--total-steps", 128 * 6) == [0, 0]
    newest = checkpoints.saved(run / "checkpoints")[0]
    assert len(list(newest.glob("arrays/ocdbt.process_*"))) == 2
    assert [row["env_steps"] for row in rows(run)] == list(range(128, 769, 128))

    arcade_jax.resume(tmp_path / "one", total_steps=128 * 6, quiet=True)
    for path in (tmp_path / "one", run):  # and each goes on in one process
        arcade_jax.resume(path, total_steps=128 * 7, quiet=True)
    one, two = (arcade_jax.load_policy(tmp_path / name, final=True) for name in ("one", "two"))
    chex.assert_trees_all_close(one.weights, two.weights, atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "limit", "accelerator", "expected"),
    [
        ({}, None, True, 4),
        ({}, 3, True, 2),
        ({"num_envs": 6}, None, True, 3),
        ({}, None, False, 1),
        ({"num_envs": 64}, None, False, 2),
        ({"num_envs": 64, "hidden": (512, 512)}, None, False, 1),
        ({}, 64, False, 4),
    ],
)
def test_how_many_devices_are_used(monkeypatch, settings, limit, accelerator, expected):
    learner, _ = small_learner(**settings)
    monkeypatch.setattr(devices, "has_accelerator", lambda: accelerator)
    assert devices.mesh(learner, limit).size == expected


@pytest.mark.slow
def test_seeds_side_by_side_or_in_groups_as_on_an_accelerator_equal_seeds_in_turn(monkeypatch):
    learner, inputs = small_learner(learning_rate=1e-3, num_envs=256)
    mesh, widths, lower = devices.mesh(learner, 2), [], Program._lower
    monkeypatch.setattr(Program, "_lower", lambda self, w: widths.append(w) or lower(self, w))

    def train(memory):
        program = Program(learner, inputs, range(4), mesh, 10**4)
        with monkeypatch.context() as patch:
            patch.setattr(devices, "memory_of_each", lambda _: memory)
            return program.advance(program.start().result(), [{}] * 4, [2] * 4)[0].weights, program

    in_turn, _ = train(10**12)
    with pytest.raises(InputError, match="an update needs"):
        train(1)
    monkeypatch.setattr(devices, "has_accelerator", lambda: True)
    side_by_side, program = train(10**12)
    in_groups, _ = train(_bytes_needed(program.compiled) - 1)
    assert widths == [1, 1, 4, 4, 2]
    chex.assert_trees_all_close(in_turn, side_by_side, in_groups, atol=1e-5)


@pytest.mark.parametrize(
    ("variables", "arguments", "joins"),
    [
        ({}, {}, False),
        ({"SLURM_NTASKS": "8"}, {}, False),  # a batch script's own process
        ({"SLURM_STEP_NUM_TASKS": "8"}, {}, True),
        ({"SLURM_STEP_NUM_TASKS": "8"}, {"processes": 1}, False),
    ],
)
def test_a_slurm_step_is_found(monkeypatch, variables, arguments, joins):
    calls = []
    monkeypatch.setattr(jax.distributed, "initialize", lambda *given: calls.append(given))
    monkeypatch.setattr(cluster, "has_tpu", lambda: False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    cluster.join(**arguments)
    assert calls == [()] * joins
    with pytest.raises(InputError, match="together"):
        cluster.join(processes=2)


def test_an_unused_accelerator_is_reported_with_its_fix(monkeypatch, caplog):
    monkeypatch.setattr(cluster, "has_tpu", lambda: True)
    devices.start()
    assert not caplog.text, "the tests choose the CPU"
    jax.config.update("jax_platforms", None)
    try:
        devices.start()
    finally:
        jax.config.update("jax_platforms", "cpu")
    assert f'pip install "jax[tpu]=={jax.__version__}"' in caplog.text
