import subprocess
import sys

import jax
import numpy as np
import probes
import pytest
from probes import blank_policy

import arcade_jax
from arcade_jax.cli.main import main
from arcade_jax.config import overrides

CNN = dict(obs="image", network="cnn", channels=(2,), kernels=(3,), strides=(1,))
KINDS = {
    "gru": dict(recurrent=8, previous_actions=2),
    "q": dict(learner="dqn", dueling=True, greedy=True, **CNN),
    "dream": dict(learner="dream-online", **probes.SMALL_MODEL),
}
STEPS, BATCH = 4, 3
PLAYER = """
import pathlib, sys
sys.modules |= dict.fromkeys(["arcade_jax", "flax"])  # importing these now fails
import jax.export, numpy as np

for path in pathlib.Path().glob("*.jaxexport"):
    policy = jax.export.deserialize(bytearray(path.read_bytes()))
    given = np.load(path.with_suffix(".npz"))
    carry, results = np.zeros((given["first"].shape[1], policy.in_avals[1].shape[1]), "f"), []
    for keys, obs, first in zip(given["keys"], given["obs"], given["first"]):
        carry, *result = policy.call(keys, carry, obs, first)
        results.append(result)
    np.savez(f"{path.stem}-played", *map(np.array, zip(*results)))
"""


def random_policy(settings, rng):
    policy = blank_policy(overrides.from_settings(probes.SMALL | settings))
    weights = jax.tree.map(lambda w: rng.normal(0, 0.3, w.shape).astype(w.dtype), policy.weights)
    return policy.replace(weights=weights)


@jax.jit
def play(policy, keys, obs, first):
    def step(carry, inputs):
        _, logits, value = policy.think(inputs[0], carry, *inputs[1:])
        carry, action = policy.act(inputs[0], carry, inputs[1], first=inputs[2])
        return carry, (action, logits, value)

    return jax.vmap(lambda *x: jax.lax.scan(step, policy.initial_carry(), x)[1], 1, 1)(
        keys, obs, first
    )


def test_every_kind_of_policy_plays_the_same_without_the_package(tmp_path):
    rng, expected = np.random.default_rng(0), {}
    for kind, settings in KINDS.items():
        policy = random_policy(settings, rng)
        spec = policy.env.observation_spec
        given = {
            "keys": rng.integers(2**32, size=(STEPS, BATCH, 2), dtype=np.uint32),
            "obs": rng.uniform(0, spec.high, (STEPS, BATCH, *spec.shape)).astype(spec.dtype),
            "first": np.eye(STEPS, BATCH, dtype=bool),
        }
        np.savez(tmp_path / kind, **given)
        arcade_jax.export(policy, tmp_path / f"{kind}.jaxexport")
        expected[kind] = play(policy, **given)
    subprocess.run([sys.executable, "-c", PLAYER], cwd=tmp_path, check=True)
    for kind, results in expected.items():
        played = np.load(tmp_path / f"{kind}-played.npz").values()
        for ours, theirs in zip(results, played, strict=True):
            np.testing.assert_allclose(theirs, ours, atol=1e-4, err_msg=kind)


def test_the_command_exports_a_dict_observation_for_any_batch_and_device(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["export", "pacman-ppo", "--greedy"]) == 0
    exported = jax.export.deserialize(bytearray((tmp_path / "pacman-ppo.jaxexport").read_bytes()))
    assert exported.platforms == ("cpu", "cuda", "tpu")
    for batch in (1, 50):
        rng = np.random.default_rng(0)
        obs = {"moves": rng.random((batch, 4, 20), "f"), "game": rng.random((batch, 24), "f")}
        keys, carry = np.zeros((batch, 2), np.uint32), np.zeros((batch, 0), "f")
        _, action, logits, _ = exported.call(keys, carry, obs, np.ones(batch, bool))
        assert action.tolist() == logits.argmax(axis=1).tolist()


def test_a_missing_folder_is_refused(tmp_path):
    with pytest.raises(arcade_jax.InputError, match="no folder"):
        arcade_jax.export("pacman-ppo", tmp_path / "missing" / "policy")
