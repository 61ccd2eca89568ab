"""Settings as YAML files."""

import contextlib
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import yaml

from arcade_jax.config.schema import Config
from arcade_jax.errors import InputError
from arcade_jax.paths import as_path

MAX_BYTES = 2**26  # a run's own config holds the text of its level files
MAX_DEPTH = 8
MAX_VALUES = 50_000
MAX_ALIASES = 16  # each can multiply what the one before it repeats


def read_settings(path: str | Path) -> dict[str, Any]:
    """Reads a file of settings, with or without their sections. It never runs code from it."""
    return _read(path)[0]


@contextlib.contextmanager
def reading(path: str | Path | None, overridden: Collection[str]) -> Iterator[dict[str, Any]]:
    """Yields a file's settings. An error of the block that names one gains its file and line."""
    settings, lines = ({}, {}) if path is None else _read(path)
    try:
        yield settings
    except InputError as error:
        # An error names its setting among its first words.
        named = [word for word in re.findall(r"[\w-]+", str(error))[:4] if word in lines]
        if named and named[0] not in overridden:
            raise InputError(f"{path}, line {lines[named[0]]}: {error}") from None
        raise


def _read(path: str | Path) -> tuple[dict[str, Any], dict[str, int]]:
    """The settings, and the line of each name."""
    try:
        with as_path(path).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    try:
        _require_modest(data)
        loader = _Loader(data)
        settings = loader.get_single_data()
    except InputError as error:
        raise InputError(f"{path} {error}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path}, {_cause(error, data)}") from error
    if not isinstance(settings, dict | None):
        raise InputError(f"{path} must hold settings, as lines of `name: value`")
    return settings or {}, loader.lines


def _cause(error: yaml.YAMLError, data: bytes) -> str:
    """Where the parser stopped, and why."""
    if isinstance(error, yaml.reader.ReaderError):
        line = data[: error.position].count(b"\n") + 1
        return f"line {line}: this is not UTF-8 text ({error.reason}); save the file as UTF-8"
    assert isinstance(error, yaml.MarkedYAMLError)
    mark, lines = error.problem_mark, data.splitlines()
    assert mark
    if mark.line < len(lines) and re.match(rb" *\t", lines[mark.line]):
        return f"line {mark.line + 1}: it is indented with a tab, and YAML needs spaces"
    doing = f" {error.context}" if error.context else ""
    return f"line {mark.line + 1}, column {mark.column + 1}: not valid YAML: {error.problem}{doing}"


def to_yaml(config: Config) -> str:
    """The complete config, as `read_settings` takes it back."""
    return yaml.dump(config.model_dump(mode="json"), Dumper=yaml.CSafeDumper, sort_keys=False)


class _Loader(yaml.CSafeLoader):
    """Refuses a repeated name, of which YAML would silently keep the last."""

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self.deep_construct = True  # which refuses a list that holds itself
        self.lines: dict[str, int] = {}

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        seen = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            line = key.start_mark.line + 1
            if key.value in seen:
                raise InputError(f"gives {key.value} twice, the second time on line {line}")
            seen.add(key.value)
            self.lines[key.value] = line
        return super().construct_mapping(node, deep)


# The config reads these itself, as it does from flags. YAML would take 010 for 8, 1.10 for 1.1, and
# the name `no` for false.
for _kind in ("int", "float", "timestamp", "bool"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_kind}", lambda _, node: node.value)


def _require_modest(data: bytes) -> None:
    """Looks at the file as a stream, before anything is built from it."""
    if len(data) > MAX_BYTES:
        raise InputError(f"is larger than {MAX_BYTES >> 20} MB")
    depth = aliases = 0
    for count, event in enumerate(yaml.parse(data, yaml.CSafeLoader)):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        aliases += isinstance(event, yaml.AliasEvent)
        for found, limit, what in [
            (depth, MAX_DEPTH, "levels of nesting"),
            (count, MAX_VALUES, "values"),
            (aliases, MAX_ALIASES, "aliases"),
        ]:
            if found > limit:
                raise InputError(f"has more than {limit:,} {what}")
