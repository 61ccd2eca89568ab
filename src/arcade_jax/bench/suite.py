"""The list of benchmarks. Each runs in a process of its own, which prints its result as JSON."""

import dataclasses
import json
import pkgutil
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

from arcade_jax.errors import InputError


@dataclasses.dataclass(frozen=True)
class Case:
    """A function of `ours` or `peers`, and the cases whose fastest it is held against."""

    function: str
    arguments: dict[str, Any] = dataclasses.field(default_factory=dict)
    against: tuple[str, ...] = ()
    frames: int = 1  # a step, where the peer's step is one frame

    @property
    def is_peer(self) -> bool:
        return self.function.startswith("peers:")


def _env(game: str, obs: str, *against: str, frames: int = 1, **options: int) -> Case:
    return Case("ours:env", {"game": game, "obs": obs, **options}, against, frames)


def _training(preset: str, *against: str) -> Case:
    return Case("ours:training", {"preset": preset}, against)


def _replay(preset: str, capacity: int, *against: str) -> Case:
    return Case("ours:replay", {"preset": preset, "capacity": capacity}, against)


_CNN = {"preset": "pacman-ppo-reference"}
CASES = {
    "peer-jumanji-pacman": Case("peers:jumanji_env", {"name": "PacMan-v1"}),
    "env-pacman-features": _env("pacman", "features", "peer-jumanji-pacman"),
    "env-pacman-grid": _env("pacman", "grid", "peer-jumanji-pacman"),
    "env-pacman-pixels": _env("pacman", "pixels"),
    "train-pacman-ppo": _training("pacman-ppo", "peer-jumanji-pacman"),
    "train-pacman-ppo-arcade": _training("pacman-ppo-arcade"),
    "train-pacman-ppo-reference": _training("pacman-ppo-reference"),
    "cnn-outside-scan": Case("ours:gradient", _CNN | {"in_scan": False}),
    "cnn-inside-scan": Case("ours:gradient", _CNN | {"in_scan": True}, ("cnn-outside-scan",)),
    "peer-gymnax-pong": Case("peers:gymnax_pong"),
    "env-pong-state": _env("pong", "state", "peer-gymnax-pong", frames=4),
    "peer-envpool-pong": Case("peers:envpool_pong"),
    "peer-ale-pong": Case("peers:ale_pong"),
    "env-pong-pixels": _env("pong", "pixels", "peer-envpool-pong", "peer-ale-pong"),
    "env-pong-return": _env("pong-return", "pixels"),
    "train-pong-ppo": _training("pong-ppo"),
    "train-pong-ppo-pixels": _training("pong-ppo-pixels"),
    "peer-sb3-pong": Case("peers:stable_baselines_pong"),
    "train-pong-ppo-reference": _training("pong-ppo-reference", "peer-sb3-pong"),
    "peer-jumanji-snake": Case("peers:jumanji_env", {"name": "Snake-v1"}),
    "env-snake-grid": _env("snake", "grid", "peer-jumanji-snake", size=12),  # Jumanji's size
    "env-snake-egocentric": _env("snake", "egocentric"),
    "env-snake-features": _env("snake", "features"),
    "env-snake-pixels": _env("snake", "pixels"),
    "train-snake-ppo": _training("snake-ppo"),
    "train-snake-dqn": _training("snake-dqn"),
    "replay-features-1k": _replay("snake-dqn", 1000),
    "replay-features-1m": _replay("snake-dqn", 10**6, "replay-features-1k"),
    "replay-pixels-1k": _replay("pong-dqn", 1000),
    "replay-pixels-1m": _replay("pong-dqn", 10**6, "replay-pixels-1k"),
    "peer-emulated-platformer": Case("peers:emulated_platformer"),
    "env-platformer-tiles": _env("platformer", "tiles", "peer-emulated-platformer"),
    "env-platformer-pixels": _env("platformer", "pixels", "peer-emulated-platformer"),
    "train-platformer-ppo": _training("platformer-ppo"),
}


def run(only: list[str], peers: str | None) -> Iterator[dict[str, Any]]:
    """Runs the cases whose names hold any of `only`, with what they are held against.

    Args:
        only: Parts of names; empty for all.
        peers: The Python of an environment that has the peers. Without it they are left out.
    """
    chosen = [name for name in CASES if any(part in name for part in only or [""])]
    if not chosen:
        raise InputError(f"no benchmark matches {' '.join(only)}; choose from {', '.join(CASES)}")
    wanted = {*chosen, *(other for name in chosen for other in CASES[name].against)}
    speeds: dict[str, float] = {}
    for name, case in CASES.items():
        python = peers if case.is_peer else sys.executable
        if name not in wanted or python is None:
            continue
        done = subprocess.run([python, "-m", __name__, name], capture_output=True, text=True)
        if done.returncode:
            raise ChildProcessError(f"benchmark {name} failed:\n{done.stderr[-2000:]}")
        if (result := json.loads(done.stdout.splitlines()[-1])) is None:
            continue  # The peer does not run on that Python.
        row = {"name": name, **result}
        speeds[name] = row["steps_per_second"]
        if rivals := [other for other in case.against if other in speeds]:
            fastest = max(rivals, key=speeds.__getitem__)
            row |= {"against": fastest, "ratio": case.frames * speeds[name] / speeds[fastest]}
        yield row


if __name__ == "__main__":
    _case = CASES[sys.argv[1]]
    print(json.dumps(pkgutil.resolve_name(f"{__package__}.{_case.function}")(**_case.arguments)))
