"""Every subcommand of `grader`, with its arguments and its help."""

from argparse import BooleanOptionalAction

from grader.cli.parsing import Command, Group, Parser, number, path


def _grade(parser: Parser) -> None:
    add = parser.add_argument
    _assignment(parser)
    add(
        "source",
        type=path,
        metavar="SOURCE",
        help="A file, a folder of students, or an LMS download.",
    )
    _out(parser, "Where the results go.")
    _running_cases(parser)
    _require_isolation(parser)
    add("--fresh", action="store_true", help="Run everything again.")
    _finding_students(parser)
    add(
        "--times",
        type=path,
        metavar="SHEET",
        help="Moodle's grading worksheet, for the hand-in times.",
    )
    add("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    add(
        "--forget-options",
        action="store_true",
        help="Forget the --times, --path, --plain and --time-scale of earlier runs on this folder.",
    )
    parser.set_defaults(path=None, plain=None, time_scale=None)  # None means "as last time".


def _check(parser: Parser) -> None:
    add = parser.add_argument
    add(
        "assignment",
        nargs="?",
        metavar="ASSIGNMENT",
        help="A folder or a bundled name. A kit needs none.",
    )
    add("file", nargs="?", type=path, metavar="FILE", help="The solution. A kit needs none.")
    add("--case", action="append", metavar="NAME", help="Run only this case. May be repeated.")
    add("--debug", action="store_true", help="Run one case in this process: no limits, no score.")
    add(
        "--all",
        dest="run_all",
        action="store_true",
        help="Run every case, however many run out of time.",
    )
    add("--out", type=path, metavar="DIR", help="Where pictures go. By default, grader-report.")
    add("--classroom50", action="store_true", help="Write result.json, and exit 0 if grading ran.")
    _running_cases(parser)


def _similar(parser: Parser) -> None:
    add = parser.add_argument
    _assignment(parser)
    add("source", type=path, metavar="SOURCE", help="A folder of students, or an LMS download.")
    _out(parser, "Where similar.json and similar.html go.")
    add(
        "--earlier",
        action="append",
        type=path,
        metavar="SOURCE",
        help="An earlier year's submissions. May be repeated.",
    )
    _finding_students(parser)


def _new(parser: Parser) -> None:
    add = parser.add_argument
    add("folder", nargs="?", type=path, metavar="DIR", help="A new or empty folder.")
    add("--from", dest="original", metavar="ASSIGNMENT", help="Copy this assignment.")
    add("--kind", help="The kind of start: call, code, program, world, tests or homework.")
    add(
        "--from-tests",
        dest="tests",
        action="append",
        type=path,
        metavar="FILE",
        help="Grade with this pytest, unittest or doctest file. May be repeated. "
        "With no DIR, assignment.toml is written where the tests are.",
    )
    add("--file", metavar="NAME", help="With --from-tests: the file that students hand in.")


def _record(parser: Parser) -> None:
    _assignment(parser)
    _running_cases(parser)


def _verify(parser: Parser) -> None:
    _assignment(parser)
    parser.add_argument(
        "--mutants",
        dest="with_mutants",
        action="store_true",
        help="Also check that the cases catch small changes to the reference.",
    )
    _running_cases(parser)


def _hunt(parser: Parser) -> None:
    add = parser.add_argument
    _assignment(parser)
    add("file", type=path, metavar="FILE", help="The solution to find a failing input for.")
    _out(parser, "Where the input and results go.")
    add(
        "--seed",
        type=number(int),
        default=0,
        help="The same seed tries the same inputs. By default, 0.",
    )
    add("--seconds", type=number(float, 0), default=25.0, help="The time budget. By default, 25.")
    _time_scale(parser)
    _portable(parser)
    _require_isolation(parser)


def _reseed(parser: Parser) -> None:
    add = parser.add_argument
    _assignment(parser)
    add("--seed", required=True, metavar="WORDS", help="Any words that your students can't guess.")
    add("--out", type=path, metavar="DIR", help="Change a copy, made here, not the original.")
    _jobs(parser)


def _handout(parser: Parser) -> None:
    _assignment(parser)
    parser.add_argument("folder", type=path, metavar="DIR", help="A new or empty folder.")


def _gradescope(parser: Parser) -> None:
    _assignment(parser)
    parser.add_argument("archive", type=path, metavar="ZIP", help="The file to write.")
    _time_scale(parser)
    _require_isolation(parser)


def _gradescope_run(parser: Parser) -> None:
    parser.add_argument("root", type=path, metavar="ROOT", help="Gradescope's folder.")
    _time_scale(parser)
    _require_isolation(parser)


# What several commands share


def _assignment(parser: Parser) -> None:
    parser.add_argument(
        "assignment",
        metavar="ASSIGNMENT",
        help="A folder with an assignment.toml, or a bundled name.",
    )


def _out(parser: Parser, purpose: str) -> None:
    parser.add_argument("--out", required=True, type=path, metavar="DIR", help=purpose)


def _running_cases(parser: Parser) -> None:
    _jobs(parser)
    _time_scale(parser)
    _portable(parser)


def _jobs(parser: Parser) -> None:
    parser.add_argument(
        "--jobs",
        type=number(int, 1),
        metavar="N",
        help="Cases to run at once. By default, one for each core.",
    )


def _time_scale(parser: Parser) -> None:
    parser.add_argument(
        "--time-scale",
        type=number(float, 0.01, 100),
        default=1.0,
        metavar="FACTOR",
        help="Multiply the time limit, for a slow machine. From 0.01 to 100; by default, 1.",
    )


def _portable(parser: Parser) -> None:
    parser.add_argument(
        "--portable",
        action="store_true",
        help="Run cases as on Windows and macOS, with no kernel isolation.",
    )


def _require_isolation(parser: Parser) -> None:
    parser.add_argument(
        "--require-isolation",
        action=BooleanOptionalAction,
        default=True,
        help="Stop unless the sandbox passes its self-test. By default, it must.",
    )


def _finding_students(parser: Parser) -> None:
    add = parser.add_argument
    add(
        "--plain",
        action="store_true",
        help="Take names as they are, even if they look like an LMS's.",
    )
    add(
        "--path",
        default="",
        metavar="PATTERN",
        help="Where the file lies in each student's folder, such as 'homework03/*.py'.",
    )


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
    "export": Group(_export_formats, "Write grades and feedback in another system's format."),
}

GRADER = Group(
    lambda: _COMMANDS,
    "Grades Python assignments in a sandbox, and tells students what to fix.",
    {"--version": "Show the version."},
)
