"""Watching and playing in a window, and videos."""
