"""Named configs. A plain preset is tuned for the least time to a high score."""

import dataclasses
import shlex
from typing import Any

from arcade_jax.config import overrides
from arcade_jax.config.schema import Config
from arcade_jax.errors import require_known


@dataclasses.dataclass(frozen=True)
class Preset:
    """Settings, and those that are added or replaced on a CPU, and on a GPU or TPU."""

    summary: str
    settings: dict[str, Any]
    _: dataclasses.KW_ONLY
    on_cpu: dict[str, Any] = dataclasses.field(default_factory=dict)
    on_accelerator: dict[str, Any] = dataclasses.field(default_factory=dict)

    def but(self, summary: str, **settings: Any) -> "Preset":
        """A variant of this preset. `on_cpu` and `on_accelerator` add to this one's."""
        sized = {
            device: getattr(self, device) | settings.pop(device, {})
            for device in ("on_cpu", "on_accelerator")
        }
        return Preset(summary, self.settings | settings, **sized)


_PACMAN = Preset(
    "Pac-Man at difficulty 2, from features",
    dict(
        env="pacman",
        obs="features",
        difficulty=2,
        # Clearing the maze is the aim, so only dots, time, lives and the clear count.
        params=dict(
            death_reward=-100,
            game_over_reward=0,
            ghost_reward=0,
            fruit_reward=0,
            proximity_reward=0,
        ),
        network="per_action",
        hidden=(32, 32),
        head_hidden=32,
        total_steps=40_000_000,
        num_envs=512,
        rollout_steps=32,
        minibatches=32,
        optimizer="muon",
        learning_rate=5e-3,
        gamma=0.98,
        gae_lambda=0.8,
        value_weight=1.0,
        eval_every=10_000_000,
        entropy_weight=0.01,
        final_entropy_weight=0.005,
        best_by="success",
        greedy=True,
    ),
    on_accelerator=dict(
        hidden=(64, 64),
        head_hidden=64,
        total_steps=60_000_000,
        num_envs=4096,
        minibatches=16,
        log_every=2_000_000,
        eval_every=20_000_000,
    ),
)

_PACMAN_ARCADE = _PACMAN.but(
    "Pac-Man by the arcade's rules (difficulty 3), level after level",
    difficulty=3,
    gamma=0.99,
    best_by="score",
    on_accelerator=dict(
        hidden=(128, 128),
        head_hidden=128,
        total_steps=800_000_000,
        num_envs=8192,
        learning_rate=3e-3,
        log_every=10_000_000,
        eval_every=250_000_000,
    ),
)

_PACMAN_REFERENCE = Preset(
    "pacman-ai's PPO: a CNN on the grid, with curiosity and a curriculum (needs an accelerator)",
    dict(
        env="pacman",
        obs="grid",
        frame_stack=4,
        difficulty=2,
        network="cnn",
        channels=(64, 128, 128),
        kernels=(3, 3, 3),
        strides=(1, 2, 2),
        padding=1,
        hidden=512,
        head_hidden=256,
        total_steps=8000 * 16_384,
        num_envs=128,
        rollout_steps=128,
        epochs=4,
        minibatches=8,
        learning_rate=2.5e-4,
        entropy_weight=0.15,
        final_entropy_weight=0.01,
        entropy_anneal=0.7,
        reward_scaling="standardize",
        curiosity_weight=0.1,
        curriculum="schedule",
        stages=(0, 1, 2),
        stage_starts=(0, 800 / 8000, 3000 / 8000),
        greedy=True,
        log_every=16_384,
        eval_episodes=100,
    ),
    on_accelerator=dict(compute_dtype="bfloat16", log_every=20 * 16_384),
)

_PACMAN_DREAM = Preset(
    "Pac-Man learned only inside a frozen world model",
    _PACMAN.settings
    | dict(
        obs="places",
        dream=True,
        teacher="pacman-ppo",
        episodes=3000,
        noise=(0.0, 0.1, 0.2, 0.35, 0.5),
        dream_view="decoded",
        total_steps=4_000_000,
        rollout_steps=16,
        minibatches=16,
        greedy=False,
        best_by="progress",
        log_every=100_000,
        eval_every=1_000_000,
        eval_episodes=100,
    ),
)

_PONG_SHARED: dict[str, Any] = dict(
    env="pong",
    obs="state",
    params=dict(noop_max=30),
    # On difficulty 0 alone, half of all seeds settle for long rallies and a score near 18. The
    # short opponent of difficulties 1 and 3 teaches the shot that wins a point at once.
    curriculum="mixed",
    stages=(0, 1, 2, 3),
    rollout_steps=64,
    optimizer="muon",
    learning_rate_anneal=0.6,
    gae_lambda=0.85,
    value_weight=4.0,
    entropy_weight=0.003,
    final_entropy_weight=0,
    greedy=True,
    eval_episodes=100,
    final_episodes=100,
)

_PONG = Preset(
    "Pong at all four difficulties, from its state",
    _PONG_SHARED,
    on_cpu=dict(
        hidden=(64, 64, 64),
        total_steps=70_000_000,
        num_envs=512,
        minibatches=16,
        learning_rate=4e-3,
        learning_rate_anneal=1.0,
        gamma=0.995,
        entropy_weight=0.015,
        eval_every=25_000_000,
    ),
    on_accelerator=dict(
        hidden=(128, 128, 128),
        total_steps=300_000_000,
        num_envs=2048,
        learning_rate=5e-3,
        log_every=5_000_000,
        eval_every=100_000_000,
    ),
)

_PONG_PIXELS = _PONG.but(
    "Pong from 84 x 84 frames, pooled into centroids",
    obs="pixels",
    network="centroids",
    crop=(0.16, 0.93),  # the court
    strips=(0.135, 0.865),  # each paddle's lane, and the middle
    rollout_steps=128,
    on_cpu=dict(
        hidden=(96, 96, 96),
        stages=(0, 1),  # all four would need twice the steps
        total_steps=110_000_000,
        num_envs=256,
        epochs=2,  # frames cost more than gradients
        learning_rate=3e-3,
        gamma=0.99,
        gae_lambda=0.9,
        entropy_weight=0.02,
        eval_every=55_000_000,
    ),
    on_accelerator=dict(total_steps=200_000_000),
)

_PONG_CNN = Preset(
    "Pong from 84 x 84 frames with the Nature CNN, tuned for time (needs an accelerator)",
    _PONG_SHARED
    | dict(
        obs="pixels",
        network="cnn",
        subtract_background=True,
        hidden=512,
        total_steps=45_000_000,
        num_envs=512,
        rollout_steps=32,
        learning_rate=2e-3,
        gae_lambda=0.9,
        value_weight=2.0,
        entropy_weight=0.02,
        final_entropy_weight=0.002,
        log_every=16_384,
        eval_every=50_000_000,
    ),
    on_accelerator=dict(compute_dtype="bfloat16", log_every=1_000_000),
)

_PONG_REFERENCE = Preset(
    "The published Pong PPO: the Nature CNN on 8 envs (needs an accelerator)",
    dict(
        env="pong",
        obs="pixels",
        params=dict(noop_max=30),
        network="cnn",
        channels=(32, 64, 64),
        kernels=(8, 4, 3),
        strides=(4, 2, 1),
        hidden=512,
        total_steps=25_000_000,
        num_envs=8,
        rollout_steps=128,
        epochs=4,
        minibatches=4,
        learning_rate=2.5e-4,
        clip=0.1,
        reward_scaling="clip",
        log_every=1024,
        eval_every=1_000_000,
        eval_episodes=10,
        final_episodes=100,
    ),
    on_accelerator=dict(compute_dtype="bfloat16", log_every=100 * 1024),
)

# The published comparison, with its budget and stage limits as they stand. It evaluates 10 episodes
# every 50,000 steps to advance; here the training episodes are read instead.
_DIRECT: dict[str, Any] = dict(
    difficulty=3,
    curriculum="none",
    stages=(),
    total_steps=25_000_000,
    greedy=False,
    eval_every=500_000,
    eval_episodes=20,
)
_CURRICULUM = _DIRECT | dict(
    curriculum="adaptive",
    stages=(0, 1, 2, 3),
    stage_threshold=15,
    stage_streak=2,
    stage_check_steps=50_000,
    stage_min_steps=1_000_000,
    stage_max_steps=10_000_000,
)
_PONG_STUDY = Preset(  # the same on every device
    "", _PONG_SHARED | dict(hidden=(64, 64), learning_rate=0.01, log_every=100_000)
)

PRESETS = {
    "pacman-ppo": _PACMAN,
    "pacman-ppo-arcade": _PACMAN_ARCADE,
    "pacman-ppo-reference": _PACMAN_REFERENCE,
    "pacman-dream": _PACMAN_DREAM,
    "pong-ppo": _PONG,
    "pong-ppo-pixels": _PONG_PIXELS,
    "pong-ppo-cnn": _PONG_CNN,
    "pong-ppo-reference": _PONG_REFERENCE,
    "pong-ppo-direct": _PONG_STUDY.but("The Pong study: difficulty 3 throughout", **_DIRECT),
    "pong-ppo-curriculum": _PONG_STUDY.but("The Pong study: from 0 up to 3", **_CURRICULUM),
    "pong-ppo-direct-pixels": _PONG_REFERENCE.but("The full-size study's direct run", **_DIRECT),
    "pong-ppo-curriculum-pixels": _PONG_REFERENCE.but("Its curriculum run", **_CURRICULUM),
}


def resolve(name: str, *, accelerator: bool) -> Config:
    """A preset's config, sized for the device."""
    require_known("preset", name, PRESETS)
    preset = PRESETS[name]
    sized = preset.settings | (preset.on_accelerator if accelerator else preset.on_cpu)
    return overrides.from_settings({"preset": name, **sized})


def command(config: Config, *, accelerator: bool) -> str:
    """The command that trains `config` on such a device."""
    words = ["arcade-jax", "train", config.preset]
    base = resolve(config.preset, accelerator=accelerator) if config.preset in PRESETS else config
    usual = overrides.flatten(base.model_dump())
    for name, value in overrides.flatten(config.model_dump()).items():
        if value not in (usual[name], None):
            if isinstance(value, dict):
                value = tuple(f"{k}={v}" for k, v in value.items() if usual[name].get(k) != v)
            words += [
                f"--{name.replace('_', '-')}",
                *(value if isinstance(value, tuple) else [value]),
            ]
    return shlex.join(map(str, words))
