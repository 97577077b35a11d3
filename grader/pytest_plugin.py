"""`pytest --assignment=ASSIGNMENT --submission=SOURCE`: an item for each submission and case.

pytest loads this module in every project, so all the work is in `grader.pytest_items`.
"""

from pathlib import Path

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("grader", "grading submissions")
    group.addoption("--assignment", help="grade against this assignment, and collect no tests")
    group.addoption("--submission", help="a file or a folder of students. Write --submission=PATH")
    group.addoption("--grader-portable", action="store_true", help="use the portable launcher")
    group.addoption(
        "--grader-no-require-isolation",
        action="store_true",
        help="grade a class even if the sandbox fails its self-test",
    )
    group.addoption("--grader-time-scale", type=float, default=1, help="multiply the time limit")
    parser.addini("grader_assignment", "the default for --assignment, relative to this file")
    parser.addini("grader_submission", "the default for --submission, relative to this file")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> None:
    _refuse_bare_paths(args)
    options = early_config.known_args_namespace
    if options.submission or early_config.getini("grader_submission"):
        options.noconftest = True  # One might be a student's, and would run outside the sandbox.


def pytest_configure(config: pytest.Config) -> None:
    _refuse_bare_paths(list(config.invocation_params.args))
    assignment, submission = (_setting(config, name) for name in ("assignment", "submission"))
    if not assignment and not submission:
        return
    if not assignment or not submission:
        raise pytest.UsageError("give both --assignment=ASSIGNMENT and --submission=SOURCE")
    from grader.common import console
    from grader.pytest_items import GradingSession

    console.accept_any_text()

    # pytest's default is the current folder's full path, which it refuses if it has a "[" in it.
    # Grading collects no files, so any path will do.
    if config.args_source == pytest.Config.ArgsSource.INVOCATION_DIR:
        config.args = ["."]
    config.pluginmanager.register(GradingSession(config, assignment, Path(submission)))


def _setting(config: pytest.Config, name: str) -> str | None:
    """The option from the command line, or else its default from pytest.ini."""
    given: str | None = config.getoption(name)
    if given:
        return given
    default = config.getini(f"grader_{name}")
    return str(config.rootpath / default) if default else None


def _refuse_bare_paths(args: list[str]) -> None:
    """Require `--option=PATH`. pytest treats a bare path as a test folder and loads its config."""
    for option in "--assignment", "--submission":
        if option in args:
            raise pytest.UsageError(
                f"write {option}=PATH, with the equals sign. Without it, pytest may load "
                "settings and plugins from that folder, outside the sandbox"
            )
