"""`python -m arcade_jax` is the `arcade-jax` command."""

from arcade_jax.cli.main import script

if __name__ == "__main__":
    script()
