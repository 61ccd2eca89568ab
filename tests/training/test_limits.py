"""Input past a limit is refused quickly, and in little memory."""

from mishaps import try_each_under_caps
from processes import Child

from arcade_jax.config import files
from arcade_jax.hardware import devices

LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
FILES = {
    "larger than 64 MB": "#" * (files.MAX_BYTES + 1),
    "more than 8 levels of nesting": "hidden:\n" + "- " * 10**6,
    "nesting": "hidden: " + "[" * 10**6,
    "more than 50,000 values": "hidden: [" + "1," * 10**6 + "]",
    "more than 16 aliases": LAUGHS,
    "unknown setting 'xxx": "? " + "x" * 10**7,
    "seed: ": "seed: " + "x" * 10**7,
}
SETTINGS = {
    "num_envs: ": ("pong-ppo", dict(num_envs=10**9)),
    "num_envs x rollout_steps is too large": (
        "pong-ppo",
        dict(num_envs=2**20, rollout_steps=2**16),
    ),
    "num_envs is too large": (
        "pong-ppo-pixels",
        dict(num_envs=2**20, rollout_steps=1, frame_stack=64),
    ),
    "replay_capacity: ": ("snake-dqn", dict(replay_capacity=1e12)),
    "replay_capacity is too large": ("pong-dqn", dict(replay_capacity=10**9)),
    "the network is too large": ("pong-ppo", dict(hidden=[2**16] * 32)),
    "hidden: ": ("pong-ppo", dict(hidden=[8] * 10**5)),
    "total_steps is too large": ("pong-ppo", dict(total_steps=1e30)),
    "dream_starts is too large": ("pong-dream", dict(dream_starts=1e12)),
    "count": ("platformer-ppo", dict(levels="generated:count=1000000000")),
}


def test_each_limit_is_named_in_one_short_line_and_nothing_is_written(tmp_path):
    cases = dict(SETTINGS)
    for index, (message, text) in enumerate(FILES.items()):
        (tmp_path / f"{index}.yaml").write_text(text)
        cases[message] = ("pong-ppo", {"config": tmp_path / f"{index}.yaml"})
    where = {"run_dir": tmp_path / "run"}
    errors = Child(
        try_each_under_caps, [(p, given | where) for p, given in cases.values()]
    ).result()
    assert isinstance(errors, list), errors
    for message, error in zip(cases, errors, strict=True):
        assert message in error
        assert len(error) < 2000
        assert "\n" not in error
    assert not (tmp_path / "run").exists()


def test_the_memory_limit_of_a_clusters_job_is_found_above_its_task(tmp_path, monkeypatch):
    (tmp_path / "job/task").mkdir(parents=True)
    (tmp_path / "job/task/memory.max").write_text("max\n")
    (tmp_path / "job/memory.max").write_text("1000000\n")
    (tmp_path / "own").write_text("0::/job/task\n")
    monkeypatch.setattr(devices, "_GROUPS", tmp_path)
    monkeypatch.setattr(devices, "_OWN_GROUP", tmp_path / "own")
    assert devices.host_memory() == 10**6
