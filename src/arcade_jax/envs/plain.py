"""Observations in a form that needs none of a game's own types."""

import jax

from arcade_jax.envs.env import Tree


def plain(obs: Tree) -> Tree:
    """Returns a lone leaf as it is, and any other pytree as a flat dict with keys like `"a/b"`."""
    named = {
        jax.tree_util.keystr(path, simple=True, separator="/"): leaf
        for path, leaf in jax.tree.leaves_with_path(obs)
    }
    return named.get("", named)
