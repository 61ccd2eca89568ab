"""`python -m arcade_jax` is the `arcade-jax` command."""

import sys

from arcade_jax.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
