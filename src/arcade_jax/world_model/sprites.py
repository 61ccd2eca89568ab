"""A model of a grid on which a few things move: it samples where each of them goes next.

A step first samples whether a life is lost. Given that, each sprite moves by up to a cell, changes
its kind or vanishes, and a few more may be born anywhere. Each kind learns what it does to the
other planes of a cell by leaving it or by being on it, and all else stays. Two frames are the whole
state. A cell is lit where it has its greatest value, and any other level counts as dark.

A decoder of independent cells would dream a ghost at a junction going both ways or neither, and
would spend nearly all its arithmetic on cells where nothing happens.
"""

import dataclasses
import functools
import itertools
from collections.abc import Callable
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import struct
from jax import Array

from arcade_jax.envs import frame_stack
from arcade_jax.envs.arrays import at, merge_axes
from arcade_jax.envs.env import Observation, Spec, Tree, Weights, blank
from arcade_jax.envs.jax_settings import standard_promotion
from arcade_jax.errors import InputError
from arcade_jax.nets.torsos import flatten
from arcade_jax.rl.exploration import sample_action
from arcade_jax.rl.replay import Frames
from arcade_jax.world_model import likelihoods
from arcade_jax.world_model.boards import ABSENT, MOST_PLANES, Board
from arcade_jax.world_model.coders import ChangeDecoder, encode_action
from arcade_jax.world_model.model import Latent, Losses, Outcome, Windows, WorldModel
from arcade_jax.world_model.recording import observed_spec
from arcade_jax.world_model.settings import NEXT_FRAME_SETTINGS
from arcade_jax.world_model.sprite_network import Forecast, SpriteNetwork, flip_loss, sprite_loss

_COLOURS = np.array(
    [(255, 220, 60), (240, 80, 80), (80, 150, 255), (90, 220, 120), (220, 130, 255)], np.uint8
)


class Position(struct.PyTreeNode):
    """The model's whole state."""

    cells: Array  # [B, H * W]; as `Board` packs them
    sprites: Array  # int32 [B, count]; in a dream, two that share a cell stay two
    vectors: Observation  # [B, ...]; with None for the image
    outcome: Outcome  # [B]; of the step that was dreamt last


@dataclasses.dataclass(frozen=True)
class Sprites(WorldModel):
    """The world model `sprites`."""

    defaults: ClassVar = dict(
        model_hidden=64,
        model_optimizer="scaled-muon",
        window_count=64,
        outcome_weight=3.0,
        real_weight=3.0,
    )
    holds_frame: ClassVar = True
    needs_scene: ClassVar = False
    ignores: ClassVar = (
        *("memory_size", "latent_variables", "latent_classes", "model_channels"),
        *("representation_weight", "free_nats", "draw_dreams", *NEXT_FRAME_SETTINGS),
    )

    def __post_init__(self) -> None:
        images = [spec for spec in jax.tree.leaves(self.specs["obs"]) if spec.is_image]
        if len(images) != 1 or images[0].shape[2] > MOST_PLANES or np.isinf(images[0].high):
            raise InputError(
                f"world_model sprites needs one image of up to {MOST_PLANES} planes with bounded "
                "values, which this obs lacks; choose another obs or world_model"
            )
        planes, named = images[0].shape[2], self.config.sprite_planes
        if not named or max(named) >= planes or len(set(named)) < len(named):
            raise InputError(
                f"sprite_planes must name the planes on which things move, each once and from 0 to "
                f"{planes - 1}, not {list(named)}"
            )

    @property
    def board(self) -> Board:
        height, width, planes = self._image(self.specs["obs"]).shape
        return Board(height, width, planes, self.config.sprite_planes, self.config.sprite_count)

    def see(self, obs: Observation) -> Observation:
        def lit(spec: Spec, leaf: Array) -> Array:
            return leaf * (leaf == spec.high).astype(leaf.dtype) if spec.is_image else leaf

        return super().see(jax.tree.map(lit, observed_spec(self.env), obs))

    @property
    def sees_whole_frames(self) -> bool:
        return self._image(self.specs["obs"]).kind == "binary"

    def blank(self, count: int) -> Latent:
        obs = blank(self.specs["obs"], count)
        return self._state(self._cells(obs), obs)

    def initial_weights(self, key: Array) -> dict[str, Weights]:
        (network_key, vectors_key), now = jax.random.split(key), self.blank(1).frame
        action = jnp.zeros(1, jnp.int32)
        forecast, network = self._network.init_with_output(
            network_key, now.cells, now.sprites, self._context(now, action), jnp.signbit
        )
        vectors = self._vector_decoder.init(vectors_key, forecast.features, now.vectors, action)
        return {"network": network["params"], "vectors": vectors["params"]}

    @standard_promotion()
    def observe(
        self,
        weights: Weights,
        key: Array,
        latent: Latent,
        action: Array,
        obs: Observation,
        first: Array,
    ) -> Latent:
        now = self._cells(obs)
        before = jnp.where(first[:, None], now, latent.frame.cells)
        return self._state(self.board.follow(before, now), obs)

    @standard_promotion()
    def filter(self, weights: Weights, keys: Array, frames: Frames, deter: Tree) -> Latent:
        now = self._cells(frames.obs)
        before = jnp.where(frames.first[..., None], now, jnp.concatenate([now[:1], now[:-1]]))
        latents = self._state(*merge_axes((self.board.follow(before, now), frames.obs)))
        return jax.tree.map(lambda leaf: leaf.reshape(*now.shape[:2], *leaf.shape[1:]), latents)

    @standard_promotion()
    def imagine(self, weights: Weights, key: Array, latent: Latent, action: Array) -> Latent:
        board, now = self.board, latent.frame
        uniform = jax.random.uniform(key, (5, *now.sprites.shape), jnp.float32)
        forecast, vectors = self._forecast(
            weights, now, action, lambda died: uniform[0, :, 0] < jax.nn.sigmoid(died)
        )
        births = forecast.births
        move, kind, row, column = map(
            _sample, uniform[1:], (forecast.moves, births.kind, births.row, births.column)
        )
        reachable = board.destinations(now.sprites)
        taken = jax.nn.one_hot(move, reachable.shape[2], dtype=bool)
        moved = jnp.where(taken & (now.sprites != ABSENT)[..., None], reachable, ABSENT).max(axis=2)
        born = jnp.where(kind < board.kinds, board.index(kind, row, column), ABSENT)
        born = jnp.where((born[..., None] == moved[:, None]).any(axis=2), ABSENT, born)
        sprites = board.keep(jnp.concatenate([moved, born], axis=1))
        position = Position(
            cells=board.draw(now.cells, now.sprites, sprites, forecast.flips > 0),
            sprites=sprites,
            vectors=jax.tree.map(likelihoods.likeliest, self._vector_specs, vectors),
            outcome=Outcome(
                self._rewards.mean(forecast.reward),
                jax.nn.sigmoid(forecast.terminated),
                jax.nn.sigmoid(forecast.died),
            ),
        )
        return Latent(None, None, position)

    def outcome(self, weights: Weights, latent: Latent) -> Outcome:
        return latent.frame.outcome

    def decode(self, weights: Weights, latent: Latent) -> Observation:
        return self._frames(latent.frame, 1)

    @property
    def view_spec(self) -> Tree:
        return frame_stack.stacked_spec(self.specs["obs"], 2)

    def view(self, latent: Latent) -> Tree:
        return self._frames(latent.frame, 2)

    @standard_promotion()
    def render(self, latent: Latent, scene: Tree) -> Array:
        """The planes themselves, each in a colour: the sprites' bright and on top, the rest dim."""
        board, game = self.board, self.env.game
        planes = board.unpack(latent.frame.cells[None], 1)[0]
        picture = jnp.zeros((board.height, board.width, 3), jnp.uint8)
        still = [plane for plane in range(board.planes) if plane not in board.sprite_planes]
        for group, dimming in ((still, 3), (board.sprite_planes, 1)):
            for plane, colour in reversed(list(zip(group, itertools.cycle(_COLOURS)))):
                picture = jnp.where(planes[..., plane, None] > 0, colour // dimming, picture)

        def real() -> Array:
            return game.draw(game.scene(game.reset(jax.random.key(0), self.env.default_params)))

        return jax.image.resize(picture, jax.eval_shape(real).shape, "nearest")

    @standard_promotion()
    def loss(self, weights: Weights, keys: Array, windows: Windows) -> Losses:
        """A step counts if the frame that it starts from has its own earlier frame, or no other."""
        config, real = self.config, windows.frames
        latents = self.filter(weights, keys, real, None)
        before = merge_axes(at(latents.frame, np.s_[:-1]))
        after, frames = merge_axes(at((latents.frame, real.replace(obs=None)), np.s_[1:]))
        known = jnp.ones_like(real.first[:-1]).at[0].set(real.first[0]).ravel()

        forecast, vectors = self._forecast(weights, before, frames.action, lambda _: frames.died)
        outcomes = {
            "reward": self._rewards.loss(forecast.reward, frames.reward),
            "terminated": optax.sigmoid_binary_cross_entropy(
                forecast.terminated, frames.terminated
            ),
            "died": optax.sigmoid_binary_cross_entropy(forecast.died, frames.died),
        }
        leaf_loss = functools.partial(likelihoods.loss, real_weight=config.real_weight)
        touched = self.board.touched(before.sprites, after.sprites)
        seen = {
            "sprites": sprite_loss(
                self.board, forecast.moves, forecast.births, before.sprites, after.sprites
            ),
            "flips": flip_loss(self.board, forecast.flips, touched, before.cells, after.cells),
            "obs": likelihoods.total(
                jax.tree.map(leaf_loss, self._vector_specs, vectors, after.vectors)
            ),
        }
        total = sum(seen.values()) + config.outcome_weight * sum(outcomes.values())
        return Losses(jnp.asarray(total), outcomes | seen, known & ~frames.first, latents)

    def _forecast(
        self, weights: Weights, now: Position, action: Array, decide: Callable[[Array], Array]
    ) -> tuple[Forecast, Tree]:
        """Also gives the raw outputs for the leaves that are not the image."""
        inputs = now.cells, now.sprites, self._context(now, action), decide
        forecast: Tree = self._network.apply({"params": weights["network"]}, *inputs)
        given = forecast.features, now.vectors, action
        return forecast, self._vector_decoder.apply({"params": weights["vectors"]}, *given)

    def _context(self, now: Position, action: Array) -> Array:
        vectors = jax.tree.map(likelihoods.to_input, self._vector_specs, now.vectors)
        return flatten([encode_action(action, self.env.num_actions), vectors])

    def _state(self, cells: Array, obs: Observation) -> Latent:
        nothing = jnp.zeros(len(cells), jnp.float32)
        outcome = Outcome(nothing, nothing, nothing)
        position = Position(cells, self.board.find(cells), self._with_image(obs, None), outcome)
        return Latent(None, None, position)

    def _frames(self, now: Position, count: int) -> Observation:
        spec = self._image(self.specs["obs"])
        image = self.board.unpack(now.cells, count).astype(spec.dtype)
        return self._with_image(now.vectors, image * np.array(spec.high, spec.dtype))

    def _cells(self, obs: Observation) -> Array:
        return self.board.pack(self._image(obs) != 0)

    def _image(self, obs: Observation) -> Tree:
        pairs = zip(jax.tree.leaves(self.specs["obs"]), jax.tree.leaves(obs), strict=True)
        return next(leaf for spec, leaf in pairs if spec.is_image)

    def _with_image(self, obs: Observation, image: Array | None) -> Observation:
        def choose(spec: Spec, leaf: Array) -> Array | None:
            return image if spec.is_image else leaf

        return jax.tree.map(choose, self.specs["obs"], obs)

    @property
    def _vector_specs(self) -> Tree:
        return self._with_image(self.specs["obs"], None)

    @property
    def _rewards(self) -> likelihoods.TwoHot:
        return likelihoods.TwoHot.of_rewards(self.config.reward_bins)

    @property
    def _network(self) -> SpriteNetwork:
        config = self.config
        return SpriteNetwork(self.board, config.model_hidden, config.reward_bins, self.dtype)

    @property
    def _vector_decoder(self) -> ChangeDecoder:
        specs = tuple(jax.tree.leaves(self._vector_specs))
        return self.coder(ChangeDecoder, "obs").clone(specs=specs)


def _sample(uniform: Array, logits: Array) -> Array:
    """`[B, count]` from logits `[B, count, classes]`."""
    return sample_action(uniform.ravel(), merge_axes(logits)).reshape(uniform.shape)
