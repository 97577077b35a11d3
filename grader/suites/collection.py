"""Collects a suite's tests, and dry-runs them with no submission. The result is cached on disk."""

import ast
import importlib.util
import os
import re
import sys
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path, PurePosixPath

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from grader import __version__
from grader.common import text
from grader.common.errors import AssignmentError, GraderError
from grader.model.limits import Limits
from grader.sandbox import Isolation, Program, Sandbox, Stopped, machine
from grader.suites import doctests, sources, tables
from grader.suites.keys import TestConfig
from grader.suites.records import DOCTESTS, Collected, Test, TestRun
from grader.suites.running import Files, Settings, SuiteRunner
from grader.suites.split import MOVE_ADVICE, SuiteSplit
from grader.suites.suite import Suite

_CACHE_FORMAT = 4
_CACHE_FILE = "__pycache__/grader-tests.json"
_LIMITS = Limits(seconds=5, memory_mb=2048)
_LOADING_SECONDS = 25
_FILE_NAME = re.compile(r"(?:/autograder/submission/|\./)?((?:[\w -]+/)*[\w -]+\.[A-Za-z]\w{0,7})")
# A test that raises one of these on a placeholder would raise it on any submission.
_TEACHERS_ERRORS = "NameError", "ModuleNotFoundError", "FixtureLookupError"
_TEACHERS_MESSAGES = "async def functions are not natively supported", "could not import"


class Collection(Struct, frozen=True):
    """The result of collection. `key` is its cache key: a hash of the files and the versions."""

    key: str
    settings_digest: str  # covers the reference and which tests are hidden, as both affect verdicts
    tests: list[Test]
    loading_seconds: float
    doctest_flags: list[str]
    opened_files: list[str]  # the teacher's files that were opened during collection
    libraries: list[str]  # the modules that the tests and their helpers import
    required_names: list[str]  # the student's functions and classes that they call
    further_files: list[str]  # the names of files that they may expect of the student
    passed_when_empty: list[str]  # the full names of the tests that an empty file passes


def of(suite: Suite, configs: Sequence[TestConfig], folder: Path) -> Collection:
    """The cached collection, or a new one. Raises AssignmentError if the tests are unusable."""
    pytest = importlib.util.find_spec("pytest")
    installed = os.stat(pytest.origin).st_mtime if pytest and pytest.origin else 0
    versions = _CACHE_FORMAT, __version__, sys.version, installed, machine.installed_libraries()
    hiding = [(config.name, config.hidden) for config in configs if config.hidden is not None]
    settings = text.digest(suite.test_files, sorted(suite.reference.items()), hiding)
    key = text.digest(versions, suite.digest, suite.starter, settings)
    with suppress(OSError, ValueError):
        cached = msgspec.json.decode((folder / _CACHE_FILE).read_bytes(), type=Collection)
        if cached.key == key:
            return cached
    collection = replace(collect(suite, configs), key=key, settings_digest=settings)
    with suppress(OSError):  # The folder may be read-only, and then each run collects again.
        (folder / _CACHE_FILE).parent.mkdir(exist_ok=True)
        (folder / _CACHE_FILE).write_bytes(msgspec.json.encode(collection))
    return collection


def collect(suite: Suite, configs: Sequence[TestConfig]) -> Collection:
    """Collect the tests. Only the teacher's code runs, so falling back to no isolation is safe."""
    try:
        return _collect(suite, configs, Isolation.detect())
    except GraderError:
        try:
            return _collect(suite, configs, Isolation.detect(portable=True))
        except GraderError as error:
            raise AssignmentError(f"pytest can't start with these tests: {error}") from None


def _collect(suite: Suite, configs: Sequence[TestConfig], isolation: Isolation) -> Collection:
    code = list(dict.fromkeys([*suite.test_files, *suite.imported_by(suite.test_files)]))
    trees = [sources.parse(suite.source(name), name) for name in code if name.endswith(".py")]
    _reject_reference_import(suite, code)
    libraries = _libraries(suite, code)
    files = {n: content for n, content in suite.files.items() if n not in suite.reference_files}
    with closing(Sandbox(isolation)) as sandbox:
        runner = SuiteRunner(suite, Settings(_LIMITS, {}, _LOADING_SECONDS, libraries), sandbox)
        listed, seconds = _list(runner, files)
        tests = tables.with_hidden(suite, listed.tests, configs)
        opened = [name for name in listed.opened_files if name in files]
        _reject_teachers_copy(suite, opened)
        split = SuiteSplit(suite, tests, opened)
        if any(test.hidden for test in tests):
            _require_separate_public_tests(runner, split, tests)
        runner.settings = replace(runner.settings, doctest_flags=listed.doctest_flags)
        tests = _dry_run(runner, split.all_files, tests)
        empty = runner.program_of(dict.fromkeys(suite.students_files, ""))
        cases = [test for test in tests if not test.left_out and not test.broken]
        runs = list(runner.run(empty, split.all_files, cases, describe=False))
    passed = [run.test.full_name for run in runs if run.passed]
    if cases and len(passed) == len(cases):
        raise AssignmentError(
            f"every test passes when {suite.main} is empty, so they never use it. Is `file` right?"
        )
    return Collection(
        key="",
        settings_digest="",
        tests=tests,
        loading_seconds=seconds,
        doctest_flags=listed.doctest_flags,
        opened_files=opened,
        libraries=libraries,
        required_names=_required_names(suite, tests, trees),
        further_files=_further_files(suite, trees),
        passed_when_empty=passed,
    )


def _list(runner: SuiteRunner, files: Files) -> tuple[Collected, float]:
    """The pytest tests and the doctests in `files`, and the seconds that loading them took."""
    suite = runner.suite
    try:
        listed, seconds = _list_with(runner, runner.placeholders, files)
    except AssignmentError:
        if not suite.reference:
            raise
        # A file's top level may need real results, which a placeholder can't give.
        listed, seconds = _list_with(runner, runner.program_of(suite.reference), files)
    tests = listed.tests
    for test in tests:
        if test.left_out == "without parameters":
            raise AssignmentError(
                f"{test.path[-1]} has no parameters. They can't come from the student's code, "
                "since every student has to get the same cases"
            )
    test_files = [name for name in suite.test_files if name in files]
    for file in test_files:
        try:
            found = doctests.find(file, text.decode(files[file]))
        except (SyntaxError, ValueError) as error:
            raise AssignmentError(f"{file.removeprefix(DOCTESTS)}: {error}") from None
        for (name, index), doctest in found.items():
            place = file, doctest.lineno or 0
            tests.append(Test(file, (name,), index, is_doctest=True, defined_at=place))
    if not tests:
        names = [name.removeprefix(DOCTESTS) for name in test_files]
        raise AssignmentError(f"pytest finds no tests in {text.listing(names)}")
    if any(test.weight is not None for test in tests):  # gradescope-utils' default weight is 0.
        tests = [replace(test, weight=test.weight or 0.0) for test in tests]
    return replace(listed, tests=tests), seconds


def _list_with(runner: SuiteRunner, program: Program, files: Files) -> tuple[Collected, float]:
    with runner.session(program, files, None) as session:
        seconds = session.seconds
        if not session.ending:
            with suppress(Stopped):
                listed = runner.command(session, _LIMITS, Collected, "list")
        if session.ending:
            how = getattr(session.ending, "value", None) or getattr(session.ending, "text", "")
            raise AssignmentError(f"the tests can't be loaded: {how or 'they ended Python'}")
    for error in listed.errors:
        where = "{}, line {}".format(*error.lines[-1]) if error.lines else "a test file"
        advice = ""
        if not runner.suite.reference and "placeholder" in error.text:
            advice = (
                ". Its top level needs real results from the student's file, so set `reference`"
            )
        raise AssignmentError(f"{where}: can't be loaded: {error.text}{advice}")
    return listed, seconds


def _dry_run(runner: SuiteRunner, files: Files, tests: list[Test]) -> list[Test]:
    """Run the tests on placeholders, and mark those that are broken or that skip themselves."""
    to_try = [test for test in tests if not test.left_out and not test.is_doctest]
    runs = {run.test: run for run in runner.run(runner.placeholders, files, to_try)}
    return [_after_dry_run(runs[test]) if test in runs else test for test in tests]


def _after_dry_run(run: TestRun) -> Test:
    failure = run.failure
    if failure is None or failure.raised:
        return run.test
    if failure.type in _TEACHERS_ERRORS or failure.text.startswith(_TEACHERS_MESSAGES):
        where = "{}:{}".format(*failure.lines[-1]) if failure.lines else run.test.file
        return replace(run.test, broken=f"at {where}: {failure.text}")
    if failure.is_skip and not failure.used_student:
        return replace(run.test, left_out="skipped")
    return run.test


def _require_separate_public_tests(
    runner: SuiteRunner, split: SuiteSplit, tests: list[Test]
) -> None:
    """Check that the public files, on their own, give exactly the public tests."""
    public = {test.key: test for test in tests if not test.hidden and not test.left_out}
    if not public:
        return
    try:
        found = {t.key: t for t in _list(runner, split.public_files)[0].tests if not t.left_out}
    except AssignmentError as error:
        raise AssignmentError(f"without the hidden tests, {error}. {MOVE_ADVICE}") from None
    differing = sorted((found | public)[key].full_name for key in found.keys() ^ public.keys())
    if differing:
        names = text.listing(differing, 3)
        raise AssignmentError(
            f"public and hidden tests share their code, at {names}. {MOVE_ADVICE}"
        )


def _reject_reference_import(suite: Suite, code: Sequence[str]) -> None:
    for name in suite.reference_files.intersection(code) - suite.test_files.keys():
        raise AssignmentError(
            f"the tests import the reference, {name}. They run beside the student's code, "
            "which could then call it. Write the expected values out, or use recorded cases"
        )


def _reject_teachers_copy(suite: Suite, opened: Sequence[str]) -> None:
    """Tests that import the teacher's own copy of the student's file would pass for everyone."""
    main = PurePosixPath(suite.main)
    for name in set(opened) - suite.test_files.keys():
        if PurePosixPath(name).name == main.name != "__init__.py":
            raise AssignmentError(
                f"the tests import {name}, but the student's file is {main}. "
                "Set `file` to the path that they import"
            )


def _required_names(suite: Suite, tests: list[Test], trees: list[ast.Module]) -> list[str]:
    names = [test.path[0].partition(".")[0] for test in tests if test.file.startswith(DOCTESTS)]
    for tree in trees:
        names += sources.called_from(sources.module_basename(suite.main), tree)
    return list(dict.fromkeys(filter(None, names)))


def _further_files(suite: Suite, trees: list[ast.Module]) -> list[str]:
    """The student's other modules, and the strings in the tests that look like file names."""
    names = list(suite.students_files.values())[1:]
    for tree in trees:
        names += [
            found[1] for found in map(_FILE_NAME.fullmatch, sources.strings_in(tree)) if found
        ]
    return list(dict.fromkeys(names))[:200]


def _libraries(suite: Suite, code: list[str]) -> list[str]:
    """The modules that the code imports, other than the teacher's and the student's own."""
    paths = *suite.files, *suite.students_files
    own = {part.removesuffix(".py") for name in paths for part in name.split("/")}
    imported = [
        module for name in code for module in sources.imported_libraries(suite.source(name))
    ]
    if any(">>>" in suite.source(name) for name in suite.test_files):
        imported.append("doctest")
    external = [
        name for name in imported if name.partition(".")[0] not in {*own, "gradescope_utils"}
    ]
    return sorted({*external, *(name.partition(".")[0] for name in external)})
