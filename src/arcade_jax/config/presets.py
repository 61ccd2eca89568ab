"""Named configs. A plain preset is tuned for the least time to a high score."""

import dataclasses
import shlex
from typing import Any

from arcade_jax.config import overrides
from arcade_jax.config.schema import Config
from arcade_jax.errors import require_known


@dataclasses.dataclass(frozen=True)
class Preset:
    """Settings, and those that replace them on a GPU or TPU."""

    summary: str
    settings: dict[str, Any]
    on_accelerator: dict[str, Any] = dataclasses.field(default_factory=dict)


_PACMAN = Preset(
    "Pac-Man at difficulty 2, from features",
    dict(
        env="pacman",
        obs="features",
        difficulty=2,
        network="per_action",
        hidden=(32, 32),
        num_envs=512,
        rollout_steps=32,
        optimizer="muon",
        learning_rate=5e-3,
        gamma=0.995,
        best_by="success",
        greedy=True,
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
    dict(compute_dtype="bfloat16", log_every=20 * 16_384),
)

PRESETS = {
    "pacman-ppo": _PACMAN,
    "pacman-ppo-reference": _PACMAN_REFERENCE,
}


def resolve(name: str, *, accelerator: bool) -> Config:
    """A preset's config, sized for the device."""
    require_known("preset", name, PRESETS)
    preset = PRESETS[name]
    sized = preset.settings | (preset.on_accelerator if accelerator else {})
    return overrides.from_settings({"preset": name, **sized})


def command(config: Config, *, accelerator: bool) -> str:
    """The command that trains `config` on such a device."""
    words = ["arcade-jax", "train", config.preset]
    base = resolve(config.preset, accelerator=accelerator) if config.preset in PRESETS else config
    usual = overrides.flatten(base.model_dump())
    for name, value in overrides.flatten(config.model_dump()).items():
        if value != usual[name]:
            if isinstance(value, dict):
                value = tuple(f"{key}={entry}" for key, entry in value.items())
            words += [
                f"--{name.replace('_', '-')}",
                *(value if isinstance(value, tuple) else [value]),
            ]
    return shlex.join(map(str, words))
