"""Every subcommand of `grader`, with its arguments and its help."""

from argparse import BooleanOptionalAction

from grader.cli.parsing import Command, Group, Parser, number


def _grade(parser: Parser) -> None:
    _assignment(parser)
    parser.path("source", "SOURCE", "A file, a folder of students, or an LMS download.")
    parser.path("--out", "DIR", "Where the results go.", required=True)
    _running_cases(parser)
    _require_isolation(parser)
    parser.flag("--fresh", "Run everything again.")
    _finding_students(parser)
    parser.path("--roster", "SHEET", "A CSV of the class: logins, numbers, names and teams.")
    parser.path("--times", "SHEET", "Moodle's grading worksheet, for the hand-in times.")
    parser.flag("--at-deadline", "Grade each repository as it was at that student's deadline.")
    parser.path("--push-times", "SHEET", "When each commit was pushed, in place of its own date.")
    parser.value("--scheduler", "ADDRESS", "Run on this Dask scheduler's workers.")
    parser.flag(
        "--forget-options",
        "Forget the options that this folder remembers from earlier runs, such as --times.",
    )
    # None means "as last time".
    parser.set_defaults(path=None, plain=None, time_scale=None, at_deadline=None)


def _check(parser: Parser) -> None:
    parser.value(
        "assignment", "ASSIGNMENT", "A folder or a bundled name. A kit needs none.", nargs="?"
    )
    parser.path("file", "FILE", "The solution. A kit needs none.", nargs="?")
    parser.value("--case", "NAME", "Run only this case. May be repeated.", action="append")
    parser.flag("--debug", "Run one case in this process: no limits, no score.")
    parser.flag("--all", "Run every case, however many run out of time.", dest="run_all")
    parser.path("--out", "DIR", "Where pictures go. By default, grader-report.")
    parser.flag("--classroom50", "Write result.json, and exit 0 if grading ran.")
    _running_cases(parser)


def _review(parser: Parser) -> None:
    parser.path("folder", "DIR", "The --out folder of `grader grade`.")
    parser.value("--marker", "NAME", "Your name. Your marks go to marks/NAME.toml.", required=True)
    parser.flag("--no-browser", "Print the address, and don't open it.")
    _portable(parser)
    _require_isolation(parser)


def _similar(parser: Parser) -> None:
    _assignment(parser)
    parser.path("source", "SOURCE", "A folder of students, or an LMS download.")
    parser.path("--out", "DIR", "Where similar.json and similar.html go.", required=True)
    parser.path(
        "--earlier", "SOURCE", "An earlier year's submissions. May be repeated.", action="append"
    )
    _finding_students(parser)


def _new(parser: Parser) -> None:
    parser.path("folder", "DIR", "A new or empty folder.", nargs="?")
    parser.value("--from", "ASSIGNMENT", "Copy this assignment.", dest="original")
    parser.value(
        "--kind", "KIND", "The kind of start: call, code, program, world, tests or homework."
    )
    parser.path(
        "--from-tests",
        "FILE",
        "Grade with this pytest, unittest or doctest file, otter or nbgrader notebook, or folder "
        "of them. May be repeated. "
        "With no DIR, assignment.toml is written where the tests are.",
        dest="tests",
        action="append",
    )
    parser.value("--file", "NAME", "With --from-tests: the file that students hand in.")


def _record(parser: Parser) -> None:
    _assignment(parser)
    _running_cases(parser)


def _verify(parser: Parser) -> None:
    _assignment(parser)
    purpose = "Also check that the cases catch small changes to the reference."
    parser.flag("--mutants", purpose, dest="with_mutants")
    _running_cases(parser)


def _hunt(parser: Parser) -> None:
    _assignment(parser)
    parser.path("file", "FILE", "The solution to find a failing input for.")
    parser.path("--out", "DIR", "Where the input and results go.", required=True)
    parser.value(
        "--seed", "SEED", "The same seed tries the same inputs. By default, 0.", type=number(int)
    )
    parser.value("--seconds", "SECONDS", "The time budget. By default, 25.", type=number(float, 0))
    parser.set_defaults(seed=0, seconds=25.0)
    _time_scale(parser)
    _portable(parser)
    _require_isolation(parser)


def _reseed(parser: Parser) -> None:
    _assignment(parser)
    parser.value("--seed", "WORDS", "Any words that your students can't guess.", required=True)
    parser.path("--out", "DIR", "Change a copy, made here, not the original.")
    _jobs(parser)


def _handout(parser: Parser) -> None:
    _assignment(parser)
    parser.path("folder", "DIR", "A new or empty folder.")


def _gradescope(parser: Parser) -> None:
    _assignment(parser)
    parser.path("archive", "ZIP", "The file to write.")
    _time_scale(parser)
    _require_isolation(parser)


def _check_cells(parser: Parser) -> None:
    parser.path("assignment", "ASSIGNMENT", "The kit's assignment folder.")
    parser.path("file", "FILE", "The notebook's path in the kit.")


def _gradescope_run(parser: Parser) -> None:
    parser.path("root", "ROOT", "Gradescope's folder.")
    _time_scale(parser)
    _require_isolation(parser)


# Arguments that several commands share


def _assignment(parser: Parser) -> None:
    parser.value("assignment", "ASSIGNMENT", "A folder with an assignment.toml, or a bundled name.")


def _running_cases(parser: Parser) -> None:
    _jobs(parser)
    _time_scale(parser)
    _portable(parser)


def _jobs(parser: Parser) -> None:
    purpose = "Cases to run at once. By default, one for each core."
    parser.value("--jobs", "N", purpose, type=number(int, 1))


def _time_scale(parser: Parser) -> None:
    purpose = "Multiply the time limit, for a slow machine. From 0.01 to 100; by default, 1."
    parser.value("--time-scale", "FACTOR", purpose, type=number(float, 0.01, 100), default=1.0)


def _portable(parser: Parser) -> None:
    parser.flag("--portable", "Run cases as on Windows and macOS, with no kernel isolation.")


def _require_isolation(parser: Parser) -> None:
    purpose = "Stop unless the sandbox passes its self-test. By default, it must."
    parser.flag("--require-isolation", purpose, action=BooleanOptionalAction, default=True)


def _finding_students(parser: Parser) -> None:
    parser.flag("--plain", "Take names as they are, even if they look like an LMS's.")
    purpose = "Where the file lies in each student's folder, such as 'homework03/*.py'."
    parser.value("--path", "PATTERN", purpose, default="")


def _export_formats() -> dict[str, Command]:
    from grader.cli import export  # It imports every LMS's module.

    return export.commands()


_COMMANDS: dict[str, Command | Group] = {
    "grade": Command(
        "grade.run",
        _grade,
        "Grade a class on every case. Run it again to resume, or to grade what has changed.",
    ),
    "check": Command("check.run", _check, "Check one solution on the public cases."),
    "review": Command("review.run", _review, "Mark a graded class in the browser."),
    "similar": Command(
        "similar.run",
        _similar,
        "Find submissions that are alike. This runs no student's code, and changes no grade.",
    ),
    "new": Command("authoring.new", _new, "Start an assignment of your own."),
    "record": Command(
        "authoring.record",
        _record,
        "Run the reference and the known mistakes, and store the expected results.",
    ),
    "verify": Command(
        "verify.run",
        _verify,
        "Check that the reference passes, and that the public cases catch every known mistake.",
    ),
    "hunt": Command(
        "hunt.run", _hunt, "Look for a small input on which a solution and the reference disagree."
    ),
    "reseed": Command(
        "authoring.reseed",
        _reseed,
        "Replace the hidden cases with new ones, made from your own seed.",
    ),
    "handout": Command(
        "handout.kit_folder",
        _handout,
        "Write the student's kit: statement, starter, public cases and the harness.",
    ),
    "gradescope": Command(
        "handout.gradescope_zip", _gradescope, "Build a Gradescope autograder zip."
    ),
    "gradescope-run": Command(
        "check.on_gradescope",
        _gradescope_run,
        "Grade the submission in Gradescope's folder. The zip's run_autograder calls this.",
        is_hidden=True,
    ),
    "check-cells": Command(
        "check_cells.run",
        _check_cells,
        "Check the cells that a notebook's kernel sends on standard input.",
        is_hidden=True,
    ),
    "export": Group(_export_formats, "Write grades and feedback in another system's format."),
}

GRADER = Group(
    lambda: _COMMANDS,
    "Grades Python assignments in a sandbox, and tells students what to fix.",
    {"--version": "Show the version."},
)
