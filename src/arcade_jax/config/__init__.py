"""Settings and presets. Nothing here imports JAX, so `--help` is instant."""
