"""Every setting of a run. A name is unique across sections, so it can be given without its own."""

import itertools
import math
import os
from pathlib import PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictBool, model_validator

MAX_EPISODES = 10**7


def read_number(value: Any) -> Any:
    """Reads text such as `1e6` or `1_000`, which YAML and the command line leave as it is."""
    try:
        number = float(value) if isinstance(value, str) else value
    except ValueError:
        return value
    return int(number) if isinstance(number, float) and number.is_integer() else number


def _text(value: Any) -> Any:
    """Takes a path or a number as text."""
    return str(value) if isinstance(value, os.PathLike) or type(value) in (int, float) else value


def _file(value: Any) -> Any:
    """Keeps a path object from being taken for a built-in name, such as the levels `all`."""
    bare = isinstance(value, os.PathLike) and len(PurePath(value).parts) == 1
    return f"./{value}" if bare else _text(value)


def _none(value: Any) -> Any:
    """Reads the word that lifts a limit."""
    return None if isinstance(value, str) and value.lower() in ("none", "null") else value


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Whole = Annotated[int, BeforeValidator(read_number), Field(ge=0)]
Count = Annotated[int, BeforeValidator(read_number), Field(ge=1)]
Weight = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Size = Annotated[Count, Field(le=2**16)]
Sizes = Annotated[tuple[Size, ...], BeforeValidator(_listed), Field(max_length=64)]
Text = Annotated[str, BeforeValidator(_text)]
Fractions = Annotated[tuple[Fraction, ...], BeforeValidator(_listed)]
Numbers = Annotated[
    tuple[Annotated[int | float, BeforeValidator(read_number)], ...], BeforeValidator(_listed)
]
Names = Annotated[tuple[Text, ...], BeforeValidator(_listed)]
Source = Annotated[str, BeforeValidator(_file)]
Limit = Annotated[Count | None, BeforeValidator(_none)]
Option = Annotated[
    StrictBool | int | float | Source | tuple[Source, ...] | None, BeforeValidator(read_number)
]


class Section(BaseModel):
    """A frozen, checked group of settings."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )


class RunConfig(Section):
    """The learner, length, seeds, evaluation and records."""

    learner: Literal["ppo", "dqn", "pqn", "dream", "dream-online"] = "ppo"
    """dream is PPO inside a model of a teacher's play; dream-online needs no teacher."""
    seed: Annotated[Whole, Field(lt=2**30)] = 0
    """The first seed."""
    seeds: Annotated[Count, Field(le=1024)] = 1
    """How many seeds to train in one program, counting up from the first."""
    total_steps: Count = 10_000_000
    """Env steps for each seed, rounded up to whole updates."""
    stop_at_score: Annotated[float | None, BeforeValidator(_none)] = None
    """Stop once each seed has had an evaluation with this mean score; none to go on."""
    log_every: Count = 500_000
    """Env steps between lines of metrics."""
    eval_every: Count = 5_000_000
    """Env steps between evaluations."""
    eval_episodes: Annotated[Count, Field(le=100_000)] = 250
    """Episodes in each evaluation during training."""
    final_episodes: Annotated[Count, Field(le=MAX_EPISODES)] = 1000
    """Fresh episodes on which the best policy is scored at the end."""
    best_by: Literal["score", "success", "progress"] = "score"
    """The mean that decides which evaluation was best."""
    greedy: bool = False
    """Whether the trained policy takes its likeliest action rather than sampling."""
    save_seconds: Weight = 120.0
    """Seconds between checkpoints, or more if saving would take 5% of the time; 0 is always."""
    devices: Limit = None
    """The most devices that each process uses; by default all accelerators, or what suits a CPU."""
    wandb: Literal["disabled", "offline", "online"] = "disabled"
    """Weights & Biases mode. Only online uploads anything."""
    wandb_project: Text | None = None
    """Its project; by default WANDB_PROJECT, or arcade_jax."""
    wandb_entity: Text | None = None
    """Its user or team; by default yours."""
    wandb_name: Text | None = None
    """The run's name there, which also groups its seeds; by default the run folder's."""
    wandb_tags: Names = ()
    """The run's tags there."""


class GameConfig(Section):
    """The env, as it is evaluated."""

    env: str = "pacman"
    """A built-in or registered game."""
    obs: str | None = None
    """The kind of observation; by default the game's first."""
    frame_stack: Limit = None
    """Frames in each image; by default what suits the observation."""
    reward: Text | None = None
    """A registered function to pay in place of the game's own rewards."""
    options: dict[str, Option] = {}
    """Further options of `make`, as NAME=VALUE."""
    params: dict[str, Option] = {}
    """Changes to the game's params, such as rewards, as NAME=VALUE."""


class ModelConfig(Section):
    """The network."""

    network: str = "mlp"
    """The torso: mlp, cnn, per_action, centroids, or a registered one."""
    hidden: Sizes = (128, 128)
    """Widths of the torso's dense layers."""
    head_hidden: Sizes = ()
    """Widths of the layers that the policy head and the value head each have for themselves."""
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
    crop: tuple[Fraction, Fraction] = (0.0, 1.0)
    """centroids: the top and bottom of the part that is read, as shares of the image's height."""
    strips: Fractions = ()
    """centroids: where it is cut into strips, as shares of the image's width."""
    layer_norm: bool = False
    """Normalise each of the torso's layers before its ReLU."""
    recurrent: Annotated[Whole, Field(le=2**16)] = 0
    """PPO: the width of a GRU after the torso; 0 for none."""
    previous_actions: Annotated[Whole, Field(le=64)] = 0
    """PPO: how many of its last actions the network is shown."""
    compute_dtype: Literal["float32", "bfloat16"] = "float32"
    """The type that layers compute in. Weights are always float32."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not len(self.channels) == len(self.kernels) == len(self.strides):
            raise ValueError("channels, kernels and strides must be equally long")
        if list(self.strips) != sorted(self.strips):
            raise ValueError("strips must rise")
        if self.crop[0] >= self.crop[1]:
            raise ValueError("crop must give the top before the bottom")
        return self


class LearningConfig(Section):
    """What all agents share."""

    num_envs: Annotated[Count, Field(le=2**20)] = 256
    """Games played side by side."""
    rollout_steps: Size = 32
    """Steps of each game between updates."""
    epochs: Annotated[Count, Field(le=1024)] = 1
    """PPO and PQN: passes over each rollout."""
    minibatches: Size = 8
    """Gradient steps in each pass. DQN takes this many after each rollout."""
    optimizer: Literal["adam", "muon", "rmsprop"] = "adam"
    """With muon, the hidden layers' matrices use Muon and all else Adam."""
    learning_rate: Weight = 2.5e-4
    """The rate at the start."""
    learning_rate_anneal: Fraction = 1.0
    """The last share of the run, over which the rate falls linearly to 0."""
    max_gradient_norm: Annotated[float, Field(gt=0)] = 0.5
    """Longer gradients are scaled down to this."""
    gamma: Fraction = 0.99
    """The discount."""
    reward_scaling: Literal["return", "standardize", "clip", "none"] = "return"
    """Divide by the deviation of the return, standardise the reward, clip it to 1, or leave it."""

    @property
    def steps_per_update(self) -> int:
        return self.num_envs * self.rollout_steps


class PPOConfig(Section):
    """Proximal policy optimisation, in the game or in a dream."""

    gae_lambda: Fraction = 0.95
    """The lambda of generalised advantage estimation."""
    clip: Weight = 0.2
    """How far the probability ratio may move from 1."""
    value_weight: Weight = 0.5
    """The weight of the value's squared error."""
    entropy_weight: Weight = 0.01
    """The weight of the entropy bonus at the start."""
    final_entropy_weight: Weight = 0.01
    """Its weight once annealed. Unless it is given, it is at most entropy_weight."""
    entropy_anneal: Fraction = 1.0
    """The first share of the run, over which it moves from one to the other."""
    curiosity_weight: Weight = 0.0
    """The weight of the bonus from random network distillation (RND); 0 turns it off."""
    curiosity_layers: Annotated[Sizes, Field(min_length=1)] = (256, 128)
    """Widths of the RND networks, the output last."""
    curiosity_learning_rate: Weight = 1e-4
    """The rate of the RND predictor."""


class QConfig(Section):
    """DQN and PQN."""

    final_epsilon: Fraction = 0.01
    """The share of random actions, once it has fallen from 1."""
    epsilon_anneal: Fraction = 0.2
    """The first share of the run, over which it falls."""
    dueling: bool = False
    """Give the state's value and each action's advantage a head of their own."""
    q_lambda: Fraction = 0.65
    """PQN: the lambda of its returns."""
    replay_capacity: Annotated[Count, Field(le=2**30)] = 100_000
    """DQN and dream-online: the most frames kept."""
    batch_size: Annotated[Count, Field(le=2**20)] = 128
    """DQN: samples in each gradient step."""
    warm_up_steps: Whole = 2000
    """DQN: env steps before it starts to learn."""
    target_period: Annotated[Count, Field(lt=2**31)] = 100
    """DQN: gradient steps between copies to the target network; 1 is the same as having none."""
    double: bool = False
    """DQN: the network picks the next action, and the target network values it."""
    n_step: Annotated[Count, Field(le=256)] = 1
    """DQN: rewards summed before a value stands in for the rest."""


class CurriculumConfig(Section):
    """How one of the game's params changes during training."""

    curriculum: Literal["none", "schedule", "adaptive", "mixed", "levels"] = "none"
    """Move through the stages by time or success, mix them all, or favour unlearned levels."""
    stage_param: str = "difficulty"
    """The param that changes."""
    stages: Numbers = ()
    """Its value in each stage."""
    stage_starts: Fractions = ()
    """schedule: the share of the run at which each stage begins, 0 first."""
    stage_threshold: float = 0.0
    """adaptive: the mean score of training episodes that a check must exceed."""
    stage_streak: Count = 2
    """adaptive: how many checks in a row must do so."""
    stage_check_steps: Count = 50_000
    """adaptive: the least env steps between checks."""
    stage_check_episodes: Count = 10
    """adaptive: the least finished episodes that a check reads."""
    stage_min_steps: Whole = 0
    """adaptive: a stage lasts at least this many env steps."""
    stage_max_steps: Limit = None
    """adaptive: a stage ends after this many, whatever the score."""
    level_floor: Annotated[float, Field(gt=0)] = 0.1
    """levels: a level's weight is its recent failure rate plus this."""
    extra_levels: Annotated[tuple[Source, ...], BeforeValidator(_listed)] = ()
    """levels: further levels that are trained on but not scored."""
    extra_share: Fraction = 0.5
    """levels: their share of the episodes."""

    @property
    def staged(self) -> bool:
        return self.curriculum not in ("none", "levels")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.staged and not self.stages:
            raise ValueError(f"stages must not be empty when curriculum is {self.curriculum}")
        starts = self.stage_starts
        if self.curriculum == "schedule" and (
            len(starts) != len(self.stages)
            or starts[0] != 0
            or any(a >= b for a, b in itertools.pairwise(starts))
        ):
            raise ValueError("stage_starts must rise from 0, with one value for each of stages")
        if self.stage_min_steps > (self.stage_max_steps or math.inf):
            raise ValueError("stage_min_steps must not exceed stage_max_steps")
        return self


class WorldConfig(Section):
    """The world model, for an agent that learns in its dreams."""

    until: Literal["model", "agent"] = "agent"
    """The last stage to run."""
    teacher: Text = "pacman-ppo"
    """The policy whose play is recorded."""
    episodes: Annotated[Count, Field(le=MAX_EPISODES)] = 1000
    """How many episodes are recorded."""
    noise: Annotated[Fractions, Field(min_length=1)] = (0.0, 0.1, 0.3, 0.6)
    """Shares of random actions, which the episodes take in turn."""
    dataset: Text | None = None
    """A file from `collect`, to use instead of recording."""
    real_envs: Size = 8
    """Online: real games played side by side."""
    round_steps: Size = 256
    """Online: steps of each in a round."""
    round_model_updates: Size = 100
    """Online: gradient steps of the model in a round."""
    round_agent_updates: Size = 10
    """Online: PPO updates in a round."""
    memory_size: Size = 64
    """The width of the GRU."""
    latent_variables: Annotated[Count, Field(le=1024)] = 4
    """How many categorical variables the state holds."""
    latent_classes: Annotated[Count, Field(le=256)] = 8
    """The classes of each."""
    model_hidden: Annotated[Size, Field(ge=2)] = 128
    """The width of the model's dense layers."""
    model_channels: Annotated[Sizes, Field(min_length=1)] = (32, 64, 64)
    """For images: the channels of each convolution."""
    reward_bins: Annotated[Size, Field(ge=3)] = 63
    """Bins of the predicted reward."""
    model_updates: Annotated[Count, Field(lt=2**31)] = 2000
    """Frozen: gradient steps of the model."""
    window_length: Annotated[Size, Field(ge=2)] = 10
    """Frames in each window that it is fitted to."""
    window_count: Size = 96
    """Windows in each gradient step."""
    death_weight: Annotated[float, Field(gt=0)] = 1.0
    """A window that holds a lost life is drawn this many times as often as another."""
    model_learning_rate: Weight = 4e-3
    """Its rate, with Muon. It falls to 0 over the last 70% of the steps."""
    real_weight: Weight = 6.0
    """The weight of the absolute error of a real-valued observation, scaled to [-1, 1]."""
    motion_weight: Weight = 10.0
    """The extra weight of a real-valued image's pixels that have just changed."""
    outcome_weight: Weight = 20.0
    """The weight of the losses on reward, ending and death."""
    representation_weight: Weight = 0.3
    """The weight of the pull of the posterior toward the prior."""
    free_nats: Weight = 0.1
    """A gap between the two that is smaller than this costs nothing."""
    reshown_share: Fraction = 0.5
    """The share of windows that are fitted again, now showing the model its own guesses."""
    horizon: Size = 15
    """Steps in a dream."""
    dream_starts: Count = 200_000
    """How many states of real play the dreams set out from."""


class Config(Section):
    """All that defines a run."""

    preset: Annotated[str, Field(pattern=r"^[\w-]*$")]  # it names the run's folder
    run: RunConfig = RunConfig()
    game: GameConfig = GameConfig()
    model: ModelConfig = ModelConfig()
    learning: LearningConfig = LearningConfig()
    ppo: PPOConfig = PPOConfig()
    q: QConfig = QConfig()
    staging: CurriculumConfig = CurriculumConfig()
    world: WorldConfig = WorldConfig()

    @property
    def dreams(self) -> bool:
        return self.run.learner in ("dream", "dream-online")

    @property
    def learns_q(self) -> bool:
        return self.run.learner in ("dqn", "pqn")

    @model_validator(mode="after")
    def _check(self) -> Self:
        learning, model = self.learning, self.model
        if self.dreams and self.staging.curriculum != "none":
            raise ValueError("curriculum must be none in a dream, which has no game to change")
        if self.run.learner != "dream" and (self.world.until == "model" or self.world.dataset):
            raise ValueError("until and dataset are for learner dream, which fits a frozen model")
        if self.dreams and (model.recurrent or model.previous_actions):
            raise ValueError(
                "recurrent and previous_actions must be 0: a dream's state is its memory"
            )
        if self.learns_q and (
            model.recurrent or model.previous_actions or self.ppo.curiosity_weight
        ):
            raise ValueError("recurrent, previous_actions and curiosity_weight are for PPO only")
        if model.recurrent and learning.num_envs % learning.minibatches:
            raise ValueError(
                f"minibatches ({learning.minibatches}) must divide num_envs ({learning.num_envs}) "
                "when the network is recurrent"
            )
        if self.run.learner != "dqn" and learning.steps_per_update % learning.minibatches:
            raise ValueError(
                f"minibatches ({learning.minibatches}) must divide num_envs x rollout_steps "
                f"({learning.num_envs} x {learning.rollout_steps})"
            )
        return self
