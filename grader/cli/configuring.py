"""Turns the options that several commands share into a `GradingConfig`."""

from pathlib import Path

from grader.model.assignment import Assignment
from grader.report import terminal
from grader.run.config import GradingConfig
from grader.sandbox import Isolation


def config_for(
    assignment: Assignment,
    portable: bool = False,
    time_scale: float = 1,
    unreadable_paths: tuple[Path, ...] = (),
) -> GradingConfig:
    for warning in assignment.warnings:
        terminal.warn(warning)
    hidden = tuple(path.resolve() for path in unreadable_paths)
    return GradingConfig(
        assignment, Isolation.detect(portable=portable), time_scale, unreadable_paths=hidden
    )
