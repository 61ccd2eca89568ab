"""The shipped policies. Each folder is the `policy` of a run of the preset that it is named for."""

from pathlib import Path


def policies() -> dict[str, Path]:
    """Their folders by name."""
    return {path.name: path for path in sorted(Path(__file__).parent.glob("*-*"))}
