"""Pac-Man."""
