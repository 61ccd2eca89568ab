"""What each character of a level's text stands for."""

from arcade_jax.games.platformer import kinds

TILES = {
    # The legend of the Video Game Level Corpus.
    "-": kinds.AIR,
    "x": kinds.AIR,
    "X": kinds.GROUND,
    "S": kinds.BRICK,
    "?": kinds.ITEM_BLOCK,
    "Q": kinds.COIN_BLOCK,
    "o": kinds.COIN,
    "<": kinds.PIPE_TOP_LEFT,
    ">": kinds.PIPE_TOP_RIGHT,
    "[": kinds.PIPE_LEFT,
    "]": kinds.PIPE_RIGHT,
    "B": kinds.CANNON_TOP,
    "b": kinds.CANNON_BASE,
    # Additions.
    "H": kinds.STONE,
    "=": kinds.TREETOP,
    "|": kinds.TRUNK,
    "~": kinds.LAVA,
    "*": kinds.USED_BLOCK,
    "+": kinds.USED_BLOCK,
}
THINGS = {  # The kind, and its heading.
    "E": (kinds.WALKER, -1),
    "N": (kinds.SNAIL, -1),
    "J": (kinds.HOPPER, -1),
    "P": (kinds.PLANT, 1),
    "B": (kinds.CANNON, -1),
    "*": (kinds.FIRE_BAR, 1),
    "+": (kinds.FIRE_BAR, -1),
    "_": (kinds.SHUTTLE, 1),
    "^": (kinds.LIFT, 1),
}
START, FLAG = "@", "F"
PRIZES = "o?Q"
KNOWN = frozenset([*TILES, *THINGS, START, FLAG])
