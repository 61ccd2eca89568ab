"""The games. Each keeps its rules, observations and drawing in separate files."""
