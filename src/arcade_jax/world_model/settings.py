"""The settings of a world model and its dreams."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from arcade_jax import registry
from arcade_jax.config.settings import (
    Count,
    Fraction,
    Settings,
    Size,
    Sizes,
    Structural,
    Weight,
    Whole,
    listed,
)

NEXT_FRAME_SETTINGS = ("remembers", "motion_weight", "reshown_share")
SPRITE_SETTINGS = ("sprite_planes", "sprite_count")


class WorldConfig(Settings):
    """The world model of the learners dream and dream-online."""

    world_model: Structural[str] = "next-frame"
    """next-frame, rssm, sprites, or a registered one. Each has its own defaults for the rest."""
    pooled: Structural[bool] = False
    """Model what the fixed pooling of `network` makes of each frame. The agent is then an mlp."""
    memory_size: Structural[Size] = 64
    """The size of the deterministic state, which is the width of the GRU."""
    remembers: Structural[bool] = True
    """next-frame: if false, the model and the agent go by the last frame alone."""
    latent_variables: Structural[Annotated[Count, Field(le=1024)]] = 4
    """How many categorical variables the stochastic state holds."""
    latent_classes: Structural[Annotated[Count, Field(le=256)]] = 8
    """The classes of each."""
    model_hidden: Structural[Annotated[Size, Field(ge=2)]] = 128
    """The width of the model's dense layers."""
    model_channels: Structural[Sizes] = (32, 64, 64)
    """For images: the channels of each convolution. With none, dense layers read them whole."""
    sprite_planes: Structural[Annotated[tuple[Whole, ...], BeforeValidator(listed)]] = ()
    """sprites: the planes of the image on which things move."""
    sprite_count: Structural[Annotated[Count, Field(le=64)]] = 8
    """sprites: the most things that are on those planes at once."""
    reward_bins: Structural[Annotated[Size, Field(ge=3)]] = 63
    """Bins of the predicted reward."""
    window_length: Annotated[Size, Field(ge=2)] = 10
    """Frames in each window that it is fitted to."""
    window_count: Size = 96
    """Windows in each gradient step."""
    death_weight: Annotated[float, Field(gt=0)] = 1.0
    """A window that holds a lost life is drawn this many times as often as another."""
    model_optimizer: Structural[Literal["muon", "scaled-muon"]] = "muon"
    """scaled-muon suits inputs that are seldom lit, such as the cells of a grid."""
    model_learning_rate: Weight = 4e-3
    """Its rate. It falls to 0 over the last 70% of the steps."""
    real_weight: Weight = 6.0
    """The weight of the error of a real-valued observation, scaled to [-1, 1]."""
    motion_weight: Weight = 10.0
    """next-frame: the extra weight of a real-valued image's pixels that have just changed."""
    outcome_weight: Weight = 20.0
    """The weight of the losses on reward, ending and death."""
    representation_weight: Weight = 0.3
    """The weight of the representation loss, KL(posterior || stopped prior)."""
    free_nats: Weight = 0.1
    """A KL below this costs nothing."""
    reshown_share: Fraction = 0.5
    """next-frame: the share of windows that are fitted again, on its own predictions."""
    draw_dreams: Structural[bool] = True
    """Also fit a decoder of the game's scene. It is false with a dataset that holds none."""
    horizon: Size = 15
    """Steps in a dream."""
    dream_starts: Count = 200_000
    """How many states of real play the dreams set out from."""

    @model_validator(mode="before")
    @classmethod
    def _with_the_models_defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {**model_class(given).defaults, **given}

    @classmethod
    def implied(cls, given: dict[str, Any], inherited: dict[str, Any]) -> dict[str, Any]:
        """Another model starts from its own defaults, not from what suited the last."""
        old, new = model_class(inherited), model_class(inherited | given)
        if old is new:
            return {}
        return {name: cls.model_fields[name].default for name in old.defaults} | dict(new.defaults)

    def unread(self) -> dict[str, str]:
        names = model_class(dict(self)).ignores
        return dict.fromkeys(names, f"with world_model {self.world_model}")


def model_class(settings: dict[str, Any]) -> Any:
    """The subclass of `WorldModel` that some settings name."""
    name = settings.get("world_model", WorldConfig.model_fields["world_model"].default)
    return registry.look_up("world_model", str(name), registry.WORLD_MODELS)
