"""Learning in a frozen model of a teacher's play: collect, fit, and then dream."""

import contextlib
from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import Field

from arcade_jax.config import overrides
from arcade_jax.config.schema import MAX_EPISODES
from arcade_jax.config.settings import Count, Fractions, Resumable, Text
from arcade_jax.envs.factory import build_env
from arcade_jax.envs.randomness import key_of
from arcade_jax.errors import InputError
from arcade_jax.storage.folder import RunFolder
from arcade_jax.world_model import datasets, stages, teachers
from arcade_jax.world_model.dream_env import DreamParams, find_starts
from arcade_jax.world_model.dreaming import Dreamer, DreamInputs, game_of


class FrozenDreamer(Dreamer):
    """The learner `dream`. Its steps are imagined ones."""

    class Config(Dreamer.Config):
        """The learner dream: PPO inside a frozen model of a teacher's play."""

        until: Resumable[Literal["model", "agent"]] = "agent"
        """The last stage to run."""
        teacher: Text = "random"
        """The policy whose play is recorded, or random. A shipped one is taken if it suits."""
        episodes: Annotated[Count, Field(le=MAX_EPISODES)] = 1000
        """How many episodes are recorded."""
        noise: Annotated[Fractions, Field(min_length=1)] = (0.0, 0.1, 0.3, 0.6)
        """Shares of random actions, which the episodes take in turn."""
        dataset: Text | None = None
        """A file from `collect` or `write_dataset`, to use instead of recording."""
        model_updates: Annotated[Count, Field(lt=2**31)] = 2000
        """Gradient steps of the model."""

        @classmethod
        def implied(cls, given: dict[str, Any], inherited: dict[str, Any]) -> dict[str, Any]:
            """A teacher of the same game, and pictures only if there are scenes."""
            implied = super().implied(given, inherited)
            if overrides.is_complete(given):
                return implied
            if "teacher" not in inherited or given.get("env", inherited["env"]) != inherited["env"]:
                game = game_of(given, inherited)
                preferred = inherited["preset"], f"{game.env}-ppo"
                implied["teacher"] = teachers.suited_teacher(game, preferred)
            if given.get("dataset") and build_env(game_of(given, inherited))[0].game.scene_spec:
                with contextlib.suppress(InputError):  # `check_sources` says what is wrong
                    implied["draw_dreams"] = datasets.has_scenes(str(given["dataset"]))
            return implied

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
