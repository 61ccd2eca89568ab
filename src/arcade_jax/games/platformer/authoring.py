"""Writes the built-in levels and their solutions.

Run `python -m arcade_jax.games.platformer.authoring` after a change to the rules, with `--levels`
only if the levels themselves are to be replaced, which voids every result measured on them.
"""

import argparse

from arcade_jax.games.platformer import catalogue, generator, search
from arcade_jax.games.platformer.game import Platformer
from arcade_jax.games.platformer.kinds import THEMES

# A level's seed is its name, except where a scripted player did well in what that gave.
_OTHER_SEEDS = {"3-1": 3, "4-1": 1, "5-1": 1, "5-2": 2, "6-3": 1, "7-4": 3, "8-4": 1}


def write_levels() -> None:
    """Each world has one stage in each theme, and difficulty rises evenly from 0 to 1."""
    for index, name in enumerate(catalogue.NAMES):
        theme, difficulty = THEMES[index % len(THEMES)], index / (len(catalogue.NAMES) - 1)
        seed = f"{name}/{_OTHER_SEEDS[name]}" if name in _OTHER_SEEDS else name
        (catalogue.FOLDER / f"{name}.txt").write_text(generator.generate(theme, difficulty, seed))


def write_solutions() -> None:
    """One line a level: its name, and a digit for each action."""
    lines = []
    for name, actions in search.solve(Platformer()).items():
        if actions is None:
            raise RuntimeError(f"found no way through {name}")
        lines.append(f"{name} {''.join(map(str, actions))}\n")
    search.SOLUTIONS.write_text("".join(lines))


if __name__ == "__main__":
    _parser = argparse.ArgumentParser(description=__doc__)
    _parser.add_argument("--levels", action="store_true", help="replace the levels too")
    if _parser.parse_args().levels:
        write_levels()
    write_solutions()
