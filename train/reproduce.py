"""Reruns the results page, piece by piece. Run again, it goes on where it stopped.

Each piece is a list of commands, whose output is printed and kept in `<out>/<piece>.log`.
"""

import argparse
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def trained(preset: str, seeds: str, flags: str = "", then: str = "") -> list[str]:
    """Trains each seed, and then runs `then` on it, with RUN for its folder."""
    lines = []
    for seed in seeds.split():
        run = "-".join([preset, *flags.replace("--", "").split(), seed])
        lines.append(f"train {preset} --seed {seed} {flags} --run-dir {run} --resume")
        lines += [then.replace("RUN", run)] if then else []
    return lines


IN_ALE = "eval RUN --ale --seed 100"
CONSTANT = "--learning-rate 1e-3 --learning-rate-anneal 0 --epsilon-anneal 0.033 --eval-every 5e5"
SHORT = "--seeds 3 --total-steps 5e6 --final-entropy-weight 0.002"
ADDITIONS = [
    "",
    "--curiosity-weight 0.1 --curiosity-layers 64 32",
    "--curriculum schedule --stages 0 1 2 --stage-starts 0 0.1 0.375",
]
BASELINE_GAMES = [
    "pacman",
    "pacman --options masked=true",
    "pacman --difficulty 3",
    "pong --params noop_max=30 --episodes 100",
    "pong --params noop_max=30 --episodes 100 --difficulty 3",
    "pong-return",
    "snake",
    "platformer --levels 1-1",
    "platformer --episodes 3200",
    "platformer --levels generated:count=250:seed=7",
]
CPU = {
    "pacman-ppo-grid": trained("pacman-ppo-grid", "1"),
    "pacman-ppo-masked": trained("pacman-ppo-masked", "1"),
    "pong-ppo-cnn": trained("pong-ppo-cnn", "1", then=f"{IN_ALE} --episodes 100"),
    "snake-ppo-pixels": trained("snake-ppo-pixels", "1", then="eval RUN --sample --seed 100"),
    "platformer-ppo-pixels": trained("platformer-ppo-pixels", "1"),
    "additions": [
        line for flags in ADDITIONS for line in trained("pacman-ppo-grid", "1", f"{SHORT} {flags}")
    ],
    "references": trained("pong-dqn-reference", "1", "--stop-at-score 9.9 --eval-every 2000")
    + trained("snake-dqn-reference", "1", "--stop-at-score 20.3 --eval-every 2500"),
    "pacman-ppo": trained("pacman-ppo", "1 2 3"),
    "pong-ppo": trained("pong-ppo", "1 2 3"),
    "pong-ppo-pixels": trained("pong-ppo-pixels", "1 2", then=IN_ALE),
    "pong-dqn": trained("pong-dqn", "1 2")
    + trained("pong-dqn", "1", f"--total-steps 9e6 {CONSTANT}"),
    "snake-dqn": trained("snake-dqn", "1 2 3"),
    "snake-ppo": trained("snake-ppo", "1 2") + trained("snake-ppo-features", "1 2 3"),
    "platformer-ppo-level": trained("platformer-ppo-level", "1 2 3"),
    "platformer-ppo": trained(
        "platformer-ppo", "1 2", then="eval RUN --levels generated:count=250:seed=7 --seed 100"
    ),
    "pqn": [
        line
        for game in ("pacman", "pong", "snake", "platformer")
        for line in trained(f"{game}-pqn", "1")
    ],
    "pacman-dream": [*trained("pacman-dream", "1 2"), "dream_accuracy.py"],
    "pong-dream": trained("pong-dream", "1 2") + trained("pong-dream", "1", "--world-model rssm"),
    "pacman-dream-grid": trained("pacman-dream-grid", "1"),
    "pacman-dream-rssm": trained("pacman-dream-rssm", "1"),
    "snake-dream": trained("snake-dream", "1"),
    "pong-dream-100k": [
        *trained("pong-dream-100k", "1 2 3"),
        *(
            f"eval pong-dream-100k-{seed} --ale --seed 100 --final --episodes 20 --sticky {sticky}"
            for seed in "123"
            for sticky in (0, 0.25)
        ),
        *trained("pong-dqn-100k", "1", "--final-episodes 30"),
    ],
    "online": trained("pacman-dream-online", "11 12 13 14 15")
    + trained("pacman-ppo-few-steps", "11", "--seeds 5"),
    "study": ["pong_study.py --out pong-study"],
    "baselines": [
        *(
            f"eval {player} --seed 100 --env {game}"
            for game in BASELINE_GAMES
            for player in ("random", "scripted")
        ),
        *trained("pacman-ppo", "1", "--options masked=true"),
    ],
    "shipped": [
        "eval pacman-ppo --seed 100 --episodes 10000",
        "eval pacman-ppo-arcade --seed 100",
        *(
            f"eval {name} --seed 100 --suite --episodes 100"
            for name in ("pong-ppo", "pong-ppo-pixels")
        ),
    ],
}
PRESETS = [
    "pacman-ppo",
    "pacman-ppo-grid",
    "pacman-ppo-masked",
    "pong-ppo",
    "pong-ppo-cnn",
    "snake-ppo-pixels",
    "platformer-ppo-pixels",
    "snake-ppo",
    "snake-dqn",
    "pong-dqn",
    "platformer-ppo",
    "pacman-dream",
    "pong-dream",
    "pacman-ppo-reference",
    "pong-ppo-reference",
    "snake-dqn-reference",
    "pong-dqn-reference",
    "platformer-ppo-reference",
    "pacman-dream-reference",
]
BENCHES = {"envs": "env-pacman-grid-most env-snake-grid-most", "training": "ppo-most"}
BENCHES |= {
    "arithmetic": "cnn-most fit-most",
    "other-envs": "features-most state-most pixels-most tiles-most",
}
ACCELERATOR = {
    f"bench-{name}": [f"bench {only} --out bench-{name}"] for name, only in BENCHES.items()
}
ACCELERATOR |= {preset: trained(preset, "1") for preset in PRESETS}
ACCELERATOR_SECONDS = 570


def run(line: str, out: Path, log: Path, seconds: int | None) -> bool:
    """Runs a command or a script of this folder. After `seconds` it gets SIGTERM, and so saves."""
    first, *rest = shlex.split(line)
    program = [str(HERE / first)] if first.endswith(".py") else ["-m", "arcade_jax", first]
    with log.open("a") as file:
        for stream in (file, sys.stdout):
            print(f"$ {line}", file=stream, flush=True)
        with subprocess.Popen(
            [sys.executable, "-u", *program, *rest],
            cwd=out,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                printed = process.communicate(timeout=seconds)[0]
            except (subprocess.TimeoutExpired, KeyboardInterrupt) as stop:
                os.killpg(process.pid, signal.SIGTERM)  # a benchmark has processes of its own
                printed = process.communicate()[0]
                if isinstance(stop, KeyboardInterrupt):
                    raise
        for stream in (file, sys.stdout):
            print(printed, file=stream, flush=True)
    return process.returncode == 0


def main() -> int:
    """Returns 1 if any piece is unfinished."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pieces", nargs="*", help="By default, all.")
    parser.add_argument(
        "--accelerator", action="store_true", help="The GPU's figures, each in under 10 minutes."
    )
    parser.add_argument("--out", type=Path, help="By default, runs/reproduce or runs/accelerator.")
    given = parser.parse_args()
    pieces, seconds = (ACCELERATOR, ACCELERATOR_SECONDS) if given.accelerator else (CPU, None)
    if unknown := set(given.pieces) - set(pieces):
        parser.error(f"unknown piece {unknown.pop()}; choose from {', '.join(pieces)}")
    out = (
        given.out or Path("runs", "accelerator" if given.accelerator else "reproduce")
    ).expanduser()
    out.mkdir(parents=True, exist_ok=True)
    unfinished = [
        name
        for name in given.pieces or pieces
        if not all(run(line, out, out / f"{name}.log", seconds) for line in pieces[name])
    ]
    print("Unfinished:", ", ".join(unfinished) or "none")
    return int(bool(unfinished))


if __name__ == "__main__":
    sys.exit(main())
