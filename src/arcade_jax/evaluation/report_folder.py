"""Puts a report in place of an earlier one, and touches nothing else in its folder.

A report's files are known by their names and their first bytes.
"""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from arcade_jax.errors import InputError
from arcade_jax.evaluation import report_page

_PNG = b"\x89PNG"
_SUMMARY = rb"method,.*\b(jumpstart|jumpstart_mean|score_ci95_low),"
_METRICS = rb"env_steps,.*\btime/seconds\b"


def require_usable(
    out: Path, names: Iterable[str | Path] = (report_page.PAGE, *report_page.TABLES)
) -> None:
    """Refuses a folder in which these files would replace something that is not a report's."""
    for folder in (out / report_page.METRICS, out, *out.parents):
        if os.path.lexists(folder) and not folder.is_dir():
            raise InputError(f"cannot write a report in {out}: {folder} is not a folder")
    earlier = _earlier_files(out)
    for file in (out / name for name in names):
        if os.path.lexists(file) and file not in earlier:
            raise InputError(
                f"{file} is not an earlier report's, so it is not replaced; choose another folder"
            )


@contextlib.contextmanager
def replacing(out: Path) -> Iterator[Path]:
    """Gives an empty folder, whose files then replace the report in `out`: all of them, or none."""
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".report-", dir=out) as folder:
        draft = Path(folder)
        yield draft
        names = [file.relative_to(draft) for file in draft.rglob("*") if file.is_file()]
        require_usable(out, names)
        (out / report_page.METRICS).mkdir(exist_ok=True)
        aside = Path(tempfile.mkdtemp(prefix=".earlier-report-", dir=out))
        moves = [(file, aside / file.name) for file in _earlier_files(out)]
        moves += [(draft / name, out / name) for name in names]
        with contextlib.ExitStack() as undo:
            undo.callback(aside.rmdir)  # which keeps any file that could not be moved back
            for source, target in moves:
                source.rename(target)
                undo.callback(target.rename, source)
            undo.pop_all()
        shutil.rmtree(aside)


def _earlier_files(out: Path) -> set[Path]:
    openings = {out / name: _SUMMARY for name in report_page.TABLES}
    for file in (out / report_page.METRICS).glob("*.csv"):
        if re.fullmatch(r"\d+-.*-seed-\d+", file.stem):
            openings[file] = _METRICS
    files = {file for file, opening in openings.items() if re.match(opening, _read(file))}

    page = _read(out / report_page.PAGE).decode(errors="replace")
    if re.match(r"# Comparison\s+\| Method +\| Seeds ", page):
        figures = (out / name for name in re.findall(rf"\]\(({report_page.FIGURES})\)", page))
        files |= {
            out / report_page.PAGE,
            *(file for file in figures if _read(file).startswith(_PNG)),
        }
    return files


def _read(file: Path) -> bytes:
    """A report writes no links, so one counts as empty."""
    return file.read_bytes() if file.is_file() and not file.is_symlink() else b""
