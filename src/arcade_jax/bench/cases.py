"""The list of benchmarks. A case comes after those that it is held against."""

import dataclasses
from collections.abc import Iterator
from typing import Any


@dataclasses.dataclass(frozen=True)
class Case:
    """A function of this package, `module:name`, and the cases whose fastest it is held against."""

    function: str
    arguments: dict[str, Any] = dataclasses.field(default_factory=dict)
    against: tuple[str, ...] = ()
    frames: int = 1  # a step, where the peer's step is one frame
    needs_accelerator: bool = False

    @property
    def is_peer(self) -> bool:
        return self.function.startswith("peers:")


_Cases = Iterator[tuple[str, Case]]

# Each game and observation, and the peers that give the same kind.
_ENVS = {
    ("pacman", "features"): ("peer-jumanji-pacman",),
    ("pacman", "places"): ("peer-jumanji-pacman",),
    ("pacman", "grid"): ("peer-jumanji-pacman",),
    ("pacman", "pixels"): ("peer-ale-ms-pacman",),
    ("pong", "state"): ("peer-gymnax-pong",),
    ("pong", "pixels"): ("peer-envpool-pong", "peer-ale-pong"),
    ("pong-return", "state"): (),
    ("pong-return", "pixels"): (),
    ("snake", "egocentric"): ("peer-jumanji-snake",),
    ("snake", "features"): ("peer-jumanji-snake",),
    ("snake", "grid"): ("peer-jumanji-snake",),
    ("snake", "pixels"): (),
    ("platformer", "tiles"): ("peer-emulated-platformer",),
    ("platformer", "pixels"): ("peer-emulated-platformer",),
}
_SIZES = (1, 128, 777, 1024, 16_384)  # nothing was tuned for 777
_PLAIN = ("pacman-ppo", "pong-ppo", "snake-ppo", "platformer-ppo", "snake-dqn", "pong-dqn")
_RAW = ("pacman-ppo-grid", "pong-ppo-cnn", "snake-ppo-pixels", "platformer-ppo-pixels")


def _peers() -> _Cases:
    yield "hardware-arithmetic", Case("hardware:arithmetic")
    yield "hardware-memory", Case("hardware:memory")
    yield "peer-jumanji-pacman", Case("peers:jumanji_env", {"name": "PacMan-v1"})
    yield "peer-jumanji-snake", Case("peers:jumanji_env", {"name": "Snake-v1"})
    yield "peer-gymnax-pong", Case("peers:gymnax_pong")
    yield "peer-envpool-pong", Case("peers:envpool_pong")
    yield "peer-ale-pong", Case("peers:ale", {"game": "pong"})
    yield "peer-ale-ms-pacman", Case("peers:ale", {"game": "ms_pacman"})
    yield "peer-emulated-platformer", Case("peers:emulated_platformer")
    yield "peer-sb3-pong", Case("peers:stable_baselines_pong")


def _game(game: str, obs: str, **more: Any) -> dict[str, Any]:
    return {"game": game, "obs": obs, **more} | (
        {"size": 12} if game == "snake" else {}
    )  # Jumanji's


def _envs() -> _Cases:
    for (game, obs), peers in _ENVS.items():
        frames = 4 if peers == ("peer-gymnax-pong",) else 1
        for size in _SIZES:
            against = peers if size == 1024 else ()
            yield (
                f"env-{game}-{obs}-{size}",
                Case("ours:env", _game(game, obs, num_envs=size), against, frames),
            )
        most = _game(game, obs, num_envs=2**15 if obs in ("pixels", "grid") else 2**20)
        yield f"env-{game}-{obs}-most", Case("ours:env", most, needs_accelerator=True)


def _adapters() -> _Cases:
    pairs = [pair for pair in _ENVS if pair[0] != "pong-return" and pair[1] != "places"]
    defaults = dict(reversed(pairs))
    for game, obs in pairs:
        for size in (128, 1024, 16_384) if defaults[game] == obs else (1024,):
            name, arguments = f"{game}-{obs}-{size}", _game(game, obs, num_envs=size)
            yield f"vector-{name}", Case("adapters:vector_env", arguments, (f"env-{name}",))
    for game, obs in defaults.items():
        name, arguments = f"{game}-{obs}", _game(game, obs)
        yield f"gymnasium-{name}", Case("adapters:gymnasium_env", arguments, (f"env-{name}-1",))
    for game, obs in defaults.items():
        name, arguments = f"{game}-{obs}", _game(game, obs)
        yield f"gymnax-{name}", Case("adapters:gymnax_env", arguments, (f"env-{name}-1024",))


def _learners() -> _Cases:
    def training(preset: str, *against: str, **settings: Any) -> Case:
        return Case("ours:training", {"preset": preset, **settings}, against)

    yield "train-pacman-ppo-one-device", training("pacman-ppo", devices=1)
    yield "train-pacman-ppo", training("pacman-ppo", "train-pacman-ppo-one-device")
    for preset in (*_PLAIN[1:], "pong-ppo-pixels", "pacman-pqn"):
        yield f"train-{preset}", training(preset)
    for preset in _RAW:
        yield f"train-raw-{preset}", training(preset, "hardware-arithmetic")
    for size in (1, 128, 1000, 16_384):
        yield f"train-pong-ppo-{size}", training("pong-ppo", num_envs=size, log_every=size * 2**12)
    yield "train-pong-ppo-reference", training("pong-ppo-reference", "peer-sb3-pong")
    for preset in ("pacman-ppo", "pong-ppo"):
        most = training(preset, num_envs=2**16, minibatches=16, compute_dtype="bfloat16")
        yield f"train-{preset}-most", dataclasses.replace(most, needs_accelerator=True)

    pairs = [{"learner": a, "game": b} for b in ("pong", "pacman") for a in ("ppo", "dqn", "pqn")]
    for pair in pairs:
        yield "rejax-{learner}-{game}".format(**pair), Case("rivals:rejax_learner", pair)
    for pair in pairs:
        name = "{learner}-{game}".format(**pair)
        yield f"learner-{name}", Case("rivals:our_learner", pair, (f"rejax-{name}",))
    yield "rejax-race", Case("rivals:rejax_race", {"seed": 1})
    yield "learner-race", Case("rivals:our_race", {"seed": 1}, ("rejax-race",))


def _parts() -> _Cases:
    cnn = {"preset": "pacman-ppo-reference", "batch": 128}
    yield (
        "cnn-outside-scan",
        Case("ours:gradient", cnn | {"in_scan": False}, ("hardware-arithmetic",)),
    )
    yield "cnn-inside-scan", Case("ours:gradient", cnn | {"in_scan": True}, ("cnn-outside-scan",))
    most = cnn | {"in_scan": True, "batch": 2048, "steps": 32}
    yield "cnn-most", Case("ours:gradient", most, ("hardware-arithmetic",), needs_accelerator=True)
    for preset in ("snake-dqn", "pong-dqn"):
        small, large = ({"preset": preset, "capacity": size} for size in (1000, 10**6))
        yield f"replay-{preset}-1k", Case("ours:replay", small)
        yield f"replay-{preset}-1m", Case("ours:replay", large, (f"replay-{preset}-1k",))
    for game in ("pacman", "pong", "snake", "platformer"):
        yield f"render-{game}", Case("ours:rendering", {"game": game, "num_envs": 128})
    for policy, episodes in [("pacman-ppo", 1), ("pacman-ppo", 1024), ("pong-ppo", 128)]:
        arguments = {"policy": policy, "episodes": episodes}
        yield f"evaluate-{policy}-{episodes}", Case("ours:evaluation", arguments)
    for preset in ("pong-ppo", "pong-dqn"):
        yield f"save-{preset}", Case("ours:saving", {"preset": preset})
    yield "collect-pacman", Case("world:collecting", {"policy": "pacman-ppo", "episodes": 250})
    dream, limit = {"preset": "pacman-dream"}, ("hardware-arithmetic",)
    yield "fit-pacman-dream", Case("world:fitting", dream, limit)
    reference = {"preset": "pacman-dream-reference"}
    yield "fit-most", Case("world:fitting", reference, limit, needs_accelerator=True)
    yield "imagine-pacman-dream", Case("world:imagining", dream)


def _commands() -> _Cases:
    for name, line in {
        "help": "--help",
        "list": "list",
        "eval": "eval pacman-ppo",
        "video": "watch pacman-ppo --out game.mp4",
        "export": "export pacman-ppo",
    }.items():
        yield f"command-{name}", Case("commands:whole", {"line": line})
    for preset in _PLAIN:
        yield f"start-{preset}", Case("commands:first_update", {"preset": preset})

    def in_a_row(lines: list[str], *against: str) -> Case:
        arguments = {"lines": lines, "warm_up": f"{lines[0]} --total-steps 1"}
        return Case("commands:in_a_row", arguments, against)

    short, longer = "train pong-ppo --total-steps 3e6", "train pong-ppo --total-steps 4e7"
    yield "seeds-8-runs", in_a_row([f"{short} --seed {seed}" for seed in range(8)])
    yield "seeds-8-in-one", in_a_row([f"{short} --seeds 8"], "seeds-8-runs")
    yield "wandb-disabled", in_a_row([longer])
    yield "wandb-offline", in_a_row([f"{longer} --wandb offline"], "wandb-disabled")


CASES = dict([*_peers(), *_envs(), *_adapters(), *_learners(), *_parts(), *_commands()])
