"""Learners: `init` and `update` as pure functions, for the runner to drive."""
