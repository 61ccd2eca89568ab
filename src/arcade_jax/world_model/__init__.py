"""A learned model of a game, and the env that it dreams."""
