"""Pong, equal to the Arcade Learning Environment's frame for frame."""
