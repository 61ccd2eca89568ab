"""Settings as YAML files."""

from pathlib import Path
from typing import Any

import yaml

from arcade_jax.config.schema import Config
from arcade_jax.errors import InputError

MAX_BYTES = 2**26  # a run's own config holds the text of its level files
MAX_DEPTH = 8
MAX_VALUES = 50_000
MAX_ALIASES = 16  # each can multiply what the one before it repeats


def read_settings(path: str | Path) -> dict[str, Any]:
    """Reads a file of settings, with or without their sections. It never runs code from it."""
    try:
        with Path(path).expanduser().open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        _require_modest(data)
        settings = yaml.load(data, _Loader)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path} {error}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(settings, dict | None):
        raise InputError(f"{path} must hold settings, as lines of `name: value`")
    return settings or {}


def to_yaml(config: Config) -> str:
    """The complete config, as `read_settings` takes it back."""
    return yaml.dump(config.model_dump(mode="json"), Dumper=yaml.CSafeDumper, sort_keys=False)


class _Loader(yaml.CSafeLoader):
    """Refuses a repeated name, of which YAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        seen = set()
        for name in (key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if name in seen:
                raise InputError(f"gives {name} twice")
            seen.add(name)
        return super().construct_mapping(node, deep)


# The config reads these itself, as it does from flags. YAML would take 010 for 8, and 1.10 for 1.1.
for _kind in ("int", "float", "timestamp"):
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
