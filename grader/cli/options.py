"""The arguments and options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from grader.assignment.model import Assignment
    from grader.engine.config import GradingConfig

AssignmentName = Annotated[
    str,
    typer.Argument(
        metavar="ASSIGNMENT", help="A folder with an assignment.toml, or a bundled name."
    ),
]
Jobs = Annotated[
    int | None, typer.Option(min=1, help="Cases to run at once.", show_default="one for each core")
]
Portable = Annotated[
    bool,
    typer.Option("--portable", help="Run cases as on Windows and macOS, with no kernel isolation."),
]
TimeScale = Annotated[
    float, typer.Option(min=0.01, max=100, help="Multiply the time limit, for a slow machine.")
]


def config_for(
    assignment: "Assignment",
    portable: bool = False,
    time_scale: float = 1,
    unreadable_paths: tuple[Path, ...] = (),
) -> "GradingConfig":
    from grader.engine.config import GradingConfig
    from grader.report import terminal
    from grader.sandbox import Isolation

    if not time_scale > 0:
        raise typer.BadParameter("--time-scale must be a number")
    for warning in assignment.warnings:
        terminal.warn(warning)
    hidden = tuple(path.resolve() for path in unreadable_paths)
    return GradingConfig(
        assignment, Isolation.detect(portable=portable), time_scale, unreadable_paths=hidden
    )
