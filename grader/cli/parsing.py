"""Parses the command line with argparse, using the declarations in `commands.py`."""

import os
import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Iterable, Mapping
from glob import glob
from math import inf
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from grader.common import text


class Parser(ArgumentParser):
    """Accepts options in any position and values that start with a dash, but no abbreviations."""

    def flag(self, name: str, help: str, **more: Any) -> None:
        """Declare an option that takes no value."""
        more.setdefault("action", "store_true")
        self.add_argument(name, help=help, **more)

    def value(self, name: str, metavar: str, help: str, **more: Any) -> None:
        """Declare an argument, or an option that takes a value."""
        self.add_argument(name, metavar=metavar, help=help, **more)

    def path(self, name: str, metavar: str, help: str, **more: Any) -> None:
        """Declare a value that names a file or a folder, which need not exist yet."""
        self.value(name, metavar, help, type=_readable_path, **more)

    def read(self, words: list[str]) -> dict[str, Any]:
        """Parse the command line into a dict of argument and option values."""
        options: list[str] = []
        arguments: list[str] = []
        remaining = iter(words)
        for word in remaining:
            if word == "--":
                arguments += remaining
            elif word.startswith("-") and word != "-":
                options.append(self._option_with_its_value(word, remaining))
            else:
                arguments.append(word)
        if arguments:
            arguments.insert(0, "--")
        return vars(self.parse_args(options + arguments))

    def error(self, message: str) -> NoReturn:
        self.print_usage(sys.stderr)
        self.exit(2, f"Try '{self.prog} --help' for help.\n\nerror: {text.printable(message)}\n")

    def _option_with_its_value(self, word: str, following: Iterable[str]) -> str:
        """Join an option to its value: `--seed -1` becomes `--seed=-1`. Flags are unchanged."""
        known = {name: action for action in self._actions for name in action.option_strings}
        name = word.partition("=")[0]
        if name not in known:
            self.error(f"there is no option {name}{text.did_you_mean(name, known)}")
        if word == name and known[name].nargs != 0:
            for value in following:
                return f"{name}={value}"
        return word


class Command(NamedTuple):
    """One subcommand. Its function gets the arguments by name, and returns the exit status."""

    function: str  # such as "check.run", for `run` in grader/cli/check.py
    add_arguments: Callable[[Parser], None]
    help: str
    is_hidden: bool = False


class Group(NamedTuple):
    """A command that has subcommands."""

    commands: "Callable[[], Mapping[str, Command | Group]]"
    help: str
    options: Mapping[str, str] = {}  # the help for each, beside --help
    is_hidden: bool = False


def read(name: str, command: Command | Group, words: list[str]) -> tuple[Command, dict[str, Any]]:
    """Return the selected command and its parsed arguments. Exits on --help and on bad usage."""
    parser = Parser(name, description=command.help, allow_abbrev=False)
    if isinstance(command, Command):
        command.add_arguments(parser)
        return command, parser.read(words)

    if words[:1] == ["--"]:
        words = words[1:]
    members = command.commands()
    if not words or words[0] not in members:
        _exit_with_help(parser, command, words)
    return read(f"{name} {words[0]}", members[words[0]], words[1:])


def _exit_with_help(parser: Parser, group: Group, words: list[str]) -> NoReturn:
    """No valid subcommand was given: print the group's help or an error, and exit."""
    for option, purpose in group.options.items():
        parser.flag(option, purpose)
    listed = {word: member for word, member in group.commands().items() if not member.is_hidden}
    section = parser.add_subparsers(title="commands", metavar="COMMAND")
    for word, member in listed.items():
        section.add_parser(word, help=member.help)
    if words and not words[0].startswith("-"):
        parser.error(f"there is no command {words[0]!r}{text.did_you_mean(words[0], listed)}")
    parser.read(words[:1])
    parser.print_help(sys.stderr)
    parser.exit(2)


def _readable_path(word: str) -> Path:
    if os.path.exists(word) and not os.access(word, os.R_OK):
        raise ArgumentTypeError(f"you have no permission to read {word}")
    return Path(word)


def number(
    kind: type[int] | type[float], least: float = -inf, most: float = inf
) -> Callable[[str], float]:
    """Build an argparse `type` that parses a number and checks its range."""
    wanted = "a whole number" if kind is int else "a number"
    if most < inf:
        wanted += f" from {least} to {most}"
    elif least > -inf:
        wanted += f" that is {least} or more"

    def convert(word: str) -> float:
        try:
            if least <= kind(word) <= most:
                return kind(word)
        except ValueError:
            pass
        raise ArgumentTypeError(f"write {wanted}, not {word!r}")

    return convert


def expand_windows_arguments(words: list[str]) -> list[str]:
    """Expand `~`, environment variables and globs, which Windows shells don't do."""
    expanded = []
    for word in words:
        pattern = os.path.expandvars(os.path.expanduser(word))
        expanded += glob(pattern, recursive=True) or [pattern]
    return expanded
