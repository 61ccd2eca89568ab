"""The real game, in the Arcade Learning Environment, behind the observations of this one."""

import collections
import dataclasses
from typing import Any

import jax
import numpy as np

from arcade_jax.envs.env import TimeStep
from arcade_jax.envs.game import GameEnv
from arcade_jax.envs.jax_settings import in_32_bits
from arcade_jax.errors import InputError, require_extra
from arcade_jax.games.pong import features, rules
from arcade_jax.games.pong.game import Pong, PongParams

# Where the console's memory holds each field of `rules.Console`.
_UNSIGNED_BYTES = {
    "serve_in": 11,
    "opponent_score": 13,
    "player_score": 14,
    "ball_x": 49,
    "opponent_y": 50,
    "player_y": 51,
    "ball_y": 54,
    "player_next_y": 60,
}
_DOWNWARD_VELOCITY, _LEFTWARD_VELOCITY = 56, 58
_BUTTONS, _FIRE_RELEASED = 64, 0x80


class RealPong:
    """A batch of matches in ALE/Pong-v5, stepped on the host.

    A `TimeStep` holds NumPy arrays with a leading `[num_envs]` axis. Its observation is the one
    that `env` would give, taken from the emulator's screen or memory. Sticky actions, no-op starts,
    rewards and endings are ALE's own. Each env plays one match, and then keeps returning its final
    `TimeStep`. A field of `params` may have one value for each env.

    Raises:
        InputError: If `env` is not Pong, or ALE is not installed.
    """

    def __init__(self, env: GameEnv, params: PongParams, *, num_envs: int, seed: int) -> None:
        if not isinstance(env.game, Pong):
            raise InputError(f"only Pong can be played in ALE, not {type(env.game).__name__}")
        if num_envs < 1:
            raise InputError(f"num_envs must be at least 1, not {num_envs}")
        settings, structure = jax.tree.flatten(params)
        self.matches = [
            Match(env.game, env.frame_stack, jax.tree.unflatten(structure, values))
            for values in zip(*(np.broadcast_to(x, num_envs) for x in settings), strict=True)
        ]
        self._seeds = np.random.default_rng(seed)
        observe = in_32_bits(jax.jit(jax.vmap(features.features)))
        self._features = observe if env.game.obs == "state" else None

    def reset(self) -> TimeStep:
        """Starts a new match in every env."""
        for match in self.matches:
            match.reset(int(self._seeds.integers(2**31)))
        return self._batch()

    def step(self, actions: np.ndarray) -> TimeStep:
        """Plays one action, `[num_envs]`, in each match that is not over."""
        valid = np.clip(np.asarray(actions), 0, len(rules.ACTION_NAMES) - 1)
        for match, action in zip(self.matches, valid, strict=True):
            if not match.timestep.last:
                match.step(int(action))
        return self._batch()

    def close(self) -> None:
        """Frees the emulators."""
        for match in self.matches:
            match.emulator.close()

    def _batch(self) -> TimeStep:
        batch = jax.tree.map(lambda *xs: np.array(xs), *(match.timestep for match in self.matches))
        if self._features is None:
            return batch
        return batch.replace(obs=np.asarray(self._features(batch.obs)))


class Match:
    """One emulator under Gymnasium's Atari preprocessing.

    Attributes:
        emulator: The wrapped Gymnasium env.
        console: What the emulator reveals of its state. That leaves out the counts of frames and
            hits, the last hitter, and which way a knob at the end of its travel is being turned.
        timestep: The latest one. Unless the game has pixels, its `obs` is `console`.
    """

    console: rules.Console
    timestep: TimeStep

    def __init__(self, game: Pong, frame_stack: int, params: PongParams) -> None:
        gymnasium = _import_gymnasium()
        wrappers = gymnasium.wrappers
        emulator = gymnasium.make(
            "ALE/Pong-v5",
            obs_type="grayscale",
            frameskip=1,
            mode=int(params.mode),
            difficulty=int(params.difficulty),
            repeat_action_probability=float(params.sticky),
            disable_env_checker=True,
        )
        self._ale = emulator.unwrapped.ale
        self._pixels = game.obs == "pixels"
        self._opening = jax.device_get(in_32_bits(rules.start)(params.mode, params.difficulty))
        self._knobs: collections.deque[int] = collections.deque(maxlen=2)
        # A wrapper deep-copies its arguments, and a bound method would take the emulator along.
        emulator = wrappers.TransformObservation(emulator, lambda x: self._note_knob(x), None)
        emulator = wrappers.AtariPreprocessing(
            emulator, int(params.noop_max), game.frame_skip, game.size
        )
        self.emulator = wrappers.FrameStackObservation(emulator, frame_stack)

    def reset(self, seed: int) -> None:
        """Starts a new match."""
        self._knobs.clear()
        frames, _ = self.emulator.reset(seed=seed)
        self.console = self._read_console()
        self._score = self._returns = 0
        self._emit(frames, 0.0, first=True, terminated=False, truncated=False)

    def step(self, action: int) -> None:
        """Plays one action."""
        frames, reward, terminated, truncated, _ = self.emulator.step(action)
        before, self.console = self.console, self._read_console()
        self._score += reward
        self._returns += int(rules.player_returned(before, self.console))
        self._emit(frames, reward, first=False, terminated=terminated, truncated=truncated)

    def _emit(
        self, frames: np.ndarray, reward: float, *, first: bool, terminated: bool, truncated: bool
    ) -> None:
        fields: dict[str, Any] = {
            "obs": np.moveaxis(frames, 0, -1) if self._pixels else self.console,
            "reward": np.float32(reward),
            "discount": np.float32(not terminated),
            "first": first,
            "terminated": terminated,
            "truncated": truncated and not terminated,
            "score": np.float32(self._score),
            "success": terminated and self._score > 0,
            "progress": np.float32(self.console.player_score / rules.WINNING_SCORE),
            "info": {"balls_returned": np.int32(self._returns)},
        }
        self.timestep = TimeStep(**fields)

    def _note_knob(self, screen: np.ndarray) -> np.ndarray:
        """Runs after every frame. The knob is outside the console, so it is not in memory."""
        snapshot = self._ale.cloneState().__getstate__()  # It opens with the two knobs' ohms.
        self._knobs.append(int.from_bytes(snapshot[:4], "little"))
        return screen

    def _read_console(self) -> rules.Console:
        memory = self._ale.getRAM()
        signed = memory.view(np.int8)
        turned = np.sign(self._knobs[-1] - self._knobs[0])
        name = ("", "LEFT", "RIGHT")[turned] + ("" if memory[_BUTTONS] & _FIRE_RELEASED else "FIRE")
        values = {field: memory[address] for field, address in _UNSIGNED_BYTES.items()} | {
            "velocity_x": -signed[_LEFTWARD_VELOCITY],
            "velocity_y": signed[_DOWNWARD_VELOCITY],
            "knob": self._knobs[-1],
            "action": rules.ACTION_NAMES.index(name or "NOOP"),
        }
        typed = {name: getattr(self._opening, name).dtype.type(x) for name, x in values.items()}
        return dataclasses.replace(self._opening, **typed)


def _import_gymnasium() -> Any:
    with require_extra("ale"):
        import ale_py
        import cv2  # noqa: F401 (the preprocessing resizes with it)
        import gymnasium
    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    return gymnasium
