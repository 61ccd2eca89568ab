"""Scores, statistics, reports and their plots."""
