"""What a preset is."""

import dataclasses
from typing import Any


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
