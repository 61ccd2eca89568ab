"""Bad disks, bad numbers and failing helpers."""

import errno
import fcntl
import os
import shutil
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from mishaps import resume_with_files_up_to
from probes import contents, rows, train_small
from processes import Child

import arcade_jax
from arcade_jax import InputError
from arcade_jax.cli.main import main
from arcade_jax.storage import checkpoints, locking
from arcade_jax.training.program import Program
from arcade_jax.viewer import recording

LENGTH = 128 * 20
WIDE = dict(hidden=2048, total_steps=LENGTH, eval_every=128 * 8)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """A run with a checkpoint at each of its last two rows."""
    steady = dict(learning_rate_anneal=0, final_entropy_weight=0.01)
    run = train_small(tmp_path_factory.mktemp("whole"), **WIDE | steady).run_dir
    arcade_jax.resume(run, total_steps=LENGTH + 128, quiet=True)
    return run


@pytest.fixture
def run(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "run")


def largest(folder):
    return max(contents(folder), key=lambda file: file.stat().st_size)


def flip(file):
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 1
    file.write_bytes(data)


def rewrite(file, old, new):
    file.write_text(file.read_text().replace(old, new))


DAMAGE = {
    "one bit": lambda newest: flip(largest(newest)),
    "cut short": lambda newest: os.truncate(largest(newest), 100),
    "no arrays": lambda newest: shutil.rmtree(newest / "arrays"),
    "empty files": lambda newest: [os.truncate(file, 0) for file in contents(newest)],
    "one digit": lambda new: rewrite(new / "record/metadata", '"updates": 21', '"updates": 11'),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_checkpoint_gives_way_to_the_one_before(run, caplog, damage):
    newest = checkpoints.saved(run / "checkpoints")[0]
    damage(newest)
    expected = rows(run), arcade_jax.load_policy(run, final=True).weights
    arcade_jax.resume(run, quiet=True)
    assert f"{newest} is damaged" in caplog.text
    chex.assert_trees_all_equal(
        (rows(run), arcade_jax.load_policy(run, final=True).weights), expected
    )


def test_with_no_whole_checkpoint_nothing_is_overwritten(run):
    for checkpoint in checkpoints.saved(run / "checkpoints"):
        flip(largest(checkpoint))
    before = contents(run)
    with pytest.raises(InputError, match="is damaged"):
        arcade_jax.resume(run, quiet=True)
    assert contents(run) == before


def test_a_full_disk_is_named_in_one_line(run, monkeypatch, capsys):
    full = shutil.disk_usage(run)._replace(free=4096)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
    assert main(["resume", str(run), "--total-steps", str(LENGTH + 256)]) == 1
    assert capsys.readouterr().err.endswith("checkpoints: No space left on device\n")
    assert checkpoints.read_record(run / "checkpoints")["updates"] == 21


def test_a_write_that_fails_part_way_leaves_the_last_checkpoint_whole(run):
    before = contents(checkpoints.saved(run / "checkpoints")[0])
    error = Child(resume_with_files_up_to, 20_000, run, LENGTH + 256).result()
    assert error == f"OSError: cannot save in {run / 'checkpoints'}: {os.strerror(errno.EFBIG)}"
    assert contents(checkpoints.saved(run / "checkpoints")[0]) == before
    assert arcade_jax.resume(run, quiet=True).env_steps == LENGTH + 256
    assert [path.name.isdigit() for path in (run / "checkpoints").iterdir()] == [True, True]


def refuse(number):
    def refusal(*arguments, **_):
        raise OSError(number, os.strerror(number), str(arguments[0]))

    return refusal


def test_a_read_only_folder_is_named(run, monkeypatch, capsys):
    before = contents(run)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_text", refuse(errno.EROFS))  # permissions would not stop root
        assert main(["resume", str(run), "--total-steps", "1e4"]) == 1
    assert "Read-only file system" in capsys.readouterr().err
    assert contents(run) == before


@pytest.fixture
def drive(monkeypatch):
    """A mounted drive, with no locks and no links."""
    monkeypatch.setattr(fcntl, "flock", refuse(errno.EOPNOTSUPP))
    monkeypatch.setattr(os, "symlink", refuse(errno.EOPNOTSUPP))
    monkeypatch.setattr(os, "link", refuse(errno.EOPNOTSUPP))
    monkeypatch.setattr(locking, "LEASE_SECONDS", 1.0)


def lease_of(run):
    (lease,) = run.glob(f"{locking.PREFIX}*")
    return lease


def test_on_a_drive_a_live_process_blocks_a_run_and_a_lost_machine_does_not(run, drive):
    with locking.locked(run):
        lease = lease_of(run)
        left_behind = lease.read_text()
        with pytest.raises(InputError, match="running process"), locking.locked(run):
            pass
    assert socket.gethostname() in left_behind
    lease.write_text(left_behind.replace(socket.gethostname(), "a-lost-machine"))
    assert arcade_jax.resume(run, total_steps=LENGTH + 256, quiet=True).env_steps == LENGTH + 256
    assert not lease.exists()


def test_a_suspended_process_blocks_a_folder_and_a_killed_one_does_not(tmp_path, monkeypatch):
    monkeypatch.setattr(locking, "LEASE_SECONDS", 1e6)  # the system is asked, with no waiting
    code = "import pathlib, signal; from arcade_jax.storage.locking import locked\n"
    code += "with locked(pathlib.Path()): signal.raise_signal(signal.SIGSTOP)"
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path) as holder:
        try:
            os.waitpid(holder.pid, os.WUNTRACED)
            with pytest.raises(InputError, match="running process"), locking.locked(tmp_path):
                pass
        finally:
            holder.kill()
    left_behind = lease_of(tmp_path)
    with locking.locked(tmp_path):
        assert lease_of(tmp_path) != left_behind


@pytest.mark.parametrize("text", ["", '{"machine": "', "\0" * 80])
def test_a_lease_that_was_cut_short_runs_out(tmp_path, monkeypatch, text):
    monkeypatch.setattr(locking, "LEASE_SECONDS", 0.1)
    (tmp_path / f"{locking.PREFIX}dead").write_text(text)
    with locking.locked(tmp_path):
        assert lease_of(tmp_path).name != f"{locking.PREFIX}dead"


def test_of_many_that_come_at_once_one_gets_the_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(locking, "LEASE_SECONDS", 3.0)
    start, decided = threading.Barrier(6), threading.Barrier(6)

    def contend(_):
        start.wait(60)
        try:
            with locking.locked(tmp_path):
                decided.wait(60)
                return True
        except InputError:
            decided.wait(60)
            return False

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(contend, range(6))) == 1


def test_a_holder_whose_lease_was_taken_over_writes_no_more(run, drive):
    with locking.locked(run):
        locking.require_held(run / "model")
        lease_of(run).unlink()
        with pytest.raises(OSError, match="taken over"):
            locking.require_held(run / "model")


def test_running_out_of_memory_gives_the_cause_and_the_way_on(run, monkeypatch, capsys):
    exhausted = jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory allocating 8 bytes.")
    for error in (exhausted, MemoryError()):
        monkeypatch.setattr(Program, "start", mock.Mock(side_effect=error))
        assert main(["resume", str(run), "--total-steps", "1e4"]) == 1
        printed = capsys.readouterr()
        assert printed.err.startswith("arcade-jax: out of memory (")
        assert f"Continue with: arcade_jax.resume('{run}')" in printed.out


@pytest.mark.skipif(not shutil.which("cc") or sys.platform != "linux", reason="it builds a preload")
def test_orbaxs_own_storage_needs_no_lock_either(tmp_path):
    source = "#include <errno.h>\nint flock(int f, int o) { errno = EOPNOTSUPP; return -1; }\n"
    source += "int syscall(); int fcntl(int f, int c, void *a) {"
    source += f" return c == {fcntl.F_OFD_SETLKW} ? flock(f, c) : syscall(SYS_fcntl, f, c, a); }}"
    build = ["cc", "-w", "-shared", "-fPIC", "-include", "sys/syscall.h", "-xc", "-", "-o", "a.so"]
    subprocess.run(build, input=source, text=True, cwd=tmp_path, check=True)
    code = "import numpy, pathlib; from arcade_jax.storage.checkpoints import save\n"
    code += "save(pathlib.Path('saved'), {'a': numpy.ones(3)}, {}, keep=1)"
    variables = os.environ | {"LD_PRELOAD": str(tmp_path / "a.so")}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=variables, check=True)
    assert checkpoints.is_whole(tmp_path / "saved")


def test_empty_arrays_are_kept_and_other_shapes_refused(tmp_path):
    arrays = {"none": np.ones((2, 0)), "some": np.ones(2)}
    checkpoints.save(tmp_path, arrays, {}, keep=1)
    like = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape, np.float32), arrays)
    chex.assert_trees_all_equal(checkpoints.read(tmp_path, like)[0], arrays)
    with pytest.raises(InputError, match="does not fit"):
        checkpoints.read(tmp_path, like | {"some": jax.ShapeDtypeStruct((3,), np.float32)})


def test_a_damaged_policy_is_written_again_by_a_resume(run):
    good = arcade_jax.load_policy(run)
    flip(largest(run / "policy"))
    with pytest.raises(InputError, match="is damaged"):
        arcade_jax.load_policy(run)
    arcade_jax.resume(run, quiet=True)
    chex.assert_trees_all_equal(arcade_jax.load_policy(run), good)


def poison(monkeypatch, seed, after_updates):
    advance = Program.advance

    def advance_badly(self, states, sums, counts):
        if states.updates[seed] == after_updates:
            bad = jax.tree.map(lambda leaf: leaf.at[seed].set(jnp.nan), states.weights)
            states = states.replace(network=states.network.replace(weights=bad))
        return advance(self, states, sums, counts)

    monkeypatch.setattr(Program, "advance", advance_badly)


def test_a_seed_that_diverges_is_stopped_and_the_others_go_on(tmp_path, monkeypatch, caplog):
    poison(monkeypatch, 0, after_updates=24)
    result = train_small(tmp_path, seeds=2)
    assert "Seed 0 is stopped: by step 3,584" in caplog.text
    assert [scores.get("diverged_at") for scores in result.evaluations] == [3584, None]
    assert [rows(tmp_path / f"seed-{seed}")[-1]["env_steps"] for seed in (0, 1)] == [3072, 7680]
    assert checkpoints.read_record(tmp_path / "seed-0/policy")["env_steps"] == 2560
    for final in (False, True):
        kept = arcade_jax.load_policy(tmp_path / "seed-0", final=final)
        chex.assert_tree_all_finite(kept.weights)
    assert result.evaluations[0]["success_rate"] == 1
    assert "finite:** seed 0 of pacman-ppo" in arcade_jax.report(tmp_path, episodes=32).read_text()


def test_when_all_diverge_it_is_an_error_and_the_good_policy_stays(run, monkeypatch, capsys):
    good = arcade_jax.load_policy(run).weights
    poison(monkeypatch, 0, after_updates=21)
    assert main(["resume", str(run), "--total-steps", "1e4"]) == 1
    assert "stopped being finite" in capsys.readouterr().err
    chex.assert_trees_all_equal(arcade_jax.load_policy(run).weights, good)


def test_a_failing_encoder_or_dashboard_costs_only_itself(tmp_path, monkeypatch, caplog):
    import wandb

    monkeypatch.setattr(recording, "record", refuse(errno.EPIPE))
    monkeypatch.setattr(wandb.Run, "log", refuse(errno.ECONNRESET))
    result = train_small(tmp_path, env="corridor", wandb="offline", total_steps=1280)
    assert (result.env_steps, len(rows(tmp_path))) == (1280, 10)
    assert caplog.text.count("Logging to W&B failed") == caplog.text.count("Filming the agent") == 1
    assert (tmp_path / "evaluation.json").exists()


def test_a_folder_left_half_made_is_free_but_a_users_file_is_never_replaced(tmp_path):
    (tmp_path / "config.yaml").write_text("mine")
    with pytest.raises(InputError, match="already in use"):
        train_small(tmp_path, **WIDE)
    assert contents(tmp_path) == {tmp_path / "config.yaml": b"mine"}
    (tmp_path / "run.json.tmp").touch()
    assert train_small(tmp_path, **WIDE).env_steps == LENGTH


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


def test_loading_runs_no_code_from_a_dataset_or_a_policy(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("play.npz", about=np.array(Trap(), object))
    with pytest.raises(InputError, match="not a whole dataset"):
        arcade_jax.train("pong-dream", dataset="play.npz")
    record = checkpoints.read_record(run / "policy")
    record["config"]["game"]["env"] = "this:s"  # an import path, were it taken for one
    checkpoints.save(run / "policy", {"a": np.ones(1)}, record, keep=1)
    with pytest.raises(InputError, match="unknown game 'this:s'"):
        arcade_jax.load_policy(run)
    assert not Path("sprung").exists()
