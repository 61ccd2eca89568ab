"""World models, and the learners that dream in them. These names are for a model of your own."""

from arcade_jax.world_model.model import Latent, Losses, Outcome, Windows, WorldModel
from arcade_jax.world_model.next_frame import NextFrame
from arcade_jax.world_model.rssm import RSSM

__all__ = ["RSSM", "Latent", "Losses", "NextFrame", "Outcome", "Windows", "WorldModel"]
