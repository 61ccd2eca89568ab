"""The games in Gymnasium and gymnax, and gymnax envs as games."""
