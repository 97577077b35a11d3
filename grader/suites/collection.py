"""Lists a suite's tests, and tries them with no student. That is done only when a file changes."""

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
from grader.suites.keys import Rule
from grader.suites.records import DOCTESTS, Failure, Test, TestRun
from grader.suites.running import Files, Settings, SuiteRunner
from grader.suites.split import MOVE_ADVICE, Split
from grader.suites.suite import Suite

_FORMAT = 3
_CACHE = "__pycache__/grader-tests.json"
_LIMITS = Limits(seconds=5, memory_mb=2048)
_LOADING_SECONDS = 25
_VISIBILITIES = "visible", "hidden", "after_due_date", "after_published"
_FILE_NAME = re.compile(r"(?:/autograder/submission/|\./)?((?:[\w -]+/)*[\w -]+\.[A-Za-z]\w{0,7})")
# A test that fails in one of these ways on a placeholder fails so on any submission.
_TEACHERS_ERRORS = "NameError", "ModuleNotFoundError", "FixtureLookupError"
_TEACHERS_WORDS = "async def functions are not natively supported", "could not import"


class Collection(Struct, frozen=True):
    """What collecting found. `key` says which files and which Python it holds for."""

    key: str
    settings_digest: str  # of the reference and of what is hidden, which decide verdicts too
    tests: list[Test]
    loading_seconds: float
    doctest_flags: list[str]
    opened_files: list[str]  # the teacher's files that the tests were seen to open
    libraries: list[str]  # the modules that the tests and their helpers import
    required_names: list[str]  # the student's functions and classes that they call
    further_files: list[str]  # the names of files that they may expect of the student
    passed_when_empty: list[str]  # the full names of the tests that an empty file passes


class _Listed(Struct, frozen=True):
    """The guest's reply to "list"."""

    errors: list[Failure]
    tests: list[dict[str, object]]
    doctest_flags: list[str]
    opened_files: list[str]


def of(suite: Suite, rules: Sequence[Rule], folder: Path) -> Collection:
    """Raises AssignmentError if the tests can't give right grades as they are."""
    pytest = importlib.util.find_spec("pytest")
    installed = os.stat(pytest.origin).st_mtime if pytest and pytest.origin else 0
    versions = _FORMAT, __version__, sys.version, installed, machine.installed_libraries()
    hiding = [(rule.name, rule.hidden) for rule in rules if rule.hidden is not None]
    settings = text.digest(suite.test_files, sorted(suite.reference.items()), hiding)
    key = text.digest(versions, suite.digest, suite.starter, settings)
    with suppress(OSError, ValueError):
        cached = msgspec.json.decode((folder / _CACHE).read_bytes(), type=Collection)
        if cached.key == key:
            return cached
    collection = replace(collect(suite, rules), key=key, settings_digest=settings)
    with suppress(OSError):  # The folder may be read-only, and then each run collects again.
        (folder / _CACHE).parent.mkdir(exist_ok=True)
        (folder / _CACHE).write_bytes(msgspec.json.encode(collection))
    return collection


def collect(suite: Suite, rules: Sequence[Rule]) -> Collection:
    """Only the teacher's code runs, so where the sandbox can't start it runs unconfined."""
    try:
        return _collect(suite, rules, Isolation.detect())
    except GraderError:
        try:
            return _collect(suite, rules, Isolation.detect(portable=True))
        except GraderError as error:
            raise AssignmentError(f"pytest can't start with these tests: {error}") from None


def _collect(suite: Suite, rules: Sequence[Rule], isolation: Isolation) -> Collection:
    code = list(dict.fromkeys([*suite.test_files, *suite.imported_by(suite.test_files)]))
    _refuse_reference(suite, code)
    libraries = _libraries(suite, code)
    files = {n: content for n, content in suite.files.items() if n not in suite.reference_files}
    with closing(Sandbox(isolation)) as sandbox:
        runner = SuiteRunner(suite, Settings(_LIMITS, {}, _LOADING_SECONDS, libraries), sandbox)
        found, listed, seconds = _list(runner, files)
        tests = tables.with_hidden(suite, _with_weights(found), rules)
        opened = [name for name in listed.opened_files if name in files]
        _refuse_teachers_copy(suite, opened)
        split = Split(suite, tests, opened)
        if any(test.hidden for test in tests):
            _require_separate_public_tests(runner, split, tests)
        runner.settings = replace(runner.settings, doctest_flags=listed.doctest_flags)
        tests = _tried_alone(runner, split.all_files, tests)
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
        required_names=_called(suite, tests, code),
        further_files=_further_files(suite, code),
        passed_when_empty=passed,
    )


def _list(runner: SuiteRunner, files: Files) -> tuple[list[Test], _Listed, float]:
    """The tests, the guest's whole reply, and the seconds that loading them took."""
    try:
        listed, seconds = _list_with(runner, runner.placeholders, files)
    except AssignmentError:
        if not runner.suite.reference:
            raise
        # A file's top level may need real results, which a placeholder can't give.
        listed, seconds = _list_with(runner, runner.program_of(runner.suite.reference), files)
    tests = [_checked(fields) for fields in listed.tests]
    for file in [name for name in runner.suite.test_files if name in files]:
        try:
            found = doctests.find(file, text.decode(files[file]))
        except (SyntaxError, ValueError) as error:
            raise AssignmentError(f"{file.removeprefix(DOCTESTS)}: {error}") from None
        for (name, index), doctest in found.items():
            place = file, doctest.lineno or 0
            tests.append(Test(file, (name,), index, is_doctest=True, defined_at=place))
    if not tests:
        names = [name.removeprefix(DOCTESTS) for name in runner.suite.test_files if name in files]
        raise AssignmentError(f"pytest finds no tests in {text.listing(names)}")
    return tests, listed, seconds


def _list_with(runner: SuiteRunner, program: Program, files: Files) -> tuple[_Listed, float]:
    with runner.session(program, files, None) as session:
        seconds = session.seconds
        if not session.ending:
            with suppress(Stopped):
                listed = runner.command(session, _LIMITS, _Listed, "list")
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


def _checked(fields: dict[str, object]) -> Test:
    weight, visibility = fields["weight"], fields["visibility"]
    test = msgspec.convert(fields | {"weight": None, "visibility": "visible"}, Test)
    name = test.path[-1]
    if weight is not None and (not isinstance(weight, int | float) or not 0 <= weight <= 10**4):
        raise AssignmentError(f"{name}: @weight({weight!r}) must be from 0 to 10000")
    if visibility not in _VISIBILITIES:
        known = ", ".join(_VISIBILITIES)
        raise AssignmentError(f"{name}: @visibility({visibility!r}) must be one of {known}")
    if test.left_out == "without parameters":
        raise AssignmentError(
            f"{name} has no parameters. They can't come from the student's code, "
            "since every student has to get the same cases"
        )
    return replace(test, weight=None if weight is None else float(weight), visibility=visibility)


def _with_weights(tests: list[Test]) -> list[Test]:
    """Under gradescope-utils, a test with no @weight earns nothing."""
    if all(test.weight is None for test in tests):
        return tests
    return [replace(test, weight=test.weight or 0.0) for test in tests]


def _tried_alone(runner: SuiteRunner, files: Files, tests: list[Test]) -> list[Test]:
    """The tests, less any that skip themselves, and with a note on those that are broken."""
    to_try = [test for test in tests if not test.left_out and not test.is_doctest]
    runs = {run.test: run for run in runner.run(runner.placeholders, files, to_try)}
    return [_after_trial(runs[test]) if test in runs else test for test in tests]


def _after_trial(run: TestRun) -> Test:
    failure = run.failure
    if failure is None or failure.raised:
        return run.test
    if failure.type in _TEACHERS_ERRORS or failure.text.startswith(_TEACHERS_WORDS):
        where = "{}:{}".format(*failure.lines[-1]) if failure.lines else run.test.file
        return replace(run.test, broken=f"at {where}: {failure.text}")
    if failure.is_skip and not failure.used_student:
        return replace(run.test, left_out="skipped")
    return run.test


def _require_separate_public_tests(runner: SuiteRunner, split: Split, tests: list[Test]) -> None:
    public = {test.key: test for test in tests if not test.hidden and not test.left_out}
    if not public:
        return
    try:
        found = {t.key: t for t in _list(runner, split.public_files)[0] if not t.left_out}
    except AssignmentError as error:
        raise AssignmentError(f"without the hidden tests, {error}. {MOVE_ADVICE}") from None
    differing = sorted((found | public)[key].full_name for key in found.keys() ^ public.keys())
    if differing:
        names = text.listing(differing, 3)
        raise AssignmentError(
            f"public and hidden tests share their code, at {names}. {MOVE_ADVICE}"
        )


def _refuse_reference(suite: Suite, code: Sequence[str]) -> None:
    for name in suite.reference_files.intersection(code) - suite.test_files.keys():
        raise AssignmentError(
            f"the tests import the reference, {name}. They run beside the student's code, "
            "which could then call it. Write the expected values out, or use recorded cases"
        )


def _refuse_teachers_copy(suite: Suite, opened: Sequence[str]) -> None:
    """Tests that import the teacher's own copy of the student's file would pass for everyone."""
    main = PurePosixPath(suite.main)
    for name in set(opened) - suite.test_files.keys():
        if PurePosixPath(name).name == main.name != "__init__.py":
            raise AssignmentError(
                f"the tests import {name}, but the student's file is {main}. "
                "Set `file` to the path that they import"
            )


def _called(suite: Suite, tests: list[Test], code: list[str]) -> list[str]:
    names = [test.path[0].partition(".")[0] for test in tests if test.file.startswith(DOCTESTS)]
    for name in code:
        if name.endswith(".py"):
            tree = sources.parse(suite.source(name), name)
            names += sources.called_from(sources.last_name(suite.main), tree)
    return list(dict.fromkeys(filter(None, names)))


def _further_files(suite: Suite, code: list[str]) -> list[str]:
    """By their paths from the main file's folder. Tests look for a README, for one."""
    names = list(suite.students_files.values())[1:]
    for file in code:
        if file.endswith(".py"):
            strings = sources.strings_in(sources.parse(suite.source(file), file))
            names += [found[1] for found in map(_FILE_NAME.fullmatch, strings) if found]
    return list(dict.fromkeys(names))[:200]


def _libraries(suite: Suite, code: list[str]) -> list[str]:
    paths = *suite.files, *suite.students_files
    own = {part.removesuffix(".py") for name in paths for part in name.split("/")}
    imported = [
        module for name in code for module in sources.imported_libraries(suite.source(name))
    ]
    if any(">>>" in suite.source(name) for name in suite.test_files):
        imported.append("doctest")
    foreign = [
        name for name in imported if name.partition(".")[0] not in {*own, "gradescope_utils"}
    ]
    return sorted({*foreign, *(name.partition(".")[0] for name in foreign)})
