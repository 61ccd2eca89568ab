import jax
import pytest
from games import recordings


@pytest.fixture(scope="session")
def record():
    """From a size to actions, and the states and timesteps after them: `[games, steps, ...]`."""

    def record(size):
        steps = recordings.recording({6: "snake", 16: "snake-large"}[size]).steps
        played = steps.actions.clip(0, 3), steps.after.game, steps.timesteps
        return jax.tree.map(lambda leaf: leaf.swapaxes(0, 1), played)

    return record
