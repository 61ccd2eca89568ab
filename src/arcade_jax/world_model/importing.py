"""A user's own episodes as a dataset."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from arcade_jax.envs.env import EnvParams, Spec, Tree
from arcade_jax.envs.game import GameEnv
from arcade_jax.errors import InputError, require_known
from arcade_jax.rl.replay import FLAG, Frames, pack
from arcade_jax.world_model import datasets
from arcade_jax.world_model.recording import observed, recorded_spec

_ROUNDING = 1e-6  # the share of its range by which a real value may overstep it


def write_dataset(
    out: str | Path,
    env: GameEnv,
    episodes: Iterable[Mapping[str, Any]],
    *,
    params: EnvParams = None,
) -> Path:
    """Writes episodes into a new `.npz` file, which `train` takes as its `dataset`.

    Args:
        out: The file to write.
        env: The game that they were played in, from `make`, with a `frame_stack` of 1.
        episodes: A dict for each episode of `T` steps, in any iterable:
            `obs`, `[T + 1, ...]`: what the reset and each step showed, as the env lays it out;
            `action` and `reward`, `[T]`;
            `terminated`: whether the game ended rather than being cut short, once or for each step;
            `action_mask`, `[T + 1, A]`, in a game that has one;
            `died`, `[T]`, optional: whether a step lost a life or the game; by default, an ending;
            `scene`, `[T + 1, ...]`, optional: from `env.game.scene`, so that dreams can be drawn.
        params: The game's params. If given, a run with other params refuses the file.
    """
    out = datasets.require_new(out)
    if not isinstance(env, GameEnv):
        raise InputError(f"env must be one that `make` returned, not {env!r}")
    if env.frame_stack > 1:
        raise InputError("a dataset holds single frames; make the env with frame_stack=1")
    if isinstance(episodes, Mapping) or not isinstance(episodes, Iterable):
        raise InputError("episodes must be a list of dicts, with one for each episode")
    parts: list[Frames] = []
    for index, episode in enumerate(episodes):
        try:
            parts.append(_packed(episode, env))
            if (parts[0].scene is None) != (parts[-1].scene is None):
                raise InputError("either all episodes have a scene, or none has")
        except InputError as error:
            raise InputError(f"episode {index}: {error}") from None
    if not parts:
        raise InputError("episodes is empty")
    datasets.save(out, parts, env, params)
    return out


def _packed(episode: Mapping[str, Any], env: GameEnv) -> Frames:
    specs = recorded_spec(env)
    needed = ["obs", "action", "reward", "terminated", *(["action_mask"] if env.masked else [])]
    if not isinstance(episode, Mapping):
        raise InputError(f"it must be a dict, not a {type(episode).__name__}")
    for name in episode:
        require_known("key", name, [*needed, "died", *(["scene"] if specs.scene else [])])
    if missing := [name for name in needed if name not in episode]:
        raise InputError(f"it has no {missing[0]}")
    if not (steps := np.size(episode["action"])):
        raise InputError("it has no steps")

    def read(name: str, spec: Tree, count: int) -> Tree:
        return _checked(name, spec, episode[name], count) if name in episode else None

    terminated = episode["terminated"]
    if np.ndim(terminated) == 0:
        terminated = np.append(np.zeros(steps - 1), terminated)
    terminated = _checked("terminated", FLAG, terminated, steps)
    if terminated[:-1].any():
        raise InputError(f"it goes on after it terminated, at step {terminated.argmax()}")
    action, reward = read("action", specs.action, steps), read("reward", specs.reward, steps)
    died = read("died", FLAG, steps) if "died" in episode else terminated
    # A frame holds the transition that led to it, and none led to the first.
    led: dict[str, Any] = dict(action=action, reward=reward, terminated=terminated, died=died)
    led = {name: np.insert(values, 0, 0) for name, values in led.items()}
    led["first"] = np.arange(steps + 1) == 0
    obs = observed(
        read("obs", env.observation_spec, steps + 1),
        read("action_mask", Spec.classes(2, env.num_actions), steps + 1),
    )
    scene = read("scene", specs.scene, steps + 1)
    frames = Frames(obs, scene=scene, **led)
    return pack(frames, specs.replace(scene=None) if scene is None else specs)


def _checked(name: str, specs: Tree, given: Tree, count: int) -> Tree:
    """`count` values that fit `specs`, in its dtypes."""

    def check(path: Any, spec: Spec, leaf: Any) -> np.ndarray:
        where, shape = name + jax.tree_util.keystr(path), (count, *spec.shape)
        values = np.asarray(leaf)
        if values.dtype.kind not in "biuf":
            raise InputError(f"{where} must hold numbers, not {values.dtype}")
        if values.shape != shape:
            raise InputError(f"{where} must have shape {shape}, not {values.shape}")
        if not np.isfinite(values).all():
            raise InputError(f"{where} holds a value that is not finite")
        whole = np.dtype(spec.dtype).kind != "f"
        slack = 0 if whole else _ROUNDING * (spec.high - spec.low)
        least, most = float(values.min()), float(values.max())
        if least < spec.low - slack or most > spec.high + slack:
            raise InputError(
                f"{where} must be from {spec.low:g} to {spec.high:g}, not {least:g} to {most:g}"
            )
        if whole and values.dtype.kind == "f" and (values % 1).any():
            raise InputError(f"{where} must hold whole numbers, and not be scaled")
        return values.astype(spec.dtype)

    try:
        return jax.tree.map_with_path(check, specs, given)
    except InputError:
        raise
    except (TypeError, ValueError):
        layout = jax.tree.map(lambda spec: [count, *spec.shape], specs)
        raise InputError(f"{name} must be laid out as {layout}") from None
