"""`new --from` and `reseed` either do all of their work, or leave everything as it was."""

import tomllib
from pathlib import Path

import pytest
from support import IDENTITY, make_assignment, write

from grader import cli
from grader.common.errors import UsageError
from grader.loading import load as loading

TABLES = """
[[case]]  # The first.
name = "open"
args = [1]

[[case]]
name = "old"
hidden = true
args = [2]

# About the limits.
[limits]
seconds = 5  # Plenty.
"""
SCATTERED = """
[[case]]
name = "old"
hidden = true
args = [2]

# The first.
[[case]]
name = "open"
args = [1]

[limits]
seconds = 5  # Plenty.

[[case]]
name = "older"
hidden = true
args = [3]
# About the limits."""
INLINE = """
case = [  # The first.
    { name = "old", hidden = true, args = [2] },
    { name = "open", args = [1] },
]

# About the limits.
[limits]
seconds = 5  # Plenty.
"""


def reseed(*options):
    cli.run(["reseed", "a", "--seed", "seed", "--jobs", "1", *options])


def everything():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def with_generator(example, cases=TABLES):
    head = 'file = "answer.py"\nfunction = "f"\nreference = "solution.py"\ngenerator = "g.py"\n'
    generator = f"def hidden_cases(rng, solve):\n    yield {{'name': 'new'}} | {example!r}"
    write("a", {"assignment.toml": head + cases, "solution.py": IDENTITY, "g.py": generator})


@pytest.mark.parametrize(
    "cases", [TABLES, SCATTERED, INLINE], ids=["tables", "scattered", "inline"]
)
def test_reseed_writes_what_was_made_and_keeps_the_rest(cases):
    value = [{"a b": [{"é": -0.0}], "": {}}, [], 'q"\\e\n\x1b\x00\x7f', 1e300, 2**70, True]
    with_generator({"args": [value]}, cases)
    reseed()
    config = Path("a/assignment.toml").read_text("utf-8")
    assert tomllib.loads(config)["case"] == [
        {"name": "open", "args": [1]},
        {"name": "new", "args": [value], "hidden": True},
    ]
    assert "# The first." in config
    assert "# About the limits." in config
    assert "seconds = 5  # Plenty." in config
    assert [case.name for case in loading.load("a").cases] == ["open", "new"]


@pytest.mark.parametrize("out", [[], ["--out", "copies/b"]])
@pytest.mark.parametrize(
    ("example", "words"),
    [
        ({"args": [[(1, 2)]]}, r"no way to hold the tuple \(1, 2\)"),
        ({"args": [None]}, "no way to hold None"),
        ({"args": [{1: 2}]}, "no way to hold the key 1"),
        ({"args": [1], "name": "open"}, "reuses the name 'open'"),
        ({"args": [1], "files": {"./solution.py": ""}}, "would overwrite ./solution.py"),
    ],
)
def test_a_refused_reseed_changes_nothing(example, words, out):
    with_generator(example)
    before = everything()
    with pytest.raises(UsageError, match=words):
        reseed(*out)
    assert everything() == before


def test_a_reseed_that_cannot_be_recorded_changes_nothing():
    with_generator({"args": [3], "files": {"new.txt": "x"}})
    write("a", {"solution.py": "def f(x):\n    return 1 / (x - 1)"})
    before = everything()
    with pytest.raises(UsageError, match="open"):
        reseed()
    assert everything() == before


def test_a_failed_copy_leaves_nothing_behind():
    with_generator({})
    config = Path("a/assignment.toml")
    config.write_text(config.read_text().replace("solution.py", "../lost.py"))
    write("clone", {".git/HEAD": ""})
    before = everything()
    for target in "copies/b", "clone":
        with pytest.raises(UsageError, match=r"no such file: \.\./lost\.py"):
            cli.run(["new", target, "--from", "a"])
    assert everything() == before


def test_a_copy_needs_nothing_outside_its_folder():
    files = {"../x/in.txt": "1", "../y/in.txt": "2", ".data/in.txt": "3", "../x/tool.py": "N = 1"}
    inputs = ", ".join(f'{{ input = "{name}" }}' for name in files)
    cases = f'[[case]]\nname = "all"\nargs = [[{inputs}]]'
    make_assignment("course/a", '[provides]\ntool = "../x/tool.py"', cases=cases, files=files)
    original = loading.load("course/a")
    cli.run(["new", "b", "--from", "course/a"])
    Path("course").rename("gone")
    assert loading.load("b").cases == original.cases


def test_a_copy_and_a_kit_give_a_case_the_same_files_as_the_original():
    """A file from outside must not land in a folder that is itself an input."""
    files = {"../x/in.txt": "1", "inputs/.settings": "2", "reference/.settings": "3"}
    cases = '[[case]]\nname = "all"\nargs = [1]\ninputs = ["../x/in.txt", "inputs", "reference"]'
    original = loading.load(make_assignment("course/a", cases=cases, files=files))
    cli.run(["new", "b", "--from", "course/a"])
    cli.run(["handout", "course/a", "kit"])
    for copy in "b", "kit/assignment":
        assert loading.load(copy).cases[0].inputs == original.cases[0].inputs
