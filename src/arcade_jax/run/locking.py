"""One writer for a folder."""

import contextlib
import errno
from collections.abc import Iterator
from pathlib import Path

import filelock

from arcade_jax.errors import InputError

FILES = (".lock", ".lease")
LEASE_SECONDS = 15.0
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)

_leases: dict[Path, filelock.SoftFileLease] = {}


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps other live processes out. One that has died blocks nobody for longer than a lease.

    A file lock answers at once, but a mounted drive may have none, or only within each machine. So
    the holder also keeps touching a file, and counts as dead once that stands still for a lease.
    """
    lease = filelock.SoftFileLease(folder / FILES[1], lease_duration=LEASE_SECONDS)
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(_file_lock(folder))
            stack.enter_context(lease.acquire(timeout=1.5 * LEASE_SECONDS))
        except filelock.Timeout:
            raise InputError(f"{folder} is already in use by a running process") from None
        _leases[folder] = lease
        yield


def require_held(folder: Path) -> None:
    """Stops a process that stood still for so long that another has taken over its lease."""
    for path, lease in _leases.items():
        if lease.token and folder.is_relative_to(path):
            file = path / FILES[1]
            if not file.exists() or lease.token not in file.read_text():
                raise OSError(f"{path} has been moved, or taken over by another process")


def _file_lock(folder: Path) -> contextlib.AbstractContextManager:
    try:
        return filelock.FileLock(folder / FILES[0], fallback_to_soft=False).acquire(blocking=False)
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
        return contextlib.nullcontext()
