"""One writer for a folder, on any drive.

A mounted drive may have no file locks, no links and no rename that refuses to replace. So a writer
only makes a lease file under a name of its own, and keeps changing it. It has the folder if it then
sees no other lease.
"""

import contextlib
import itertools
import json
import os
import socket
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

import psutil

from arcade_jax.errors import InputError

PREFIX = ".lease-"
LEASE_SECONDS = 15.0  # a lease that stands still for so long is a dead process's
_BEATS = 15  # in that time

_held: set[Path] = set()


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps other live processes out. One that has died blocks nobody for longer than a lease."""
    token = uuid.uuid4()
    own, released = folder / f"{PREFIX}{token.hex}", threading.Event()
    heart = threading.Thread(target=_beat, args=(own, released), daemon=True)
    try:
        while _leases(folder) != [own]:
            if own.exists():  # two came at once, so each steps back for a while of its own
                own.unlink()
                time.sleep(token.int % 1000 / 1000)
            for other in _leases(folder):
                if _is_live(other):
                    raise InputError(f"{folder} is already in use by a running process")
                other.unlink(missing_ok=True)
            own.write_text(_lease(0))
        heart.start()
        _held.add(own)
        yield
    finally:
        released.set()
        _held.discard(own)
        with contextlib.suppress(OSError):  # if it stays, it runs out
            own.unlink()


def require_held(folder: Path) -> None:
    """Stops a process that stood still for so long that another has taken over its folder."""
    for lease in tuple(_held):
        if folder.is_relative_to(lease.parent) and not lease.exists():
            raise OSError(f"{lease.parent} has been moved, or taken over by another process")


def _leases(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if path.name.startswith(PREFIX)]


def _lease(beat: int) -> str:
    return json.dumps({"machine": _machine(), "process": os.getpid(), "beat": beat})


def _beat(lease: Path, released: threading.Event) -> None:
    for beat in itertools.count(1):
        if released.wait(LEASE_SECONDS / _BEATS):
            return
        # In place, so that a lease that was taken away stays away.
        with contextlib.suppress(OSError), lease.open("r+") as file:
            file.write(_lease(beat))


def _is_live(lease: Path) -> bool:
    """Asks the system about a process of this machine, and otherwise watches for a beat."""
    try:
        before, deadline = lease.read_bytes(), time.monotonic() + LEASE_SECONDS
        status = _status(before)
        if status in (psutil.STATUS_DEAD, psutil.STATUS_ZOMBIE, psutil.STATUS_STOPPED):
            return status == psutil.STATUS_STOPPED  # by Ctrl-Z, and it may go on
        while time.monotonic() < deadline:
            time.sleep(LEASE_SECONDS / _BEATS / 10)
            if lease.read_bytes() != before:
                return True
    except FileNotFoundError:
        pass
    return False


def _status(lease: bytes) -> str | None:
    """Of the process that wrote a lease, if this machine can tell."""
    try:
        holder = json.loads(lease)
        if holder["machine"] == _machine():
            return psutil.Process(holder["process"]).status()
    except psutil.NoSuchProcess:
        # Another user's process may be hidden from /proc, but not from a signal.
        return None if psutil.pid_exists(holder["process"]) else psutil.STATUS_DEAD
    except (ValueError, psutil.AccessDenied):  # its writer died part way, or is another user
        pass
    return None


def _machine() -> str:
    """Where a process id means one thing. Containers and machines can share a host name."""
    if sys.platform != "linux":
        return socket.gethostname()
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{socket.gethostname()} {boot} {Path('/proc/self/ns/pid').readlink()}"
