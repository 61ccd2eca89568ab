"""What is on the screen, and the 210 × 160 colour picture of it."""

import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array
from jax.typing import ArrayLike

from arcade_jax.envs.arrays import look_up
from arcade_jax.envs.env import Spec
from arcade_jax.games.pong import rules
from arcade_jax.games.pong.rules import Console, within

HEIGHT, WIDTH = 210, 160
FIELD_TOP, FIELD_BOTTOM = 34, 194  # Paddles and ball show only in the rows between the walls.
PADDLE_LEFTS, PADDLE_WIDTH = (16, 140), 4
BALL_HEIGHT, BALL_WIDTH = 4, 2

# The things that have a colour. The two sides come first, and index all that a scene has in pairs.
OPPONENT, PLAYER, BACKGROUND, WHITE = range(4)
PALETTES = np.array(
    [
        [(213, 130, 74), (92, 186, 92), (144, 72, 17), (236, 236, 236)],
        [(210, 182, 86), (101, 111, 228), (109, 118, 43), (53, 95, 24)],  # up to the first frame
    ],
    np.uint8,
)

# One octal digit for each row of a numeral's 3 × 5 blocks.
_NUMERALS = "75557 22222 71747 71317 55711 74717 44757 71111 75757 75711"


class Scene(struct.PyTreeNode):
    """All that the picture shows. Pairs are the opponent's, then the player's."""

    ball_left: Array  # int32 []; a column, below 160
    ball_top: Array  # int32 []; a row, below 256
    seam: Array  # bool [2, 2]; whether the ball's top and bottom are a row higher, in each column
    paddle_tops: Array  # int32 [2]; rows, below 256
    paddles_short: Array  # bool [2]
    scores: Array  # int32 [2]; up to 21
    palette: Array  # int32 []; 0 or 1

    @property
    def ball_columns(self) -> Array:
        """The ball's two columns."""
        columns = self.ball_left + np.arange(BALL_WIDTH, dtype=np.int32)
        return jnp.where(columns == WIDTH, 0, columns)

    @property
    def paddle_rows(self) -> tuple[Array, Array]:
        """For each paddle, its first row and the row after its last."""
        heights = jnp.where(self.paddles_short, rules.SHORT, rules.TALL)
        return _in_field(self.paddle_tops, self.paddle_tops + heights)

    def paddle_covers(self, side: int, rows: ArrayLike, columns: ArrayLike) -> Array:
        """Whether one side's paddle is at these pixels."""
        (tops, bottoms), left = self.paddle_rows, PADDLE_LEFTS[side]
        in_rows = within(rows, tops[side], bottoms[side] - 1)
        return in_rows & within(columns, left, left + PADDLE_WIDTH - 1)

    def ball_covers(self, rows: ArrayLike, columns: ArrayLike) -> Array:
        """Whether the ball is at these pixels."""
        tops, bottoms = _in_field(
            self.ball_top - self.seam[0], self.ball_top + BALL_HEIGHT - self.seam[1]
        )
        left, right = (
            within(rows, tops[i], bottoms[i] - 1) & (self.ball_columns[i] == columns)
            for i in range(BALL_WIDTH)
        )
        return left | right


SCENE_SPEC = Scene(
    ball_left=Spec.classes(WIDTH),
    ball_top=Spec.classes(256),
    seam=Spec.classes(2, 2, 2),
    paddle_tops=Spec.classes(256, 2),
    paddles_short=Spec.classes(2, 2),
    scores=Spec.classes(rules.WINNING_SCORE + 1, 2),
    palette=Spec((), np.int32, 0, 1, "categorical"),  # type: ignore[arg-type]
)


def scene(console: Console) -> Scene:
    """Places the console's objects on the screen."""
    tops = (console.opponent_y - 15, ((console.player_y + 1) & ~1) - 14)
    heights = (console.opponent_height, console.player_height)
    left = console.ball_x - 49  # Negative only before the first serve, when the ball is hidden.
    top = console.ball_y - 14
    # Before any frame has been played, the screen still holds a ball from the console's start-up.
    stale = console.frame == 0
    return Scene(
        ball_left=jnp.where(stale, 2, jnp.maximum(left, 0)),
        ball_top=jnp.where(stale, 45, jnp.maximum(top, 0)),
        seam=_seam(console, left, top, tops, heights),
        paddle_tops=jnp.maximum(jnp.stack(tops), 0),
        paddles_short=jnp.stack(heights) == rules.SHORT,
        scores=jnp.stack(rules.shown_scores(console)),
        palette=(console.frame <= 1).astype(jnp.int32),
    )


def draw(scene: Scene) -> Array:
    """Returns a scene's picture, uint8 `[210, 160, 3]`."""
    rows, columns = np.ogrid[:HEIGHT, :WIDTH]
    paint = jnp.where(wall_rows()[:, None], WHITE, BACKGROUND)
    for side in (OPPONENT, PLAYER):
        numerals = look_up(score_masks(side), scene.scores[side])
        numerals = jnp.pad(numerals, ((0, HEIGHT - len(numerals)), (0, 0)))
        paint = jnp.where(scene.paddle_covers(side, rows, columns) | numerals, side, paint)
    paint = jnp.where(scene.ball_covers(rows, columns), WHITE, paint)
    return jnp.where(notch_mask()[..., None], 0, look_up(PALETTES, scene.palette, paint))


def wall_rows() -> np.ndarray:
    """Which rows are wall, bool `[210]`."""
    rows = np.arange(HEIGHT)
    return ((rows >= 24) & (rows < FIELD_TOP)) | (rows >= FIELD_BOTTOM)


def notch_mask() -> np.ndarray:
    """The black notch in the top left corner, bool `[210, 160]`."""
    mask = np.zeros((HEIGHT, WIDTH), bool)
    mask[0, :8] = True
    return mask


def score_masks(side: int) -> np.ndarray:
    """The top of the screen with each score that one side can have, bool `[22, 21, 160]`."""
    blocks = np.array([[int(row) for row in numeral] for numeral in _NUMERALS.split()])
    numerals = (blocks[..., None] & (4, 2, 1) > 0).repeat(4, axis=1).repeat(4, axis=2)
    tens, units = np.divmod(np.arange(rules.WINNING_SCORE + 1), 10)
    masks = np.zeros((len(tens), 21, WIDTH), bool)
    left = (20, 100)[side]
    masks[tens > 0, 1:, left : left + 12] = numerals[tens[tens > 0]]
    masks[:, 1:, left + 16 : left + 28] = numerals[units]
    return masks


def _in_field(top: Array, bottom: Array) -> tuple[Array, Array]:
    return jnp.clip(top, FIELD_TOP, FIELD_BOTTOM), jnp.clip(bottom, FIELD_TOP, FIELD_BOTTOM)


def _seam(
    console: Console,
    left: Array,
    top: Array,
    paddle_tops: tuple[Array, Array],
    paddle_heights: tuple[Array, Array],
) -> Array:
    """Finds which of the ball's edges are drawn a row early.

    Late in each scan line the console switches the ball on or off for the next one, so that columns
    beyond that point see the change at once. How late depends on what else the line had to do.
    """

    def covers(side: int, row: Array) -> Array:
        return within(row - paddle_tops[side], 0, paddle_heights[side] - 1).astype(jnp.int32)

    row = top + np.array([[-1], [BALL_HEIGHT - 1]], np.int32)
    on_odd_line = 133 - 3 * covers(PLAYER, row) - 3 * covers(OPPONENT, row + 1)
    on_even_line = 152 - 3 * covers(PLAYER, row + 1)
    knob_row = jnp.where(console.clock & 1, 110, console.knob_y) - 13
    switch = jnp.where(console.ball_y & 1, on_odd_line, on_even_line) + 6 * (row < knob_row)
    return left + np.arange(BALL_WIDTH, dtype=np.int32) >= switch
