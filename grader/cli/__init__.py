"""The `grader` command. `commands.py` declares each subcommand, and names the module that runs it.

Only that module is imported, so a command never waits for the libraries of another.
"""

import atexit
import gc
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

import grader
from grader.cli import commands, parsing
from grader.common import console, text
from grader.common.errors import GraderError, UsageError

_NEED_A_SANDBOX = "check.run", "check.on_gradescope", "grade.run"


def main() -> NoReturn:
    _collect_garbage_less_often()
    console.accept_any_text()
    words = sys.argv[1:]
    if sys.platform == "win32":
        words = parsing.expand_windows_arguments(words)
    try:
        sys.exit(run(words, is_whole_process=True))
    except KeyboardInterrupt as interrupt:
        for note in getattr(interrupt, "__notes__", ()):
            print(f"\n{note}", file=sys.stderr)
        sys.exit(130)
    except BrokenPipeError:  # As in `grader ... | head`. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except UsageError as error:
        _fail(2, str(error))
    except GraderError as error:
        _fail(3, f"the grader failed: {error}")
    except ModuleNotFoundError as error:
        advice = "Run it where the whole grader is installed"
        _fail(2, f"this command needs {error.name}, which a student's kit leaves out. {advice}")
    except Exception as error:
        if os.environ.get("GRADER_TRACEBACK"):
            raise
        advice = "Set GRADER_TRACEBACK=1 to see where."
        _fail(3, f"the grader failed: {type(error).__name__}: {error}\n{advice}")


def run(words: list[str], *, is_whole_process: bool = False) -> int:
    """Carry out the command line that follows `grader`, and return its exit status."""
    if words[:1] == ["--version"]:
        print(f"grader {grader.__version__}")
        return 0
    command, arguments = parsing.read("grader", commands.GRADER, words)
    if is_whole_process and command.function in _NEED_A_SANDBOX:
        _start_sandbox_early(arguments)
    module, function = command.function.split(".")
    status: int = getattr(import_module(f"grader.cli.{module}"), function)(**arguments)
    return status


def _start_sandbox_early(arguments: dict[str, object]) -> None:
    """The fork server then starts on another core, while this process imports the rest."""
    if sys.platform == "linux" and not any(map(arguments.get, ["portable", "debug", "scheduler"])):
        from grader.sandbox import server_process

        with suppress(OSError):  # The command reports that itself, when it needs the sandbox.
            server_process.start_spare()


def _collect_garbage_less_often() -> None:
    """Garbage collection during imports would take a fifth of a short command's time."""
    gc.set_threshold(100_000)  # Allocations between collections. The default is 700 or 2000.
    atexit.register(gc.freeze)  # The collection at exit skips frozen objects.


def _fail(status: int, message: str) -> NoReturn:
    print(f"error: {text.printable(message)}", file=sys.stderr)
    sys.exit(status)
