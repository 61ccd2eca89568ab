"""The settings of every run. A learner and a curriculum each add those of their own `Config`.

A name is unique within a run, so it can be given without its section.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, SerializeAsAny, model_validator

from arcade_jax.config.settings import (
    Count,
    Cutoff,
    Fraction,
    Fractions,
    Limit,
    Names,
    Option,
    Radii,
    Resumable,
    Settings,
    Sizes,
    Source,
    Text,
    Weight,
    Whole,
)

MAX_EPISODES = 10**7


class RunConfig(Settings):
    """The learner, length, seeds, evaluation and records."""

    learner: str = "ppo"
    """ppo, dqn, pqn, dream, dream-online, or a registered learner."""
    init_from: Source | None = None
    """A policy to start from. The run takes its network, observation and game options."""
    seed: Annotated[Whole, Field(lt=2**30)] = 0
    """The first seed."""
    seeds: Annotated[Count, Field(le=1024)] = 1
    """How many seeds to train in one program, counting up from the first."""
    total_steps: Resumable[Count] = 10_000_000
    """Env steps for each seed, rounded up to whole updates."""
    stop_at_score: Resumable[Cutoff] = None
    """Stop once each seed has had an evaluation with this mean score; none to go on."""
    log_every: Resumable[Count] = 500_000
    """Env steps between lines of metrics."""
    eval_every: Resumable[Count] = 5_000_000
    """Env steps between evaluations."""
    eval_episodes: Resumable[Annotated[Count, Field(le=100_000)]] = 250
    """Episodes in each evaluation during training."""
    final_episodes: Resumable[Annotated[Count, Field(le=MAX_EPISODES)]] = 1000
    """Fresh episodes on which the best policy is scored at the end."""
    best_by: Resumable[Literal["score", "success", "progress"]] = "score"
    """The mean that decides which evaluation was best."""
    greedy: Resumable[bool] = False
    """Whether the trained policy takes its likeliest action rather than sampling."""
    save_seconds: Resumable[Weight] = 120.0
    """Seconds between checkpoints, or more if saving would take 5% of the time; 0 is always."""
    devices: Resumable[Limit] = None
    """The most devices that each process uses; by default all accelerators, or what suits a CPU."""
    wandb: Resumable[Literal["disabled", "offline", "online"]] = "disabled"
    """Weights & Biases mode. Only online uploads anything."""
    wandb_project: Resumable[Text | None] = None
    """Its project; by default WANDB_PROJECT, or arcade_jax."""
    wandb_entity: Resumable[Text | None] = None
    """Its user or team; by default yours."""
    wandb_name: Resumable[Text | None] = None
    """The run's name there, which also groups its seeds; by default the run folder's."""
    wandb_tags: Resumable[Names] = ()
    """The run's tags there."""


class GameConfig(Settings):
    """The env, as it is evaluated."""

    env: str = "pacman"
    """A built-in or registered game."""
    obs: str | None = None
    """The kind of observation; by default the game's first."""
    frame_stack: Limit = None
    """Frames in each image; by default what suits the observation."""
    reward: Text | None = None
    """A registered function to pay in place of the game's own rewards."""
    options: dict[str, Option] = {}  # noqa: RUF012 (pydantic copies it)
    """Further options of `make`, as NAME=VALUE."""
    params: dict[str, Option] = {}  # noqa: RUF012
    """Changes to the game's params, such as rewards, as NAME=VALUE."""


class ModelConfig(Settings):
    """The network."""

    model_config = ConfigDict(extra="allow")  # the settings that its torso reads

    network: str = "mlp"
    """The torso: mlp, cnn, per_action, centroids, foveated, extremes, or a registered one."""
    head_hidden: Sizes = ()
    """Widths of the layers that the policy head and the value head each have for themselves."""
    compute_dtype: Resumable[Literal["float32", "bfloat16"]] = "float32"
    """The type that layers compute in. Weights are always float32."""


class TorsoConfig(Settings):
    """A torso reads those of these that it has a field for."""

    hidden: Sizes = (128, 128)
    """Widths of the torso's dense layers."""
    layer_norm: bool = False
    """Normalise each of the torso's layers before its ReLU."""
    channels: Sizes = (32, 64, 64)
    """cnn: the channels of each convolution."""
    kernels: Sizes = (8, 4, 3)
    """cnn: the kernel size of each."""
    strides: Sizes = (4, 2, 1)
    """cnn: the stride of each."""
    padding: Annotated[Whole, Field(le=64)] = 0
    """cnn: zeros added at each edge before each."""
    subtract_background: bool = False
    """cnn: subtract from each row of each frame its darkest pixel."""
    downsampling: Annotated[Count, Field(le=64)] = 1
    """cnn: first shrink each image by this factor, with a fixed bilinear filter."""
    frame_differences: bool = False
    """cnn: show the newest frame and the changes between frames, in place of the stack."""
    fovea_plane: Whole | None = None
    """foveated: the plane of the newest frame whose brightest cell is the centre of the view."""
    fovea_cell: Annotated[Count, Field(le=64)] = 1
    """foveated: the side of that cell, in pixels."""
    fovea_rings: Radii = (0, 1, 2, 3, 4, 8, 32)
    """foveated: how far from the centre each ring of bins ends, in pixels."""
    crop: tuple[Fraction, Fraction] = (0.0, 1.0)
    """centroids: the top and bottom of the part that is read, as shares of the image's height."""
    strips: Fractions = ()
    """centroids: where it is cut into strips, as shares of the image's width."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not len(self.channels) == len(self.kernels) == len(self.strides):
            raise ValueError("channels, kernels and strides must be equally long")
        if list(self.strips) != sorted(self.strips):
            raise ValueError("strips must rise")
        if list(self.fovea_rings) != sorted(set(self.fovea_rings)):
            raise ValueError("fovea_rings must rise")
        if self.crop[0] >= self.crop[1]:
            raise ValueError("crop must give the top before the bottom")
        return self


class Config(Settings):
    """All that defines a run."""

    preset: Annotated[str, Field(pattern=r"^[\w-]*$")]  # it names the run's folder
    run: RunConfig
    game: GameConfig
    model: ModelConfig
    learning: SerializeAsAny[Any]  # the learner's `Config`
    staging: SerializeAsAny[Any]  # the curriculum's

    def __hash__(self) -> int:
        return hash((self.preset, self.run))

    @property
    def sections(self) -> tuple[Settings, ...]:
        return self.run, self.game, self.model, self.learning, self.staging

    def settings(self, mode: Literal["python", "json"] = "python") -> dict[str, Any]:
        """Every setting by its own name."""
        flat: dict[str, Any] = {"preset": self.preset}
        for section in self.sections:
            flat |= section.model_dump(mode=mode)
        return flat

    def of_policy(self) -> "Config":
        """Without the run's seed, length and logging, so that all its policies are of one kind."""
        return self.model_copy(update={"run": RunConfig(learner=self.run.learner)})

    def all_marked(self, mark: str) -> set[str]:
        """The names of the settings that are "resumable", or "structural"."""
        return set().union(*(section.marked(mark) for section in self.sections))
