"""Learning in a frozen model of a teacher's play: collect, fit, and then dream."""

from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import Field

from arcade_jax.config.schema import MAX_EPISODES
from arcade_jax.config.settings import Count, Fractions, Resumable, Text
from arcade_jax.envs.randomness import key_of
from arcade_jax.errors import InputError
from arcade_jax.storage.folder import RunFolder
from arcade_jax.world_model import stages
from arcade_jax.world_model.dream_env import DreamParams, find_starts
from arcade_jax.world_model.dreaming import Dreamer, DreamInputs


class FrozenDreamer(Dreamer):
    """The learner `dream`. Its steps are imagined ones."""

    class Config(Dreamer.Config):
        """The learner dream: PPO inside a frozen model of a teacher's play."""

        until: Resumable[Literal["model", "agent"]] = "agent"
        """The last stage to run."""
        teacher: Text = "pacman-ppo"
        """The policy whose play is recorded."""
        episodes: Annotated[Count, Field(le=MAX_EPISODES)] = 1000
        """How many episodes are recorded."""
        noise: Annotated[Fractions, Field(min_length=1)] = (0.0, 0.1, 0.3, 0.6)
        """Shares of random actions, which the episodes take in turn."""
        dataset: Text | None = None
        """A file from `collect`, to use instead of recording."""
        model_updates: Annotated[Count, Field(lt=2**31)] = 2000
        """Gradient steps of the model."""

        def unread(self) -> dict[str, str]:
            names = ("teacher", "episodes", "noise") if self.dataset else ()
            return super().unread() | dict.fromkeys(names, "when a dataset is given")

    config: Config
    counts_real_steps = False

    def check_sources(self) -> None:
        if self.env.frame_stack > 1:
            raise InputError("frame_stack must be 1 for a frozen model, whose GRU sees the motion")
        stages.check(self.run)

    def prepare(
        self, folder: RunFolder, say: Callable[..., None], quiet: bool
    ) -> DreamInputs | None:
        weights, replay = stages.fit_model(self.fit, folder, say, quiet=quiet)
        if self.config.until == "model":
            say("A new run beside this one will reuse its model.")
            return None
        starts = find_starts(self.model, weights, key_of(self.run.run.seed), replay)
        inputs = self.inputs
        return DreamInputs(inputs.params, inputs.total_updates, DreamParams(weights, starts))
