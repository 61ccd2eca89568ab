"""From a frame to an embedding, and from a model's state to a frame."""

import math

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import DTypeLike

from arcade_jax.envs.env import Spec, Tree
from arcade_jax.nets.torsos import dense, flatten, mean_over_actions
from arcade_jax.world_model import likelihoods
from arcade_jax.world_model.layers import ImageDecoder, ImageEncoder, Stack, Surroundings, upsample

_CODE = 32  # numbers that stand for one categorical value
_ROW = 64  # the width of the layers that an action's row goes through
_SURE = 5.0  # the logit with which a binary value is at first expected to stay as it was


class Coder(nn.Module):
    """A network that is shaped by the leaves of a frame."""

    specs: tuple[Spec, ...]
    num_actions: int
    hidden: int
    channels: tuple[int, ...]
    dtype: DTypeLike

    @nn.nowrap
    def convolves(self, spec: Spec) -> bool:
        """Whether a leaf goes through convolutions, rather than being read as a vector."""
        return spec.is_image and bool(self.channels)

    @nn.nowrap
    def by_action(self, spec: Spec) -> bool:
        """Whether a leaf has a row for each action, as the `per_action` network reads them."""
        return spec.kind == "real" and spec.shape[:-1] == (self.num_actions,)


def encode_action(action: Array, num_actions: int) -> Array:
    """One-hot, and scaled so that the one action is not lost among the many other inputs."""
    return 5 * jax.nn.one_hot(action, num_actions, dtype=jnp.float32)


class Encoder(Coder):
    """A CNN for each image of a frame, then an MLP over those and its other leaves."""

    @nn.compact
    def __call__(self, frame: Tree) -> Array:
        def encode(spec: Spec, leaf: Array) -> Array:
            if self.convolves(spec):
                return ImageEncoder(self.channels, self.dtype)(_as_image(spec, leaf))
            if spec.kind == "categorical" and spec.high >= _CODE:
                return _table(spec, _CODE, self.dtype, scale=0.3)(leaf)
            return likelihoods.to_input(spec, leaf)

        features = flatten(list(map(encode, self.specs, jax.tree.leaves(frame))))
        return Stack((self.hidden,) * 2, self.dtype)(features)


class Choice(Coder):
    """An action, and what the frame that it was taken in said of it."""

    @nn.compact
    def __call__(self, frame: Tree, action: Array) -> Array:
        parts = [encode_action(action, self.num_actions)]
        for spec, leaf in zip(self.specs, jax.tree.leaves(frame), strict=True):
            if self.by_action(spec):
                rows = _beside_chosen(likelihoods.to_input(spec, leaf), action)
                parts.append(2 * mean_over_actions(Stack((_ROW,) * 2, self.dtype)(rows)))
            elif self.convolves(spec):
                cells = Surroundings(self.channels[0], self.dtype)(_as_image(spec, leaf), parts[0])
                parts.append(cells.max(axis=(1, 2)))
        return flatten(parts)


class Decoder(Coder):
    """Raw outputs for each leaf of a frame, as a list, from a state alone."""

    @nn.compact
    def __call__(self, features: Array) -> list[Array]:
        vectors = not all(map(self.convolves, self.specs))
        hidden = Stack((self.hidden,) * 2, self.dtype)(features) if vectors else features

        def decode(spec: Spec) -> Array:
            classes = int(spec.high) + 1 if spec.kind == "categorical" else 1
            if not self.convolves(spec):
                return Stack((), self.dtype, math.prod(spec.shape) * classes)(hidden)
            shape = (*spec.shape[:2], spec.shape[2] * classes)
            return upsample(features, shape, self.channels, self.dtype).astype(jnp.float32)

        return [decode(spec) for spec in self.specs]


class ChangeDecoder(Coder):
    """Raw outputs for each leaf of a frame. It need only say how the last frame changes."""

    @nn.compact
    def __call__(self, features: Array, last: Tree, action: Array) -> Tree:
        hidden = Stack((self.hidden,) * 2, self.dtype)(features)

        def decode(spec: Spec, leaf: Array) -> Array:
            if spec.kind == "categorical" and not self.convolves(spec):
                return Successor(spec, self.dtype)(hidden, leaf)
            kept = likelihoods.to_input(spec, leaf)
            kept = kept if spec.kind == "real" else _SURE * (2 * kept - 1)
            if self.convolves(spec):
                context = flatten([hidden, encode_action(action, self.num_actions)])
                decoder = ImageDecoder(self.channels, self.dtype)
                return jax.lax.collapse(kept, 3) + decoder(features, _as_image(spec, leaf), context)
            if self.by_action(spec):
                context = dense(self.num_actions * _CODE, self.dtype)(hidden)
                context = context.reshape(len(hidden), -1, _CODE).swapaxes(0, 1)
                rows = jnp.concatenate([_beside_chosen(kept, action), context], axis=-1)
                change = Stack((2 * _ROW,) * 2, self.dtype, spec.shape[-1], gain=0.1)(rows)
                return change.swapaxes(0, 1) + kept
            change = Stack((), self.dtype, math.prod(spec.shape), gain=0.1)(hidden)
            return change.reshape(kept.shape) + kept

        leaves, structure = jax.tree.flatten(last)
        return jax.tree.unflatten(structure, map(decode, self.specs, leaves))


class Successor(nn.Module):
    """Logits of the next value of each element of a categorical leaf, `[B, N, classes]`.

    A table, shared by the elements, holds the values that can follow each value, and the model's
    state weighs them. So the layout of a maze is learned once, not once for each actor in it.
    """

    spec: Spec
    dtype: DTypeLike

    @nn.compact
    def __call__(self, hidden: Array, last: Array) -> Array:
        classes, count = int(self.spec.high) + 1, math.prod(self.spec.shape)
        width = 4 * min(classes, _CODE)
        context = dense(count * width // 4, self.dtype, gain=1.0)(hidden).reshape(-1, width // 4)
        options = _table(self.spec, width, self.dtype, scale=1.0)(last.reshape(-1))
        weighed = nn.relu(options + dense(width, self.dtype, gain=1.0)(context))
        logits = dense(classes, self.dtype, gain=0.1)(weighed)
        return logits.astype(jnp.float32).reshape(-1, count, classes)


def _as_image(spec: Spec, leaf: Array) -> Array:
    return jax.lax.collapse(likelihoods.to_input(spec, leaf), 3)


def _beside_chosen(rows: Array, action: Array) -> Array:
    """`[B, A, F] -> [A, B, 2F + 1]`: each row, the chosen one, and whether they are the same.

    Layers that are shared by the rows then learn from any action what holds for them all.
    """
    rows = rows.swapaxes(0, 1)
    taken = jax.nn.one_hot(action, len(rows), dtype=jnp.float32, axis=0)[..., None]
    chosen = len(rows) * mean_over_actions(rows * taken)
    return jnp.concatenate([rows, jnp.broadcast_to(chosen, rows.shape), 3 * taken], axis=-1)


def _table(spec: Spec, width: int, dtype: DTypeLike, *, scale: float) -> nn.Embed:
    initial = nn.initializers.normal(scale)
    return nn.Embed(int(spec.high) + 1, width, dtype, embedding_init=initial)
