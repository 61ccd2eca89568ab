import os

import hypothesis
import pytest

# Set before anything imports W&B or JAX, and inherited by the processes that tests start.
os.environ |= {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"}
os.environ["JAX_PLATFORMS"] = os.environ.get("TEST_PLATFORM", "cpu")
os.environ["JAX_NUM_CPU_DEVICES"] = "4"
os.environ["IMAGEIO_FFMPEG_NO_PREVENT_SIGINT"] = "1"  # or imageio forks beside JAX's threads

# Tests spend most of their time compiling, which this shortens.
os.environ["XLA_FLAGS"] = "--xla_backend_optimization_level=1"

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_caches(tmp_path_factory):
    """Tests share compiled programs with each other, and leave the user's caches alone."""
    import jax

    home = tmp_path_factory.mktemp("cache")
    names = ("JAX_COMPILATION_CACHE_DIR", "WANDB_CACHE_DIR", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR")
    os.environ.update({name: str(home / name) for name in names})
    jax.config.update("jax_compilation_cache_dir", os.environ[names[0]])
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)


def pytest_collection_modifyitems(items):
    """The slowest files go first, so that the workers finish together."""
    slowest = ("test_pipeline.py", "test_commands.py", "test_devices.py", "test_pretrained.py")
    items.sort(key=lambda item: item.path.name not in slowest)
