"""The panel beside the game: scores, statistics, what the policy thinks, and the keys."""

import collections
import dataclasses
import functools
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from arcade_jax.viewer.moment import Decision, Moment

WIDTH, LEAST_HEIGHT = 300, 630
BACKGROUND = "#14161d"

_INK, _FAINT, _TRACK, _BAR = "#eef0f5", "#8f96a8", "#242834", "#566180"
_ACCENT, _GOOD = "#ffd23f", "#5fd39a"
_LEFT, _RIGHT = 20, WIDTH - 20
_ROW = 19  # the height of a line
_MOST_ACTIONS = 8  # the likeliest are shown
_VALUES = 130  # steps in the plot of the value


@dataclasses.dataclass
class Panel:
    """Keeps the record of all that a window has shown, and draws it."""

    title: str
    keys: Sequence[tuple[str, str]]  # and what each does
    action_names: Sequence[str] = ()
    action_values: bool = False  # whether a decision's preferences are those, or probabilities
    score_name: str = "Score"

    def __post_init__(self) -> None:
        self.scores: list[float] = []  # of the episodes that ended
        self.successes: list[bool] = []
        self._recent: collections.deque[tuple[str, str, str]] = collections.deque(maxlen=20)
        self._values: collections.deque[float] = collections.deque(maxlen=_VALUES)

    def note(self, moment: Moment) -> None:
        """Takes in a moment. Call it once for each."""
        if moment.steps == 0:
            self._values.clear()
        if moment.decision:
            self._values.append(np.nan_to_num(moment.decision.value))
        if moment.last:
            self.scores.append(moment.score)
            self.successes.append(moment.success)
            about = f"#{len(self.scores)}   {_place(moment)}"
            self._recent.appendleft(
                (about, _number(moment.score), _GOOD if moment.success else _INK)
            )

    def draw(self, moment: Moment, status: str, height: int) -> np.ndarray:
        """Returns the panel's picture, uint8 `[height, WIDTH, 3]`."""
        page = _Page(height)
        page.text(_shortened(self.title), size=20, advance=27)
        page.text(status, colour=_ACCENT)
        page.heading(self.score_name, _place(moment))
        page.text(_number(moment.score), size=32, advance=36)
        if moment.decision:
            self._draw_decision(page, moment.decision)
        keys_top = height - _ROW * (len(self.keys) + 2) - 8
        self._draw_episodes(page, bottom=keys_top)
        page.y = keys_top
        page.heading("Keys")
        for keys, meaning in self.keys:
            page.row(keys, meaning, colours=(_INK, _FAINT))
        return np.asarray(page.image)

    def _draw_decision(self, page: "_Page", decision: Decision) -> None:
        preferences = np.nan_to_num(decision.preferences)  # A run may have diverged.
        shares = _spread(preferences) if self.action_values else preferences
        page.heading("Action values" if self.action_values else "Action probabilities")
        for index in sorted(np.argsort(-preferences)[:_MOST_ACTIONS]):
            chosen = index == decision.action
            page.bar(shares[index], _ACCENT if chosen else _BAR)
            figure = format(preferences[index], ".2f" if self.action_values else ".0%")
            page.row(self.action_names[index], figure, colours=(_INK if chosen else _FAINT,) * 2)
        page.heading("Value", f"{decision.value:.2f}")
        page.curve(_spread(np.array(self._values or [0.0])))

    def _draw_episodes(self, page: "_Page", bottom: int) -> None:
        page.heading("Episodes", f"{len(self.scores)} ended,  {sum(self.successes)} won")
        if self.scores:
            mean, best = float(np.mean(self.scores)), max(self.scores)
            page.row(f"mean {_number(mean)}", f"best {_number(best)}", colours=(_INK, _INK))
        for about, score, colour in list(self._recent)[: max(0, (bottom - page.y) // _ROW)]:
            page.row(about, score, colours=(_FAINT, colour))


class _Page:
    """A picture that is filled from the top down."""

    def __init__(self, height: int) -> None:
        self.image = Image.new("RGB", (WIDTH, height), BACKGROUND)
        self.pen, self.y = ImageDraw.Draw(self.image), 14

    def text(self, text: str, *, colour: str = _INK, size: int = 15, advance: int = _ROW) -> None:
        self.image.paste(colour, (_LEFT, self.y), _lettering(text, size))
        self.y += advance

    def row(self, left: str, right: str, *, colours: tuple[str, str]) -> None:
        mask = _lettering(right, 15)
        self.image.paste(colours[1], (_RIGHT - mask.width, self.y), mask)
        self.text(left, colour=colours[0])

    def heading(self, name: str, figure: str = "") -> None:
        self.pen.line([(_LEFT, self.y + 6), (_RIGHT, self.y + 6)], _TRACK)
        self.y += 12
        self.row(name.upper(), figure, colours=(_FAINT, _INK))

    def bar(self, share: float, colour: str) -> None:
        """Draws in the middle of the row that comes next."""
        left, width = _LEFT + 114, 96
        for length, fill in [(width, _TRACK), (round(width * share), colour)]:
            self.image.paste(fill, (left, self.y + 5, left + length, self.y + 14))

    def curve(self, shares: np.ndarray) -> None:
        height, pitch = 28, (_RIGHT - _LEFT) / _VALUES
        points = [(_LEFT + pitch * x, self.y + height * (1 - y)) for x, y in enumerate(shares)]
        self.pen.line(points, _ACCENT)
        self.y += height + 2


@functools.lru_cache(maxsize=1024)
def _lettering(text: str, size: int) -> Image.Image:
    """A mask of the text. Setting type takes far longer than pasting it."""
    font = _font(size)
    mask = Image.new("L", (int(font.getlength(text)) + 1, size * 3 // 2))
    ImageDraw.Draw(mask).text((0, 0), text, 255, font)
    return mask


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _spread(values: np.ndarray) -> np.ndarray:
    """Maps the least value to 0 and the greatest to 1."""
    return (values - values.min()) / (np.ptp(values) or 1)


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 2) + 0:g}"


def _place(moment: Moment) -> str:
    return ", ".join(filter(None, [_shortened(moment.level, 12), f"{moment.steps:,} steps"]))


def _shortened(text: str, most: int = 24) -> str:
    return text if len(text) <= most else f"...{text[3 - most :]}"
