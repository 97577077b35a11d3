"""Refuses a kit or an autograder zip that would leak the solution or a hidden case.

A secret can get in by `handout`, `statement`, `starter` or `provides`, or as a module or a data
file of a hook. So the finished files are searched by their content, whatever their names are.
"""

import html
import json
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile, is_zipfile

from grader import api
from grader.common import text
from grader.common.errors import AssignmentError
from grader.kinds import Kinds, notebook_tests
from grader.loading import load as loading
from grader.model.assignment import Assignment, Case, Exercise
from grader.notebooks import markers, student_copy

_MAX_ZIP_MEMBER = 16 << 20
_SOLUTION_MARKER = re.compile(r"(?m)BEGIN SOLUTION|# ?SOLUTION( NO PROMPT)?\s*$")
_SOLUTIONS_PDF = re.compile(r"(?i)(solutions?|[-_]sol)\.pdf( in |$)")
# As in otter-grader's test files, in both formats, and in a notebook's metadata.
_HIDDEN_OTTER_TEST = re.compile(rb"""["']hidden["']: [Tt]rue|@test_case\([^@]*?hidden=True""")
_HIDDEN_CASE_TABLE = re.compile(rb"""(?m)(^|[{,])\s*["']?hidden["']?\s*=\s*true\b""")


def refuse_solutions(exercise: Exercise, files: Mapping[str, bytes], bundle: str) -> None:
    """Refuse the reference and the known mistakes. `bundle` is what the message calls the files."""
    settings = loading.settings(exercise.folder)
    _refuse_file(exercise, settings.reference, "the reference", files, bundle)
    _refuse_file(exercise, settings.mistakes, "the known mistakes", files, bundle)
    tests = notebook_tests(exercise)
    if tests and tests.has_solutions:
        _refuse_texts(student_copy.make(exercise.folder, tests).solutions, files, bundle)
        _refuse_marked_solutions(files, bundle)
    if loading.needs_recording(exercise):  # Tests may share a module with the reference.
        for path in exercise.reference_modules.values():
            _refuse_file(exercise, str(path), "a module of the reference", files, bundle)


def refuse_hidden_cases(exercise: Exercise, files: Mapping[str, bytes]) -> None:
    """Refuse the hidden cases' generator, tables, inputs and answers in a kit."""
    generator = loading.settings(exercise.folder).generator
    _refuse_file(exercise, generator, "the generator", files, "the kit")
    _refuse_texts(Kinds(exercise).secrets(), files, "the kit")
    hidden = [case for case in exercise.cases if case.hidden]
    if not hidden:
        return
    hidden_files = _case_files(exercise, hidden)
    public_files = [b"", *_case_files(exercise, exercise.public_cases)]
    if tests := notebook_tests(exercise):
        for name, content in tests.hidden_files.items():
            hidden_files[_normalized(content)] = f"the hidden tests' {name}"
        public_files += map(_normalized, tests.files.values())
    for content in public_files:
        hidden_files.pop(content, None)
    names = [case.short_name for case in hidden]
    for name, content in _with_zip_members(files):
        secret = hidden_files.get(_normalized(content)) or _describe_hidden_data(content, names)
        if secret:
            raise _leak("the kit", secret, name)


def find_answered_questions(
    assignment: Assignment, exercise: Exercise, notebook: bytes
) -> list[str]:
    """Grade the students' notebook, to find solutions that have no marker.

    Returns the questions that it passes. Weak tests can explain a few, but not most of them.
    """
    cases = [case for case in exercise.cases if case.points]
    if not cases:
        return []
    with TemporaryDirectory(prefix="grader-kit-") as folder:
        Path(folder, exercise.prefix).mkdir(parents=True, exist_ok=True)
        checked = api.check(
            assignment,
            Path(folder, exercise.prefix, exercise.file),
            content=notebook,
            cases=[case.name for case in cases],
            hidden=True,
            jobs=1,
            require_isolation=False,  # The code is the teacher's own.
        )
    passed = {case.name for case in checked.result.cases if case.passed}
    questions = list(dict.fromkeys(case.group for case in cases))
    failed = {case.group for case in cases if case.name not in passed}
    answered = [question for question in questions if question not in failed]
    if len(answered) > len(failed) and not exercise.starter:
        raise AssignmentError(
            f"the students' notebook already passes {text.listing(answered)}, so it has solutions "
            "that are not marked. Mark them, or name the notebook to hand out as `starter`"
        )
    return answered


def _refuse_file(
    exercise: Exercise, path: str | None, what: str, files: Mapping[str, bytes], bundle: str
) -> None:
    """Refuse any file that holds all the lines of the teacher's file at `path`."""
    if not path or not (exercise.folder / path).is_file():
        return
    secret = _readable_text(path, (exercise.folder / path).read_bytes(), ["code"])
    _refuse_texts({secret: f"{what} ({path})"}, files, bundle)


def _refuse_marked_solutions(files: Mapping[str, bytes], bundle: str) -> None:
    """Refuse what a search for the master's text would miss: another version of it, or a PDF."""
    for name, content in _with_zip_members(files):
        if _SOLUTION_MARKER.search(_readable_text(name, content)) or _SOLUTIONS_PDF.search(name):
            raise _leak(bundle, "a solution", name)


def _refuse_texts(secrets: Mapping[str, str], files: Mapping[str, bytes], bundle: str) -> None:
    """Refuse any file that holds all the lines of a secret. Each comes with its description."""
    wanted = {markers.searchable(secret): what for secret, what in secrets.items()}
    wanted.pop(markers.searchable(""), None)
    if not wanted:
        return
    for name, content in _with_zip_members(files):
        lines = markers.searchable(_readable_text(name, content))
        for secret, what in wanted.items():
            if secret in lines:
                raise _leak(bundle, what, name)


def _case_files(exercise: Exercise, cases: Iterable[Case]) -> dict[bytes, str]:
    """The content of the cases' inputs and expected files, each with a description for errors."""
    described = {}
    for case in cases:
        expected = exercise.expected.get(case.name)
        observations = [expected.reference, *expected.mistakes.values()] if expected else []
        for observed in observations:
            for content in observed.files.values():
                described[_normalized(content)] = f"an answer to the hidden case {case.name!r}"
        for content in case.inputs.values():
            described[_normalized(content)] = f"an input of the hidden case {case.name!r}"
    return described


def _describe_hidden_data(content: bytes, hidden_names: list[str]) -> str:
    """Describes a config, results or recording file that has hidden cases. Otherwise returns "".

    It matches on content, so that it also finds a backup or an earlier version.
    """
    if b"case" in content and _HIDDEN_CASE_TABLE.search(content):
        return "the tables of hidden cases"
    if b'"hidden": true' in content and b'"verdict"' in content:
        return "results on hidden cases"
    is_otter_test = b"suites" in content or b"@test_case" in content
    if (is_otter_test and _HIDDEN_OTTER_TEST.search(content)) or b"BEGIN HIDDEN TESTS" in content:
        return "hidden tests"
    if b'"made_from"' in content:
        for name in hidden_names:
            if f"{json.dumps(name)}:".encode() in content:
                return f"the recorded answer to the hidden case {name!r}"
    return ""


def _with_zip_members(files: Mapping[str, bytes]) -> Iterator[tuple[str, bytes]]:
    """Each file, and each file inside those that are zip archives."""
    for name, content in files.items():
        yield name, content
        if not is_zipfile(BytesIO(content)):
            continue
        # Skip an archive that can't be opened, such as one with a password.
        with suppress(BadZipFile, RuntimeError, zlib.error), ZipFile(BytesIO(content)) as archive:
            for member in archive.infolist():
                if member.file_size <= _MAX_ZIP_MEMBER:
                    yield f"{member.filename} in {name}", archive.read(member)


def _normalized(content: bytes) -> bytes:
    return content.replace(b"\r\n", b"\n").strip()


def _readable_text(
    name: str, content: bytes, cell_types: Iterable[str] = ("code", "markdown", "raw")
) -> str:
    """A file's text as a student could read it, without the markup of a notebook or a web page."""
    decoded = text.decode(content)
    if decoded.lstrip().startswith("{"):
        with suppress(ValueError, LookupError, TypeError):
            cells = json.loads(decoded)["cells"]
            chosen = [cell for kind in cell_types for cell in cells if cell["cell_type"] == kind]
            return "\n".join("".join(cell["source"]) for cell in chosen)
    if re.search(r"\.html?( in |$)", name):
        return html.unescape(re.sub(r"<[^<>]*>", "", decoded))
    return decoded


def _leak(bundle: str, secret: str, name: str) -> AssignmentError:
    return AssignmentError(
        f"{bundle} would give away {secret}, as {name}. Keep it out of `handout`, "
        "out of a notebook's data files, and out of what the hooks and the world import or open"
    )
