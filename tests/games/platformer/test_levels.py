"""Level files, the built-in levels and the generator."""

import re

import hypothesis
import hypothesis.strategies as st
import numpy as np
import pytest

import arcade_jax
from arcade_jax import InputError
from arcade_jax.games.platformer import bank, catalogue, kinds, level, scripted, search

CLEAN = "theme: castle\n---?---o--\n-@--E---F-\nXXXXX~~XXX\n"
CORPUS = "----Q?S---o---\n----x--<>--B--\n-xxx-E-[]--b--\nXXXXXXXXXX-XX-\n"


def game_of(levels):
    return arcade_jax.make("platformer", levels=levels).game


def assert_same(one, other):
    np.testing.assert_equal(vars(one), vars(other))


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", " \t\n\n").encode(),
        ("# château: one\n" + CLEAN.replace("\n", "  # note\n")).encode("latin-1"),
        CLEAN.rstrip().encode(),
    ],
)
def test_files_as_people_save_them(tmp_path, data):
    (tmp_path / "level").write_bytes(data)
    assert_same(level.read(tmp_path / "level"), level.parse(CLEAN))


def test_a_corpus_file_is_given_a_start_and_a_flag():
    parsed = level.parse(CORPUS)
    assert (parsed.theme, parsed.start_row, parsed.flag_column) == ("overworld", 14, 12)
    assert parsed.spawns == ((5, 14, kinds.WALKER, -1), (11, 13, kinds.CANNON, -1))
    assert parsed.tiles[4:7, 12].tolist() == [kinds.COIN_BLOCK, kinds.ITEM_BLOCK, kinds.BRICK]
    assert parsed.tiles[12, 14] == kinds.POLE


def test_a_level_is_shifted_to_put_its_start_in_column_two():
    parsed = level.parse("E-----@-N-F\nXXXXXXXXXXX")
    assert (parsed.flag_column, parsed.spawns) == (6, ((4, 14, kinds.SNAIL, -1),))
    assert level.parse("@-F\nXXX").flag_column == 4


@pytest.mark.parametrize(
    ("text", "line", "column", "words"),
    [
        ("\n----\n--é-\nXXXX", 3, 3, "unknown tile 'é'"),
        ("----\n- --\nXXXX", 2, 2, "unknown tile ' '"),
        ("-----\n---\nXXXXX", 2, 4, "has 3 tiles, but the first has 5"),
        ("theme: castel\n@F\nXX", 1, 8, "did you mean 'castle'"),
        ("them: castle\n@F\nXX", 1, 1, "did you mean 'theme'"),
        ("@-@F\nXXXX", 1, 3, "second start"),
        ("---F\n@F--\nXXXX", 1, 4, "second flag"),
        ("F--@\nXXXX", 1, 1, "right of the start"),
        ("@P-F\nXXXX", 1, 2, "above a pipe"),
        ("----\n----", 2, 1, "nowhere to stand"),
        ("# nothing\n", 1, 1, "no rows"),
        ("----\n" * 16, 16, 1, "at most 15 rows"),
        pytest.param("@" + "E" * 1001 + "F", 1, 1002, "at most 1,000 moving things", id="crowded"),
        pytest.param("\n" * (2**20 + 1), 1, 1, "at most 1,048,576 characters", id="long"),
        pytest.param("-" * 2001, 1, 2001, "at most 2,000 columns", id="wide"),
    ],
)
def test_a_fault_is_named_with_its_line_and_column(text, line, column, words):
    with pytest.raises(InputError, match=f"^mine, line {line}, column {column}: .*{words}"):
        level.parse(text, "mine")


def spliced(start, length, data):
    return CLEAN.encode()[:start] + data + CLEAN.encode()[start + length :]


def drawings(width):
    row = st.text("----XXX@FP<>E~*+oS?QBb_^NJ=|Hx", min_size=width, max_size=width)
    return st.lists(row, max_size=16).map(lambda rows: "\n".join(rows).encode())


PIECES = [*"\n\r\t\0\x0c\x85\u2028\ufeff #:@FP<-X", "theme", "castle"]
oddities = st.lists(st.sampled_from(PIECES)).map(lambda pieces: "".join(pieces).encode())


@hypothesis.settings(max_examples=300)
@hypothesis.given(
    st.binary()
    | st.binary().map(b"\xff\xfe".__add__)
    | st.builds(spliced, st.integers(0, len(CLEAN)), st.integers(0, 3), oddities | st.binary())
    | st.integers(1, 6).flatmap(drawings)
)
def test_any_file_is_a_level_or_a_located_error_on_one_line(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "fuzzed"
    path.write_bytes(data)
    try:
        outcome = bank.build([level.read(path)])
    except InputError as error:
        outcome = str(error)
    if isinstance(outcome, str):
        (line,) = outcome.splitlines()
        assert re.fullmatch(r", line \d+, column \d+: .{1,200}", line.removeprefix(str(path)))
    else:
        assert outcome.flag_x[0] > kinds.START_X
        assert (
            outcome.tiles[0, kinds.START_COLUMN, outcome.start_y[0] // kinds.TILE - 1]
            < kinds.GROUND
        )


def test_names_files_and_generated_levels_share_a_bank(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "mon château.txt").write_text(CLEAN)
    game = game_of(("8-4", "~/mon château.txt", "generated:count=2:seed=1e3"))
    assert game.level_names[:3] == ("8-4", "~/mon château.txt", "generated-0.5-1000-0")
    assert game.default_params.bank.theme.tolist() == [3, 3, 0, 1]
    np.testing.assert_equal(
        vars(game_of(game.portable(game.levels)).default_params.bank),
        vars(game.default_params.bank),
    )


@pytest.mark.parametrize(
    ("levels", "words"),
    [
        ("9-1", "unknown level '9-1'"),
        ("", "unknown level"),
        ((), "at least one"),
        (11, "names or paths"),
        ("generated:dificulty=1", "did you mean 'difficulty'"),
        ("generated:difficulty=2", "difficulty must be a number from 0 to 1"),
        ("generated:count=1e9", "count must be a whole number from 1 to 4096"),
        ("generated:seed=x", "seed must be a whole number"),
        (("all",) * 129, "at most 4,096 levels, not 4,128"),
        # The count is refused before any level is looked for.
        (("no such file", "generated:count=4096"), "at most 4,096 levels, not 4,097"),
    ],
)
def test_a_bad_request_is_named(levels, words):
    with pytest.raises(InputError, match=words):
        game_of(levels)


def test_a_huge_file_is_refused(tmp_path):
    (tmp_path / "huge").write_bytes(b"\n" * (level.MAX_BYTES + 1))
    with pytest.raises(InputError, match="at most 1,048,576 bytes"):
        game_of(tmp_path / "huge")


def hazards(request):
    """For each level, its enemies and its pits."""
    counts = []
    for each in catalogue.load([request])[1]:
        pits = np.diff((each.tiles < kinds.GROUND)[:, 9:].all(axis=1).astype(int)) == 1
        counts.append((sum(spawn.kind not in kinds.PLATFORMS for spawn in each.spawns), pits.sum()))
        assert 150 <= len(each.tiles) <= 220
    return np.array(counts)


def test_the_built_in_levels_are_dense_and_grow_denser():
    enemies, pits = hazards("all").T
    assert np.median(enemies) >= 15
    assert pits.min() >= 4
    assert enemies[:8].mean() < enemies[-8:].mean()
    assert [each.theme for each in catalogue.load(["all"])[1]] == [*kinds.THEMES] * 8


def test_the_generator_follows_its_seed_and_difficulty():
    easy, hard = (hazards(f"generated:difficulty={each}").sum(axis=0) for each in (0, 1))
    assert (hard > 1.15 * easy).all()
    few, many, other = (
        catalogue.load([f"generated:{settings}"])[1][1]
        for settings in ("count=2", "count=3", "count=2:seed=1")
    )
    assert_same(few, many)
    assert few.spawns != other.spawns


def test_search_clears_generated_levels_but_not_an_impossible_one(tmp_path):
    (tmp_path / "wall").write_text("-----H--\n" * 6 + "--@--H-F\nXXXXXXXX")
    requests = (f"generated:difficulty={each}:count=4" for each in (0, 0.5, 1))
    *generated, wall = search.solve(
        game_of((*requests, tmp_path / "wall")), width=32, max_steps=450
    ).values()
    assert all(generated)
    assert wall is None


def test_scripted_players_clear_what_their_rule_covers(tmp_path):
    (tmp_path / "easy").write_text(
        "--@-------H----------------E-----F\n" + "X" * 16 + "--" + "X" * 16
    )
    scripts = [scripted.Script(0, 6, 0, 1, 2), scripted.Script(0, 6, 0, 0, 2)]
    rates = scripted.success_rates(game_of((tmp_path / "easy", "8-4")), scripts, episodes=8)
    assert rates.tolist() == [[1, 0], [0, 0]]
