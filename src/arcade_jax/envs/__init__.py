"""The env contract, and what turns a game into an env."""
