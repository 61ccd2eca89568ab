"""Starting and resuming runs, the loop that drives a learner, and its logs."""
