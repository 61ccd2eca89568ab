"""What a preset is."""

import dataclasses
from typing import Any

from arcade_jax.config.schema import RunConfig

_SCALED = ("num_envs", "batch_size", "replay_capacity", "total_steps", "log_every", "eval_every")


@dataclasses.dataclass(frozen=True)
class Preset:
    """Settings, and those that are added or replaced on a CPU, and on a GPU or TPU."""

    summary: str
    settings: dict[str, Any]
    _: dataclasses.KW_ONLY
    on_cpu: dict[str, Any] = dataclasses.field(default_factory=dict)
    on_accelerator: dict[str, Any] = dataclasses.field(default_factory=dict)

    def widened(self, factor: int, **also: Any) -> "Preset":
        """On an accelerator, the same gradient steps with `factor` times the envs and samples."""
        usual = RunConfig().model_dump() | self.settings
        scaled = {name: factor * usual[name] for name in _SCALED if name in usual}
        return dataclasses.replace(self, on_accelerator=scaled | also)

    def but(self, summary: str, **settings: Any) -> "Preset":
        """A variant of this preset. `on_cpu` and `on_accelerator` add to this one's."""
        sized = {
            device: getattr(self, device) | settings.pop(device, {})
            for device in ("on_cpu", "on_accelerator")
        }
        return Preset(summary, self.settings | settings, **sized)
