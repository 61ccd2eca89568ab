"""Level files, the built-in levels and the generator."""

import os
import re
from pathlib import Path

import hypothesis
import hypothesis.strategies as st
import numpy as np
import pytest

import arcade_jax
from arcade_jax import InputError
from arcade_jax.games.platformer import bank, catalogue, format_1, kinds, level, scripted, search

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
        CLEAN.replace("\n", "\r\r\n").encode(),
        CLEAN.replace("\n", "#note\n").encode(),
        CLEAN.replace("\n", " # ooo\n#\n# XXXXX~~XXX\n").encode(),
        CLEAN.replace("\nX", "\n\n#the ground\nX").encode(),
        CLEAN.replace("castle\n", "castle\n######\n# Keep\n######\n").encode(),
        f"\n#-----\n\n{CLEAN}## Notes #1\n#123456789\n\n####\n \n".encode(),
        CLEAN.replace("castle\n", "castle\n" + "----------\n" * 20).encode(),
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
    parsed = level.parse("H-----@-N-F\nXXXXXXXXXXX")
    assert (parsed.flag_column, parsed.spawns) == (6, ((4, 14, kinds.SNAIL, -1),))
    assert level.parse("@-F\nXXX").flag_column == 4


def test_the_columns_added_left_of_the_start_hold_no_more_prizes():
    tiles = level.parse("?--\no--\n@-F\nXXX").tiles
    assert tiles[:3, 12].tolist() == [kinds.AIR, kinds.AIR, kinds.ITEM_BLOCK]
    assert tiles[:3, 13].tolist() == [kinds.AIR, kinds.AIR, kinds.COIN]
    assert tiles[:3, 15].tolist() == [kinds.TURF] * 3


def test_a_level_of_sixteen_rows_keeps_its_first_and_its_last():
    tiles = level.parse("HH-o-H\n" + "------\n" * 13 + "XXX--X\nXXXSXX").tiles
    assert np.flatnonzero(tiles[:, 0] == kinds.STONE).tolist() == [0, 1, 5]
    assert tiles[3, [0, 15]].tolist() == [kinds.COIN, kinds.BRICK]


# Each is read without its marks, which show where the start and the flag belong.
UNMARKED = {
    "walls": "HHH--------HH " * 12 + "HHH@------FHH XXXXXXXXXXXXX",
    "low room": "XXXXXXXXXXXXXX XXX---------XX XXX@-------FXX XXXXXXXXXXXXXX",
    "brick room": "------------ SSSSSSSSSSSS S-@-------FS XXXXXXXXXXXX",
    "ceiling over pits": "---------------------- SSS-SSSSSSSSSSSSSSSSSS "
    + "---------------------- " * 11
    + "---@--------F--------- ---XXXXXXXXXX---------",
    "huts": "-------------------- SSSSS-----------SSSS S---S-----------S--- S---S-----------S--- "
    "S---S-----------S--- S---S@---------FS--- XXXXXXXXXXXXXXXXXXXX",
    "slot": "--H--------- ------------ -H-H-------- HH-H@------F XXXXXXXXXXXX",
    "enemy": "-@E--------F XXXXXXXXXXXX",
    "ledge": "--@--------- XXXX-------F XXXXXXXXXXXX",
    "bricks across": "--------S---------- " * 14 + "--@-----S---------F XXXXXXXXXXXXXXXXXXX",
}


@pytest.mark.parametrize("name", UNMARKED)
def test_an_unmarked_start_and_flag_are_inside_the_level(name):
    marked = UNMARKED[name].replace(" ", "\n")
    assert_same(level.parse(re.sub("[@F]", "-", marked)), level.parse(marked))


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
        ("--H-\n" + "----\n" * 15 + "XXXX", 1, 3, "at most 16 rows"),
        ("@--F\nxxxx", 2, 1, "nowhere to stand"),
        ("@--F\n####", 2, 1, "'#' is not a tile"),
        ("@--F\n\n####  # ground", 3, 1, "'#' is not a tile"),
        ("@--F\n###", 2, 1, "'#' is not a tile"),
        ("#####\n@--F\nXXXX", 1, 1, "'#' is not a tile"),
        ("# title\n####\n@--F\nXXXX", 2, 1, "'#' is not a tile"),
        ("@---\n##--\n---F\nXXXX", 2, 1, "'#' is not a tile"),
        ("@---\n#  #\n---F\nXXXX", 2, 1, "'#' is not a tile"),
        ("@---\n#-g-\n---F\nXXXX", 2, 1, "'#' is not a tile"),
        ("@---F\n#  #X\nXXXXX", 2, 1, "'#' is not a tile"),
        ("@--F\nXX#X", 2, 3, "'#' is not a tile"),
        ("@--F\nX ##", 2, 3, "'#' is not a tile"),
        ("@--F#\nXXXX#", 1, 5, "'#' is not a tile"),
        ("@-F#--  # wall\nXXX#XX", 1, 4, "'#' is not a tile"),
        ("#@-F#\n#####", 1, 1, "'#' is not a tile"),
        ("-SS-\n\n@--F\nXXXX", 2, 1, "blank line"),
        ("@--F\n    \nXXXX", 2, 1, "blank line"),
        ("  @--F\n  XXXX", 1, 1, "do not indent"),
        ("@\t-F\nXXXX", 1, 2, "draw sky as '-'"),
        ("theme: castle\n@F\nXX\ntheme: treetop", 4, 1, "theme is given twice"),
        ("placed: 0 14 2 14\n--\nXX", 1, 1, "placed must give"),
        ("-E--@-F\nXXXXXXX", 1, 2, "out of play, as the start is in column 5"),
        ("o-----------\n---------XXX", 1, 1, "out of play, as the start is in column 10"),
        pytest.param(f"{'-' * 9}H{'-' * 20}\n" * 15 + "X" * 30, 15, 9, "mark the flag", id="shut"),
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
    return st.lists(row, max_size=17).map(lambda rows: "\n".join(rows).encode())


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


ODD_NAMES = ["all", "1-1", "generated", "generated:count=2", "~", "~root", "a[1]*:%$'", "  a", " "]
ODD_NAMES += ["a\nb", "XXXXXXXXXX", "theme: treetop", os.fsdecode(b"caf\xe9")]


@pytest.mark.parametrize("name", ODD_NAMES, ids=ascii)
def test_a_file_may_have_any_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    Path(name).write_text(CLEAN)
    for request in (f"./{name}", catalogue.as_request(Path(name))):
        for form in (request, catalogue.portable(request).encode().decode()):
            (shown,), (found,) = catalogue.load([form])
            assert_same(found, level.parse(CLEAN))
            assert shown.isprintable()
            assert shown not in ("", *catalogue.NAMES)
    Path(name).write_text("oops")
    with pytest.raises(InputError, match=r"\A.*, line 1, column 3: unknown tile 'p'\Z"):
        catalogue.load([f"./{name}"])


def test_no_two_levels_share_a_name(tmp_path):
    paths = [tmp_path / "a/mine", tmp_path / "b/mine", tmp_path / "b/mine (2)"]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.write_text(CLEAN)
    stored = game_of(paths).portable([*map(str, paths), "1-1", "1-1"])
    assert game_of(stored).level_names == ("mine", "mine (3)", "mine (2)", "1-1", "1-1 (2)")


@pytest.mark.parametrize(
    ("text", "start_row", "flag_column", "spawns", "last_column"),
    [
        ("--@-E-F\n#######", 15, 6, [(4, 15)], {kinds.POLE, kinds.FLAG}),
        ("--S--#\n\n--S--#\n" + "--S--\n" * 11 + "XXXXX", 1, 4, [], {kinds.POLE, kinds.FLAG}),
        ("--E--E\nXXXXXX", 14, 5, [(2, 14), (5, 14)], {kinds.POLE, kinds.FLAG}),
        ("N--@F?\nXXXXXX", 14, 3, [], {kinds.ITEM_BLOCK}),
    ],
)
def test_a_level_of_format_1_stays_as_it_was(text, start_row, flag_column, spawns, last_column):
    entry = format_1.upgrade(f"old\ntheme: treetop\ntheme: castle\n{text}")
    (name,), (old,) = catalogue.load([entry])
    assert (name, old.theme) == ("old", "castle")
    assert (old.start_row, old.flag_column) == (start_row, flag_column)
    assert [spawn[:2] for spawn in old.spawns] == spawns
    assert set(old.tiles[-1].tolist()) - {kinds.AIR, kinds.GROUND, kinds.TURF} == last_column


def test_an_entry_of_format_1_changes_only_if_it_must():
    for entry in ("all", "generated:seed=1", f"a\n# note\n{CLEAN}", f"b\n{CORPUS}", "no\nlevel"):
        assert format_1.upgrade(entry) == entry
    assert format_1.upgrade("generated:seed=1:count=2:seed=3") == "generated:seed=3:count=2"
    assert format_1.upgrade("XXXX\n@--F\nXXXX") == "./XXXX\n@--F\nXXXX"
    (coins,) = catalogue.load([format_1.upgrade("a\no--\n@-F\nXXX")])[1]
    assert coins.tiles[:3, 13].tolist() == [kinds.COIN] * 3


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
        ("generated:seed=1:seed=2", "seed is given twice"),
        (".", "is a folder"),
        (CLEAN, "must follow a name"),
        (CORPUS, "must follow a name"),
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
