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


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps other live processes out. One that has died blocks nobody."""
    try:
        lock = _acquire(folder)
    except filelock.Timeout:
        raise InputError(f"{folder} is already in use by a running process") from None
    with lock:
        yield


def _acquire(folder: Path) -> filelock.AcquireReturnProxy:
    try:
        return filelock.FileLock(folder / FILES[0], fallback_to_soft=False).acquire(blocking=False)
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
    # A mounted drive may have no locks. Its holder then keeps touching a file, and counts as dead
    # once that has stood still for a whole lease.
    lease = filelock.SoftFileLease(folder / FILES[1], lease_duration=LEASE_SECONDS)
    return lease.acquire(timeout=1.5 * LEASE_SECONDS)
