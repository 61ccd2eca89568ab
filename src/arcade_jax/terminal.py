"""Text for the terminal."""

import contextlib
import shlex
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    from rich.console import Console

IMPORTS: list[str] = []
"""The modules of this command's `--import`, which any command that it suggests needs too."""


def console(*, quiet: bool, stderr: bool = False) -> "Console":
    """Prints plain text. A terminal or pipe that has closed costs only the text."""
    from rich.console import Console

    stream: Any = _Expendable(sys.stderr if stderr else sys.stdout)
    return Console(
        file=stream, quiet=quiet, markup=False, emoji=False, highlight=False, soft_wrap=True
    )


class _Expendable:
    """A standard stream whose failures are ignored."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> None:
        with contextlib.suppress(OSError, UnicodeError):
            self._stream.write(text)

    def flush(self) -> None:
        with contextlib.suppress(OSError):
            self._stream.flush()


def command(name: str, folder: Path, *words: str) -> str:
    """An `arcade-jax` command that can be pasted, even if its environment is not activated."""
    program = Path(sys.executable).with_name("arcade-jax")
    if shutil.which("arcade-jax") or not program.exists():
        program = Path("arcade-jax")
    elif program.is_relative_to(Path.cwd()):
        program = program.relative_to(Path.cwd())
    imports = [word for module in IMPORTS for word in ("--import", module)]
    return shlex.join([str(program), name, as_word(folder), *words, *imports])


def as_word(folder: Path) -> str:
    """A path that cannot be taken for a flag or for a shipped policy."""
    bare = len(folder.parts) == 1 or str(folder).startswith(("-", "shipped:"))
    return f"./{folder}" if bare and not folder.is_absolute() else str(folder)
