"""Rows of results as CSV or Markdown. Users' text stays text in both."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

Row = Mapping[str, Any]


def write_csv(path: Path, rows: Iterable[Row]) -> None:
    """Writes a column for every name in any row. An interval becomes `_low` and `_high`."""
    flat = [dict(_cells(row)) for row in rows]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(name for row in flat for name in row)))
        writer.writeheader()
        writer.writerows(flat)


def markdown(rows: Sequence[Row], columns: Sequence[str] | None = None) -> str:
    """A table that also lines up as plain text."""
    columns = list(columns or rows[0])
    lines = [columns, *([_text(row.get(name)) for name in columns] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def number(value: float) -> str:
    """Four significant digits, and no exponent for a large value."""
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def escape(text: str) -> str:
    """Keeps Markdown from reading a user's text as markup."""
    return re.sub(r"([\\`*<>\[\]|&$~]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(text.split()))


def _cells(row: Row) -> Iterable[tuple[str, Any]]:
    for name, value in row.items():
        if name.endswith("_ci95"):
            yield from zip((f"{name}_low", f"{name}_high"), value, strict=True)
        elif isinstance(value, list):
            continue  # a table of its own
        elif isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
            yield name, f"'{value}"  # or a spreadsheet would run it as a formula
        else:
            yield name, value


def _text(value: Any) -> str:
    if value is None:
        return ""
    return number(value) if isinstance(value, float) else escape(str(value))
