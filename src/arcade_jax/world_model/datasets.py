"""The files that hold recorded play. docs/world-model.md gives their format."""

import contextlib
import json
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from arcade_jax import paths
from arcade_jax.envs.env import EnvParams, blank
from arcade_jax.envs.game import GameEnv
from arcade_jax.envs.levels import HasLevels
from arcade_jax.errors import InputError
from arcade_jax.rl.replay import Frames, pack
from arcade_jax.storage.folder import FORMAT_VERSION, require_readable
from arcade_jax.world_model.recording import recorded_spec


def require_new(out: str | Path) -> Path:
    """The path of a dataset to write. It replaces no file."""
    return paths.require_output(out, "replaced by a new dataset", lambda _: False)


def save(out: Path, parts: Sequence[Frames], env: GameEnv, params: EnvParams, **notes: Any) -> None:
    """Writes packed frames end to end. `params` is None if they are not known."""
    frames = jax.tree.map(lambda *leaves: np.concatenate(leaves), *parts)
    about = {"format_version": FORMAT_VERSION, "env": _describe(env), "params": _settings(params)}
    with paths.replacing(out) as draft, draft.open("wb") as file:
        np.savez(file, about=json.dumps(about | notes), allow_pickle=False, **named(frames))


def read_dataset(
    path: str | Path, env: GameEnv, params: EnvParams = None, *, scenes: bool = True
) -> Frames:
    """Reads packed frames that were recorded from `env`, and with `params` if those are known."""
    specs = recorded_spec(env) if scenes else recorded_spec(env).replace(scene=None)
    with _opened(path) as file:
        about = json.loads(file["about"].item())
        require_readable(about, paths.as_path(path))
        if about["env"] != _describe(env):
            raise InputError(f"{path} was recorded from {about['env']}, not {_describe(env)}")
        for name, value in _settings(params).items():
            if (recorded := about["params"].get(name, value)) != value:
                raise InputError(
                    f"{path} was recorded with {name} {recorded:g}, not {value:g}; set the same in "
                    "params"
                )
        if specs.scene and not has_scenes(path):
            raise InputError(f"{path} holds no scenes, so draw_dreams must be false")
        rows = named(jax.eval_shape(lambda: pack(blank(specs, 1), specs)))
        arrays = {name: file[name] for name in rows}
        for name, row in rows.items():
            wanted = (len(arrays["first"]), row.shape[1])
            if (arrays[name].shape, arrays[name].dtype) != (wanted, row.dtype):
                raise ValueError(f"{name} must be {row.dtype} of shape {wanted}")
        return jax.tree.unflatten(jax.tree.structure(specs), arrays.values())


def has_scenes(path: str | Path) -> bool:
    """Whether a dataset holds what is needed to learn to draw dreams."""
    with _opened(path) as file:
        return any(name.partition(".")[0] == "scene" for name in file.files)


def named(frames: Frames) -> dict[str, Any]:
    """Each leaf by the name that it has in a file."""
    return {
        jax.tree_util.keystr(path, simple=True, separator="."): leaf
        for path, leaf in jax.tree.leaves_with_path(frames)
    }


@contextlib.contextmanager
def _opened(given: str | Path) -> Iterator[Any]:
    if not (path := paths.as_path(given)).is_file():
        raise InputError(f"there is no dataset {path}")
    try:
        with np.load(path, allow_pickle=False) as file:
            yield file
    except InputError:
        raise
    except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is not a whole dataset from `collect` or `write_dataset` ({error})"
        ) from error


def _settings(params: EnvParams) -> dict[str, float]:
    return {} if params is None else {name: float(x) for name, x in params.settings().items()}


def _describe(env: GameEnv) -> str:
    """The game and its options. Levels from files are known by a checksum of their text."""
    game: Any = env.game
    text = repr(game)
    if isinstance(game, HasLevels):
        levels = [
            f"file {zlib.crc32(level.encode()):08x}" if "\n" in level else level
            for level in game.portable(game.levels)
        ]
        text = text.replace(repr(game.levels), repr(tuple(levels)))
    text += " masked" if env.masked else ""
    text += f" paying {env.reward.name}" if env.reward else ""
    return text + (f" stacked {env.frame_stack} deep" if env.frame_stack > 1 else "")
