"""Running learners: the loop, run folders, checkpoints and logs."""
