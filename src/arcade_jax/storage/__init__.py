"""Run folders, checkpoints, stored policies, and the formats that they have had."""
