"""The dungeon's reference and its cases."""

import random
import runpy
import sys
from io import BytesIO
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image
from support import ROOT, png, teachers_module

from grader import images
from grader.loading import load as loading

drawing, small_maps, hooks = (
    teachers_module("dungeon", n) for n in ("drawing", "small_maps", "hooks")
)
with patch.dict(sys.modules, images=images):
    ex1 = runpy.run_path(str(ROOT / "reference/dungeon/program01.py"))["ex1"]
    second_opinion = runpy.run_path(str(ROOT / "submissions/dungeon/careful/program01.py"))["ex1"]

FOLDER = ROOT / "testcases/dungeon"
GREY = (128, 128, 128)
on_many_maps = settings(max_examples=150, suppress_health_check=list(HealthCheck))


def cells(text):
    return [row.split() for row in text.split("/")]


def explore(grid, hit_points, style=drawing.Style(3, 1, 60, 1), solution=ex1):  # noqa: B008
    """The result and the painted cells. Fails if anything but whole cells has changed."""
    Path("in.png").write_bytes(drawing.draw(grid, style))
    y, x = (style.edge(index) + style.cell // 2 for index in drawing.start(grid))
    result = solution("in.png", "out.png", y, x, hit_points)
    before, after = Image.open("in.png"), Image.open("out.png")
    painted = set()
    for row, words in enumerate(grid):
        for column in range(len(words)):
            left, top = style.edge(column), style.edge(row)
            if after.getpixel((left, top)) == GREY:
                painted.add((row, column))
                before.paste(GREY, (left, top, left + style.cell, top + style.cell))
    assert before.tobytes() == after.tobytes()
    return result, painted


def source_of(name):
    return drawing.parse((FOLDER / "maps" / f"{name}.txt").read_text())[0]


ROOM = {(6, 2), (6, 3), (6, 4), (5, 4), (4, 3), (4, 4), (3, 3), (3, 4)}


@pytest.mark.parametrize(
    ("name", "hit_points", "result", "painted"),
    [
        ("example-corridor", 20, [(), (20, 0, 0), (-10, 30, 0), (15, 10, 5)], {(1, 3), (2, 3)}),
        ("example-room", 15, [(), (), (39, 16, 40), ()], ROOM | {(3, 2), (3, 1)}),
        ("example-room", 14, [(), (), (-1, 15, 0), ()], ROOM),
        (
            "example-dice",
            10,
            [(8, 2, 0), (14, 0, 4), (), ()],
            {(3, 3), (4, 3), (4, 4), (4, 5), (3, 5)},
        ),
    ],
)
def test_the_worked_examples(name, hit_points, result, painted):
    assert explore(source_of(name), hit_points) == (result, painted)


@pytest.mark.parametrize(
    ("grid", "result", "painted"),
    [
        ("@", [(), (), (), ()], 1),
        ("@ m5 t1", [(), (), (1, 5, 1), ()], 3),  # alive at 0
        ("@ m6 t9", [(), (), (-1, 6, 0), ()], 2),
        ("m7 @ m6", [(), (), (-1, 6, 0), (-2, 7, 0)], 2),
        ("@ . t9 / # D # / # t1 #", [(), (), (6, 0, 1), ()], 4),  # the door wins
        ("@ D m9 t9 / # # m9 .", [(), (), (-13, 18, 0), ()], 6),  # every monster, no treasure
        ("@ D . . D t1 / # # . . # #", [(), (), (6, 0, 1), ()], 8),
        ("# # # t1 / # # # D / @ D . . / # # . . / # # D # / # # t9 #", [(), (), (6, 0, 1), ()], 8),
    ],
)
def test_maps_worked_out_from_the_rules(grid, result, painted):
    found = explore(cells(grid), 5)
    assert (found[0], len(found[1])) == (result, painted)


def test_an_island_is_found_only_if_it_touches_the_wall():
    assert explore(source_of("island"), 10)[0][2] == (11, 1, 2)
    assert explore(source_of("touching-corners"), 10)[0][0] == (18, 0, 8)


@pytest.mark.parametrize(
    ("pixel", "words"),
    [
        ((-1, 1), "outside"),
        ((1, 999), "outside"),
        ((0, 1), "on a line"),
        *(((1, 1 + 4 * n), "not an empty corridor cell") for n in (1, 2, 3)),
        ((5, 1), "not an empty corridor cell"),
    ],
)
def test_a_bad_start_is_refused(pixel, words):
    Path("in.png").write_bytes(drawing.draw(cells("@ m0 D . . / # # # . ."), drawing.Style(3)))
    with pytest.raises(ValueError, match=words):
        ex1("in.png", "out.png", *pixel, 5)


def test_a_colour_that_is_no_cells_is_refused():
    image = Image.open(BytesIO(drawing.draw(cells("@ ."), drawing.Style(3))))
    image.paste((0, 0, 255), (5, 1, 8, 4))
    image.save("in.png")
    with pytest.raises(ValueError, match=r"\(0, 1\) has the colour \(0, 0, 255\)"):
        ex1("in.png", "out.png", 1, 1, 5)


@on_many_maps
@given(small_maps.grids(), small_maps.styles(), st.integers(1, 20))
@pytest.mark.slow
def test_properties_of_every_exploration(grid, style, hit_points):
    assert_lawful(grid)
    result, painted = explore(grid, hit_points)
    assert all(left == hit_points - lost + gained for left, lost, gained in filter(None, result))
    assert drawing.start(grid) in painted
    assert explore(grid, hit_points, style) == (result, painted)
    assert explore(grid, hit_points, style, second_opinion) == (result, painted)


def assert_lawful(grid):
    words = {(r, c): word for r, row in enumerate(grid) for c, word in enumerate(row)}
    for (r, c), word in words.items():
        if word == "D":
            around = [words.get((r + dr, c + dc), "#") for dr, dc in small_maps.STEPS]
            kinds = "".join(other if other in "#D" else "." for other in around)
            assert kinds in ("#.#.", ".#.#")


def test_each_map_is_lawful_and_is_drawn_from_its_text():
    dungeon = loading.load("dungeon")
    assert len(dungeon.public_cases) >= 20
    assert len(dungeon.cases) - len(dungeon.public_cases) >= 10
    for case in dungeon.cases:
        ((name, content),) = case.inputs.items()
        text = (FOLDER / ("hidden" if case.hidden else "maps") / name).with_suffix(".txt")
        grid, style = drawing.parse(text.read_text())
        assert_lawful(grid)
        drawn = Image.open(BytesIO(drawing.draw(grid, style)))
        assert Image.open(BytesIO(content)).tobytes() == drawn.tobytes()
        corner = map(style.edge, drawing.start(grid))
        assert all(
            0 <= at - edge < style.cell
            for at, edge in zip(case.details.args[2:4], corner, strict=True)
        )


@pytest.mark.parametrize("seed", range(10))
def test_generated_dungeons_are_lawful(seed):
    grid = teachers_module("dungeon", "generator").dungeon(random.Random(seed), 13, 17)
    assert_lawful(grid)
    assert any(explore(grid, 50)[0])


def test_a_wrong_picture_is_explained_in_cells():
    case = SimpleNamespace(args=["in.png", "out.png", 1, 1, 5])
    expected = Image.open(BytesIO(drawing.draw(cells("@ m1 . / . # ."), drawing.Style(3))))
    inputs, got = {"map.png": png(expected)}, expected.copy()
    expected.paste(GREY, (5, 1, 8, 4))
    assert hooks.explain_image(expected, got, inputs, case).startswith(
        "1 cell differs; it is row 0, column 1: expected grey (128, 128, 128), got red (255, 0, 1)"
    )
    got.paste(GREY, (5, 1, 7, 4))
    got.putpixel((0, 0), (1, 2, 3))
    explained = hooks.explain_image(expected, got, inputs, case)
    assert "only part of the cell" in explained
    assert "lines must stay" in explained


def test_the_map_of_a_wrong_route_marks_the_start_the_fork_and_both_kinds_of_cell():
    case = SimpleNamespace(args=["in.png", "out.png", 1, 5, 5])
    original = Image.open(BytesIO(drawing.draw(cells(". @ . / # . #"), drawing.Style(3))))
    expected, got = original.copy(), original.copy()
    for picture, left in (expected, 5), (expected, 1), (got, 5), (got, 9):
        picture.paste(GREY, (left, 1, left + 3, 4))
    drawn = hooks.draw_difference(expected, got, {"map.png": png(original)}, case)
    marked_map = teachers_module("dungeon", "marked_map")
    side, margin = marked_map.CELL, marked_map.MARGIN
    for column, kinds in enumerate([{"missed"}, {"start", "fork"}, {"extra"}]):
        left = margin + column * side
        cell = drawn.crop((left, margin, left + side, margin + side))
        colours = {"#{:02x}{:02x}{:02x}".format(*colour) for _, colour in cell.getcolors(9999)}
        assert {kind for kind, look in marked_map.LOOKS.items() if look[1] in colours} == kinds


def test_a_wrong_route_is_explained_by_its_first_wrong_step():
    route = teachers_module("dungeon", "route")
    room = {(0, 2), (0, 3), (1, 2), (1, 3)}
    colours = dict.fromkeys([(0, 0), *room], (255, 255, 255))
    colours |= dict.fromkeys([(0, 1), (0, 4), (2, 3)], route.DOOR)
    agreed = {(0, 0), (0, 1), *room}
    _fork, lines = route.first_difference((0, 0), agreed | {(0, 4)}, agreed | {(2, 3)}, colours)
    assert lines[1:] == [
        "  step 1: the door at (0, 1)",
        "  step 2: the room of 4 cells at (0, 2)",
        "  step 3: expected the door at (0, 4); you painted the door at (2, 3)",
    ]
