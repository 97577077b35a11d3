"""The formats of `grader export`, with their arguments and their files. `export.py` writes them."""

from argparse import BooleanOptionalAction
from functools import partial

from grader import lms
from grader.cli.parsing import Command, Parser, path

# Moodle has a command of its own, because it takes comments and feedback files too.
GRADEBOOKS = {
    system.name: system.fill
    for system in lms.registered()
    if system.fill and system.name != "moodle"
}
GRADEBOOK = "{lms}-gradebook.csv"
WORKSHEET = "moodle-worksheet.csv"
FEEDBACK = "moodle-feedback.zip"
JUNIT = "junit.xml"
# Every file that an export can write. `grader grade` says when one has gone stale.
EXPORTS = WORKSHEET, FEEDBACK, *(GRADEBOOK.format(lms=name) for name in GRADEBOOKS), JUNIT


def commands() -> dict[str, Command]:
    """The command for each format, by its name."""
    purpose = f"Write DIR/{FEEDBACK} and, given a worksheet, DIR/{WORKSHEET}."
    formats = {"moodle": Command("export.to_moodle", _moodle, purpose)}
    for name in GRADEBOOKS:
        purpose = f"Write DIR/{GRADEBOOK.format(lms=name)}."
        formats[name] = Command("export.to_gradebook", partial(_gradebook, name), purpose)
    formats["junit"] = Command("export.to_junit", _folder, f"Write DIR/{JUNIT}.")
    return formats


def _moodle(parser: Parser) -> None:
    add = parser.add_argument
    _folder(parser)
    add(
        "worksheet",
        nargs="?",
        type=path,
        metavar="WORKSHEET",
        help="The offline grading worksheet that Moodle gave you.",
    )
    _filling_grades(parser)
    add("--comment-column", metavar="HEADING", help="The column for comments.")


def _gradebook(name: str, parser: Parser) -> None:
    parser.set_defaults(lms=name)
    _folder(parser)
    parser.add_argument(
        "gradebook", type=path, metavar="GRADEBOOK", help="The gradebook CSV that the LMS exported."
    )
    _filling_grades(parser)


def _folder(parser: Parser) -> None:
    parser.add_argument(
        "folder", type=path, metavar="DIR", help="The --out folder of `grader grade`."
    )


def _filling_grades(parser: Parser) -> None:
    add = parser.add_argument
    add("--grade-column", metavar="HEADING", help="The column to fill.")
    add(
        "--scale",
        action=BooleanOptionalAction,
        help="Convert the scores to the sheet's maximum, or don't.",
    )
    add(
        "--overwrite",
        action="store_true",
        help="Replace the grades and comments that were typed into the sheet too.",
    )
