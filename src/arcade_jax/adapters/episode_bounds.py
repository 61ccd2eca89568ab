"""The most steps that an episode can last, which gymnax code takes as the length of a scan."""

import functools

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from arcade_jax.adapters.gymnax_api import NO_LIMIT
from arcade_jax.envs.env import Tree
from arcade_jax.envs.game import Game
from arcade_jax.games.pacman import levels
from arcade_jax.games.pacman.game import Pacman
from arcade_jax.games.platformer.game import Platformer
from arcade_jax.games.platformer.state import FRAMES_PER_TICK
from arcade_jax.games.pong.returning import PongReturn
from arcade_jax.games.snake.game import Snake
from arcade_jax.games.snake.rules import STARTING_LENGTH


@functools.singledispatch
def longest_episode(game: Game, params: Tree) -> ArrayLike:
    """A game's time limit. If that depends on the state, no bound is known."""
    shapes = jax.eval_shape(lambda: game.reset(jax.random.key(0), game.default_params))
    try:
        return jnp.asarray(game.time_limit(shapes, params), jnp.int32)
    except (TypeError, ValueError):  # It tried to compute with a shape.
        return NO_LIMIT


@longest_episode.register
def _pacman(game: Pacman, params: Tree) -> ArrayLike:
    mazes = jnp.where(params.difficulty == levels.ARCADE, levels.LAST_LEVEL, 1)
    return mazes * params.maze_steps


@longest_episode.register
def _snake(game: Snake, params: Tree) -> ArrayLike:
    cells = game.size**2
    return (cells - STARTING_LENGTH) * cells * params.patience


@longest_episode.register
def _platformer(game: Platformer, params: Tree) -> ArrayLike:
    return jnp.minimum(params.max_steps, -(-params.clock * FRAMES_PER_TICK // game.frame_skip))


@longest_episode.register
def _pong_return(game: PongReturn, params: Tree) -> ArrayLike:
    return -(-params.balls * params.frames_per_ball // game.frame_skip)
