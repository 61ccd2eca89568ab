"""Named configs. A plain preset is tuned for the least time to a high score."""

import shlex

from arcade_jax.config import overrides
from arcade_jax.config.presets import pacman, platformer, pong, snake
from arcade_jax.config.schema import Config
from arcade_jax.errors import require_known

PRESETS = pacman.PRESETS | pong.PRESETS | snake.PRESETS | platformer.PRESETS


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
                changed = {k: v for k, v in value.items() if usual[name].get(k) != v}
                if levels := changed.pop("levels", None):
                    words += ["--levels", *(levels if isinstance(levels, tuple) else [levels])]
                if not (value := tuple(f"{k}={v}" for k, v in changed.items())):
                    continue
            words += [
                f"--{name.replace('_', '-')}",
                *(value if isinstance(value, tuple) else [value]),
            ]
    return shlex.join(map(str, words))
