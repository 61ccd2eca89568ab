"""The network of the world model `sprites`: shared layers for each sprite, and their sum."""

from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import struct
from jax import Array
from jax.typing import DTypeLike

from arcade_jax.envs.arrays import once
from arcade_jax.nets.torsos import dense, flatten
from arcade_jax.world_model.boards import ABSENT, MOVES, Board

_RANGES = (1.0, 8.0)  # cells, over which an offset to another kind of sprite saturates
_TINY = 1e-7
_FLIP_GAIN = 10  # a table's entries move by only the learning rate in a step
_RARELY = 4.0  # the logit with which, at first, nothing is born


class Births(struct.PyTreeNode):
    """Logits of the sprites that may appear, each from anywhere."""

    kind: Array  # float32 [B, count, kinds + 1]; the last is none
    row: Array  # float32 [B, count, H]
    column: Array  # float32 [B, count, W]


class Forecast(struct.PyTreeNode):
    """Logits of one step. All after `died` hold given the death, or the lack of one, `dies`."""

    reward: Array  # float32 [B, bins]
    died: Array  # float32 [B]
    dies: Array  # bool [B]
    terminated: Array  # float32 [B]
    moves: Array  # float32 [B, count, kinds * 9 + 1]; of `Board.destinations`, and of vanishing
    births: Births
    flips: Array  # float32 [2, kinds, 2, C]; as `Board.draw` takes them, and the same at every step
    features: Array  # [B, F]; from which the other leaves are decoded


class SpriteNetwork(nn.Module):
    """Forecasts a step from a board, its sprites, and a `[B, F]` context that holds the action."""

    board: Board
    width: int
    reward_bins: int
    dtype: DTypeLike

    @nn.compact
    def __call__(
        self, cells: Array, sprites: Array, context: Array, decide: Callable[[Array], Array]
    ) -> Forecast:
        """`decide` gives `dies` from its logit: by sampling in a dream, and as it was in a fit."""
        board, width, count = self.board, self.width, len(cells)

        def layer(inputs: Array, width: int, bias: Array | int = 0) -> Array:
            return nn.relu(dense(width, self.dtype)(inputs) + bias)

        def to_each(shared: Array) -> Array:
            return dense(width, self.dtype, gain=0.5)(shared).repeat(board.count, axis=0)

        def head(name: str, inputs: Array, outputs: int) -> Array:
            linear = dense(outputs, self.dtype, gain=0.1, name=f"{name}_head")
            return linear(inputs).astype(jnp.float32)

        context = flatten([context, jnp.log1p(board.totals(cells).astype(jnp.float32)) / 2])
        places = nn.Embed(board.size, width, self.dtype)
        place = places(sprites.ravel() % board.size)
        each = layer(self._inputs(cells, sprites), width, place + to_each(context))
        each = layer(each, width)

        present = (sprites != ABSENT).astype(each.dtype)[..., None]
        total = sum((each.reshape(count, -1, width) * present).swapaxes(0, 1))
        shared = layer(flatten([total, context]), 2 * width)
        outcome = head("outcome", shared, 1 + self.reward_bins)
        dies = decide(outcome[:, 0])
        shared = layer(flatten([shared, 5 * dies[:, None].astype(shared.dtype)]), width)

        each = layer(layer(each, width, to_each(shared)), width)
        moves = head("moves", each, board.kinds * len(MOVES) + 1)
        sizes = board.kinds + 1, board.height, board.width
        births = head("births", shared, board.count * sum(sizes)).reshape(count, board.count, -1)
        kind, row, column = jnp.split(births, np.cumsum(sizes[:-1]), axis=2)
        cases = _FLIP_GAIN * jnp.eye(2 * board.kinds * 2, dtype=jnp.float32)
        flips = head("flips", cases, board.planes)
        return Forecast(
            reward=outcome[:, 1:],
            died=outcome[:, 0],
            dies=dies,
            terminated=head("ending", shared, 1)[:, 0],
            moves=moves.reshape(count, board.count, -1),
            births=Births(kind.at[..., -1].add(_RARELY), row, column),
            flips=flips.reshape(2, board.kinds, 2, -1) - 1,
            features=shared,
        )

    @nn.nowrap
    def _inputs(self, cells: Array, sprites: Array) -> Array:
        """`[B * count, F]`: its kind and surroundings, and its offset to each kind's mean place."""
        kind, row, column = self.board.locate(sprites)
        kinds = jax.nn.one_hot(kind, self.board.kinds, dtype=jnp.float32)  # [B, count, kinds]
        members = kinds.sum(axis=1, keepdims=True)
        parts = [3 * kinds, once(self.board.surroundings(cells, sprites)).astype(jnp.float32)]
        for coordinate in (row, column):
            own = coordinate.astype(jnp.float32)[..., None]
            means = (kinds * own).sum(axis=1, keepdims=True) / jnp.maximum(members, 1)
            offsets = jnp.where(members > 0, means - own, 0)
            parts += [2 * offsets / (abs(offsets) + reach) for reach in _RANGES]
        return jax.lax.collapse(jnp.concatenate(parts, axis=2), 0, 2)


def sprite_loss(board: Board, moves: Array, births: Births, before: Array, after: Array) -> Array:
    """The negative log-likelihood of the next sprites, with no record of which was which.

    The sources are the sprites `before` and the births. Each sprite `after` must come from at
    least one. A source that explains none must vanish, or share a cell with one that does.
    """
    there = after != ABSENT

    def chance(logits: Array, values: Array) -> Array:
        wanted = jax.nn.one_hot(values, logits.shape[2], dtype=jnp.float32)
        return jnp.einsum("bsv,bjv->bsj", jax.nn.softmax(logits), wanted)

    moves = jax.nn.softmax(moves)
    reaches = board.destinations(before)[:, :, None] == after[:, None, :, None]
    moved = jnp.where(reaches, moves[:, :, None, :-1], 0).sum(axis=3)
    kind, row, column = board.locate(after)
    born = chance(births.kind, kind) * chance(births.row, row) * chance(births.column, column)

    is_source = jnp.concatenate([before != ABSENT, jnp.ones_like(there)], axis=1)
    # [B, sources, sprites after]
    becomes = jnp.concatenate([moved, born], axis=1) * (is_source[..., None] & there[:, None])
    vanishes = jnp.concatenate([moves[..., -1], jax.nn.softmax(births.kind)[..., -1]], axis=1)

    explained = -jnp.expm1(jnp.log1p(-becomes * (1 - 10 * _TINY)).sum(axis=1))
    shares = jax.lax.stop_gradient(becomes / (becomes.sum(axis=1, keepdims=True) + _TINY**2))
    spare = is_source * jnp.maximum(1 - shares.sum(axis=2), 0)
    harmless = vanishes + becomes.sum(axis=2)
    unexplained = -jnp.sum(there * jnp.log(explained + _TINY**2), axis=1)
    return unexplained - jnp.sum(spare * jnp.log(harmless + _TINY), axis=1)


def flip_loss(board: Board, flips: Array, sprites: Array, before: Array, after: Array) -> Array:
    """The cross-entropy of what became of the planes under `board.touched` sprites."""
    kind = board.locate(sprites)[0]
    was, now = board.under(before, sprites), board.under(after, sprites)
    logits = flips[np.repeat([0, 1], board.count), kind]  # [B, 2 * count, 2, C]
    logits = jnp.where(was, logits[:, :, 1], logits[:, :, 0])
    counted = (kind >= 0)[..., None] & ~np.isin(range(board.planes), board.sprite_planes)
    return jnp.sum(counted * optax.sigmoid_binary_cross_entropy(logits, was != now), axis=(1, 2))
