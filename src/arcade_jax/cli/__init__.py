"""The `arcade-jax` command. JAX is imported only once a command runs."""
