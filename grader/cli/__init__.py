"""The `grader` command. Each subcommand imports what it needs, so that all start quickly."""

import atexit
import gc
import os
import sys
from typing import Annotated, NoReturn

import typer

import grader
from grader.cli import checking, grading, similar, teaching
from grader.common import console, text
from grader.common.errors import GraderError, UsageError

app = typer.Typer(
    help="Grades Python assignments in a sandbox, and tells students what to fix.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in grading.grade, checking.check, similar.similar, *teaching.COMMANDS:
    app.command()(command)
app.command(hidden=True)(checking.gradescope_run)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"grader {grader.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    _collect_garbage_less_often()
    _choose_commands()
    # Looking for its plugins would make pydantic read the records of every installed library.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    console.accept_any_text()
    try:
        app(prog_name="grader")
    except UsageError as error:
        _fail(2, str(error))
    except GraderError as error:
        _fail(3, f"the grader failed: {error}")
    except ModuleNotFoundError as error:
        _fail(2, f"this command needs {error.name}, which a student's kit leaves out. Install it")
    except Exception as error:
        if os.environ.get("GRADER_TRACEBACK"):
            raise
        advice = "Set GRADER_TRACEBACK=1 to see where."
        _fail(3, f"the grader failed: {type(error).__name__}: {error}\n{advice}")


def _collect_garbage_less_often() -> None:
    """Searching the imported libraries for garbage would take a fifth of a short command's time."""
    gc.set_threshold(100_000)  # New objects between searches. Python's own is 700 or 2000.
    atexit.register(gc.freeze)  # Python searches everything that is not frozen as it exits.


def _choose_commands() -> None:
    """Give typer only the command that was asked for, if it is clear which.

    Typer takes 2 ms to read each command's options, and `export` imports every LMS's module.
    """
    for command in app.registered_commands:
        if command.callback and [command.callback.__name__] == sys.argv[1:2]:
            app.registered_commands = [command]
            return
    from grader.cli import exporting

    app.add_typer(exporting.app, name="export")


def _fail(status: int, message: str) -> NoReturn:
    print(f"error: {text.printable(message)}", file=sys.stderr)
    sys.exit(status)
