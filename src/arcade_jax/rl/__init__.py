"""Building blocks of reinforcement learning, as functions of arrays."""
