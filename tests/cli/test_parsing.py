"""How a command line is read."""

import inspect
import os
import shlex
from importlib import import_module
from pathlib import Path

import pytest
from support import grader, write

from grader import api
from grader.cli import commands, export, parsing

EVERY_COMMAND = [
    *(name for name in commands.GRADER.commands() if name != "export"),
    *(f"export {name}" for name in export.commands()),
]


def read(line):
    return parsing.read("grader", commands.GRADER, shlex.split(line))[1]


@pytest.mark.parametrize(
    ("line", "values"),
    [
        ("check a --jobs 2 b.py --all", {"assignment": "a", "file": Path("b.py"), "jobs": 2}),
        ("check --case x --case=y", {"assignment": None, "file": None, "case": ["x", "y"]}),
        ("check --case -1e3 --case --all", {"case": ["-1e3", "--all"], "run_all": False}),
        ("check --jobs 1 --jobs 3 --case ''", {"jobs": 3, "case": [""]}),
        ("check a --portable -- --all", {"file": Path("--all"), "portable": True}),
        ("hunt --out o a --seed -5 f --seconds 0", {"seed": -5, "seconds": 0, "time_scale": 1}),
        ("reseed a --seed 'x=y z'", {"seed": "x=y z", "out": None}),
        ("export moodle d --no-scale w", {"worksheet": Path("w"), "scale": False}),
        ("export canvas d g", {"system": "canvas", "scale": None}),
    ],
)
def test_options_may_stand_anywhere_and_take_any_value(line, values):
    assert values.items() <= read(line).items()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "Check one solution"),
        ("export", "junit"),
        ("chek", "no command 'chek'. Did you mean 'check'?"),
        ("export canvs", "Did you mean 'canvas'?"),
        ("--verison", "Did you mean '--version'?"),
        ("check --port", "no option --port. Did you mean '--portable'?"),
        ("check --jobs 0", "--jobs: write a whole number that is 1 or more, not '0'"),
        ("check --jobs 1.5", "write a whole number"),
        ("check --time-scale 101", "from 0.01 to 100"),
        ("check --time-scale nan", "from 0.01 to 100"),
        ("hunt a f --out o --seconds -1", "0 or more"),
        ("check --out", "--out: expected one argument"),
        ("check --all=3", "--all"),
        ("check a b extra", "extra"),
        ("grade a", "required: SOURCE, --out"),
    ],
)
def test_bad_usage_is_named_and_exits_with_2(line, words, capsys):
    with pytest.raises(SystemExit) as stop:
        read(line)
    assert stop.value.code == 2
    assert words in capsys.readouterr().err


@pytest.mark.parametrize("name", EVERY_COMMAND)
def test_each_command_has_help_and_takes_just_what_it_declares(name, capsys):
    with pytest.raises(SystemExit) as stop:
        read(f"{name} --help")
    assert stop.value.code == 0
    assert f"grader {name}" in capsys.readouterr().out

    command = commands.GRADER
    for word in name.split():
        command = command.commands()[word]
    parser = parsing.Parser(add_help=False)
    command.add_arguments(parser)
    declared = {action.dest for action in parser._actions} | parser._defaults.keys()
    module, function = command.function.split(".")
    taken = inspect.signature(getattr(import_module(f"grader.cli.{module}"), function))
    if name == "grade":  # Its options are passed on.
        assert declared == set(inspect.signature(api.grade).parameters) - {"reporter"}
    else:
        assert declared == set(taken.parameters)


def test_the_version_is_shown():
    assert grader("--version").startswith("grader 0.")


def test_wildcards_and_the_home_folder_are_expanded_for_windows():
    write(".", {"test_a.py": ""})
    expanded = parsing.expand_windows_arguments(["test_*.py", "none/*.py", "~"])
    assert expanded == ["test_a.py", "none/*.py", os.path.expanduser("~")]
