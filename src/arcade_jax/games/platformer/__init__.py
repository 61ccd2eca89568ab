"""A side-scrolling platformer, with levels as plain text."""
