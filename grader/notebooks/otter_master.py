"""Reads the master notebook that `otter assign` takes: its settings, questions and test cells.

Blocks are marked by raw cells such as `# BEGIN QUESTION`, or by the same text in an "otter" fence
in a Markdown cell. Before otter 4, a fence with `BEGIN QUESTION` began a question that lasted to
its last test cell. `_with_raw_markers` rewrites both into raw cells, so the rest reads one format.
"""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import dedent
from typing import Any

import yaml
from msgspec import Struct
from msgspec.structs import replace

from grader.common import text
from grader.common.errors import AssignmentError
from grader.notebooks import otter
from grader.notebooks.cells import GIVEN_TAG, Cell, ParsedNotebook, as_json, serialize
from grader.notebooks.model import ManualQuestion, Question, Seed

_MARKER = re.compile(r"#\s+(begin|end)\s+(question|prompt|solution|tests)", re.IGNORECASE)
_CONFIG = re.compile(r"#\s+assignment\s+config", re.IGNORECASE)
_IGNORED_CELL = re.compile(r"##\s*ignore\s*##|#\s*ignore", re.IGNORECASE)
_IGNORED_LINES = re.compile(
    r"^[ \t]*#\s*(?i:BEGIN\s*IGNORE)[\s\S]*?# END IGNORE[ \t]*$|^.*# IGNORE[ \t]*$", re.MULTILINE
)
_FENCE = re.compile(r"^[ \t]*```otter[ \t]*\n([\s\S]*?)^[ \t]*```[ \t]*$", re.MULTILINE)
_OLD_FENCE = re.compile(
    r"^[ \t]*```[ \t]*\n\s*BEGIN (QUESTION|ASSIGNMENT)[ \t]*\n([\s\S]*?)^[ \t]*```", re.MULTILINE
)
_OLD_TEST = re.compile(r"\s*##?\s*(hidden\s*)?test\b|.*#\s*BEGIN\s*TEST\s*CONFIG", re.IGNORECASE)
_TEST_CONFIG = re.compile(
    r"""(?:.\s*=\s*)?"{1,3}\s*\#\s*BEGIN\s*TEST\s*CONFIG.*\n
    ([\s\S]*?) ^"{1,3};?\s*\#\s*END\s*TEST\s*CONFIG.*""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_TEST_KEYS = {"hidden", "points", "success_message", "failure_message"}
# What `otter assign` left of a question's settings in the students' notebook, before otter 4.
_QUESTION_COMMENT = re.compile(r"<!--\s*BEGIN QUESTION[ \t]*\n([\s\S]*?)-->")


class GradingConfig(Struct):
    """otter_config.json, or the master's `generate`."""

    seed: int | None = None
    seed_variable: str | None = None
    points_possible: otter.Points | None = None
    score_threshold: float | None = None
    plugins: list[Any] = []
    grade_from_log: bool = False
    debug: bool = False
    lang: str = "python"


class _SeedConfig(Struct):
    variable: str | None = None
    autograder_value: int | None = None
    student_value: int | None = None


class _TestsConfig(Struct):
    ok_format: bool = True


class Config(Struct):
    """The assignment's settings, as far as they affect grading or the students' notebook."""

    config_file: str | None = None
    files: list[str] | None = None
    autograder_files: list[str] | None = None
    name: str | int | float | None = None
    student_files: list[str] | None = None
    tests: _TestsConfig | bool | None = None
    seed: _SeedConfig | None = None
    generate: GradingConfig | bool | None = None
    plugins: list[Any] | None = None
    init_cell: bool = True
    check_all_cell: bool = False
    export_cell: dict[str, Any] | bool | None = None
    show_question_points: bool = False

    @property
    def grading(self) -> GradingConfig:
        return self.generate if isinstance(self.generate, GradingConfig) else GradingConfig()

    @property
    def seeding(self) -> Seed | None:
        if self.seed and self.seed.variable and self.seed.autograder_value is not None:
            return Seed(self.seed.autograder_value, self.seed.variable, self.seed.student_value)
        if self.grading.seed is not None:
            return Seed(self.grading.seed, self.grading.seed_variable or "")
        return None


class _Each(Struct):
    each: otter.Points = 1


class QuestionConfig(Struct):
    name: str | int | float
    manual: bool = False
    points: otter.Points | list[otter.Points | None] | _Each | None = None
    check_cell: bool = True
    export: bool = False
    all_or_nothing: bool = False


class Part(Struct, frozen=True):
    """A cell of the master, or the end of a question, whose `cell` is then the marker."""

    cell: Cell
    block: str  # "" outside a question, "question", "prompt", "solution", "tests" or "end"
    question: QuestionConfig | None = None


def is_master(notebook: ParsedNotebook) -> bool:
    return any(_marker(cell) for cell in _with_raw_markers(notebook.cells))


def config(notebook: ParsedNotebook, home: Path) -> Config:
    """The settings in the notebook, over those in its `config_file`."""
    settings: dict[str, Any] = {}
    where = notebook.name
    for cell in filter(_is_config, _with_raw_markers(notebook.cells)):
        settings |= _yaml(cell.source, cell.where)
        where = cell.where
    if file := str(settings.get("config_file") or ""):
        if not (home / file).is_file():
            raise AssignmentError(f"{where}: config_file: no such file: {file}")
        settings = _yaml(text.decode((home / file).read_bytes()), file) | settings
    return otter.validate(settings, Config, where)


def parts(notebook: ParsedNotebook) -> Iterator[Part]:
    """The cells with the block that each is in. Markers and ignored cells are dropped."""
    opened: list[tuple[str, Cell]] = []
    question = None
    for cell in _with_raw_markers(notebook.cells):
        if _IGNORED_CELL.match(cell.first_line) or _is_config(cell):
            continue
        inside = opened[-1][0] if opened else ""
        edge, block = _marker(cell) or ("", "")
        if not edge:
            yield Part(cell, inside, question)
        elif edge == "begin" and inside == ("" if block == "question" else "question"):
            opened.append((block, cell))
            if block == "question":
                settings = _yaml(cell.source, cell.where)
                question = otter.validate(settings, QuestionConfig, cell.where)
        elif edge == "end" and inside == block:
            _, beginning = opened.pop()
            if block == "question":
                yield Part(beginning, "end", question)
                question = None
        else:
            place = f"before `# END {inside.upper()}`" if inside else "outside a question"
            raise cell.error(f"`# {edge.upper()} {block.upper()}` comes {place}")
    if opened:
        block, cell = opened[-1]
        raise cell.error(f"`# BEGIN {block.upper()}` has no `# END {block.upper()}`")


def questions(
    notebook: ParsedNotebook, settings: Config
) -> tuple[list[Question], list[ManualQuestion]]:
    ok_format = not isinstance(settings.tests, _TestsConfig) or settings.tests.ok_format
    automatic, manual, names = [], [], set()
    cases: list[otter.Case] = []
    for part in parts(notebook):
        if part.block == "tests" and part.cell.source.strip():
            cases.append(_case(part.cell, ok_format))
        elif part.block == "end" and (written := part.question):
            name, total = str(written.name), written.points
            if name in names:
                raise part.cell.error(f"an earlier question is also named {name}")
            names.add(name)
            if isinstance(total, _Each):
                total = total.each * len(cases)
            if not ok_format:  # otter writes them into one file, where a name is defined once.
                cases = list({case.function: case for case in cases}.values())
            if cases:
                where = part.cell.where
                automatic.append(otter.question(name, cases, total, written.all_or_nothing, where))
            if written.manual:  # If it has tests too, they carry its points.
                manual.append(ManualQuestion(name, 0 if cases else _manual_points(written)))
            cases = []
    return automatic, manual


def manual_questions_in_copy(notebook: ParsedNotebook) -> list[ManualQuestion]:
    """Those that a students' notebook names. Since otter 4, it names none."""
    found = []
    for cell in notebook.cells:
        for settings in _QUESTION_COMMENT.findall(cell.source):
            if re.search(r"manual:\s*true", settings, re.IGNORECASE):
                written = otter.validate(_yaml(settings, cell.where), QuestionConfig, cell.where)
                found.append(ManualQuestion(str(written.name), _manual_points(written)))
    return found


def solved(notebook: ParsedNotebook) -> str:
    """The text of a notebook with the solutions, which checks each question in its place."""
    sources = ["import otter\ngrader = otter.Notebook()"]
    metadata = {}  # by source
    has_tests = False
    for part in parts(notebook):
        if part.block == "tests":
            has_tests = True
        elif part.block == "end" and part.question and has_tests:
            sources.append(f"grader.check({json.dumps(str(part.question.name))})")
            has_tests = False
        elif part.cell.cell_type == "code" and "otter_ignore" not in part.cell.tags:
            sources.append(_IGNORED_LINES.sub("", part.cell.source))
            is_given = not part.question and "SOLUTION" not in part.cell.source.upper()
            metadata[sources[-1]] = {"tags": [GIVEN_TAG] if is_given else []}
    cells = [Cell("", "code", source, metadata.get(source, {})) for source in sources]
    return serialize(list(map(as_json, cells)), {}).decode()


def _manual_points(question: QuestionConfig) -> float:
    return question.points if isinstance(question.points, float | int) else 0


def _case(cell: Cell, ok_format: bool) -> otter.Case:
    if cell.cell_type != "code":
        raise cell.error("a block of tests may hold only code cells")
    tree = otter.parse_python(cell.source, cell.where)
    settings: dict[str, Any] = {
        "hidden": bool(re.match(r"\s*#.*\bhidden\b", cell.first_line, re.IGNORECASE))
    }
    if written := _TEST_CONFIG.match(cell.source):
        settings |= _yaml(written[1], cell.where)
        for key in settings.keys() - _TEST_KEYS:  # `hiden: true` would show the test to students.
            if guess := text.did_you_mean(str(key), _TEST_KEYS):
                raise cell.error(f"a test has no setting {key!r}{guess}")
        tree = otter.parse_python(cell.source[written.end() :], cell.where)
    elif re.search(r"#\s*BEGIN\s*TEST\s*CONFIG", cell.source, re.IGNORECASE):
        raise cell.error(
            'a test\'s settings must start the cell with `""" # BEGIN TEST CONFIG`, '
            'and end with `""" # END TEST CONFIG`'
        )
    case = replace(otter.validate(settings, otter.Case, cell.where), name=None, function="")
    if ok_format:
        return replace(case, code=_doctest(tree, cell))
    if not 0 < len(tree.body) <= 2 or not isinstance(function := tree.body[0], ast.FunctionDef):
        raise cell.error("with `ok_format: false`, a test is one function, and a call of it")
    return replace(case, code=ast.unparse(function), function=function.name)


def _doctest(tree: ast.Module, cell: Cell) -> str:
    """Each statement is an example, and the last must print the cell's saved output."""
    last = tree.body[-1] if tree.body else None
    if isinstance(last, ast.Expr) and not isinstance(last.value, ast.Call) and not cell.was_run:
        raise cell.error("this test has no saved output. Run the notebook, and save it")
    for node in ast.walk(tree):  # Annotations may use names that only the solution imports.
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.returns = None
    examples = [">>> " + ast.unparse(node).strip().replace("\n", "\n... ") for node in tree.body]
    output = cell.output.removesuffix("\n").split("\n") if cell.output and examples else []
    return "\n".join([*examples, *(line if line.strip() else "<BLANKLINE>" for line in output), ""])


def _yaml(source: str, where: str) -> dict[str, Any]:
    try:
        settings = yaml.safe_load(dedent(source))
    except yaml.YAMLError as error:
        problem = getattr(error, "problem", error)
        raise AssignmentError(f"{where}: the settings are not valid YAML: {problem}") from None
    if not isinstance(settings, dict | None):
        raise AssignmentError(f"{where}: the settings must be lines such as `name: q1`")
    return settings or {}


def _marker(cell: Cell) -> tuple[str, str] | None:
    """Such as ("begin", "tests")."""
    found = _MARKER.match(cell.source.lstrip()) if cell.cell_type == "raw" else None
    return (found[1].lower(), found[2].lower()) if found else None


def _is_config(cell: Cell) -> bool:
    return cell.cell_type == "raw" and bool(_CONFIG.match(cell.source.lstrip()))


def _with_raw_markers(cells: Sequence[Cell]) -> list[Cell]:
    if any(cell.cell_type == "markdown" and _OLD_FENCE.search(cell.source) for cell in cells):
        return list(_from_old_format(cells))
    found = []
    for cell in cells:
        pieces = _FENCE.split(cell.source) if cell.cell_type == "markdown" else [cell.source]
        if cell.cell_type == "markdown" and re.search(r"^\s*```otter\s*$", pieces[-1], re.M):
            raise cell.error("an otter fence is not closed")
        for index, piece in enumerate(pieces):  # Text and fences alternate.
            if index % 2:
                found.append(Cell(cell.where, "raw", piece))
            elif piece.strip() or len(pieces) == 1:
                found.append(replace(cell, source=piece))
    return found


def _from_old_format(cells: Sequence[Cell]) -> Iterator[Cell]:
    """A question is its Markdown cell, then one solution cell, then any test cells."""
    opened: list[str] = []

    def mark(cell: Cell, *blocks: str, settings: str = "") -> Iterator[Cell]:
        """The markers that leave exactly these blocks open."""
        while opened != list(blocks[: len(opened)]):
            yield Cell(cell.where, "raw", f"# END {opened.pop()}")
        for block in blocks[len(opened) :]:
            opened.append(block)
            yield Cell(cell.where, "raw", f"# BEGIN {block}\n{settings}")

    for cell in cells:
        fence = _OLD_FENCE.search(cell.source) if cell.cell_type == "markdown" else None
        if _IGNORED_CELL.match(cell.first_line):
            continue
        if fence and fence[1] == "ASSIGNMENT":
            cell = Cell(cell.where, "raw", f"# ASSIGNMENT CONFIG\n{dedent(fence[2])}")
        elif fence:
            yield from mark(cell)
            yield from mark(cell, "QUESTION", settings=dedent(fence[2]))
            cell = replace(cell, source=_OLD_FENCE.sub("", cell.source))
        elif cell.cell_type == "code" and _OLD_TEST.match(cell.first_line) and opened:
            yield from mark(cell, "QUESTION", "TESTS")
        elif opened and opened[-1] != "TESTS":
            is_answer = opened == ["QUESTION"] or cell.cell_type == "code"
            is_answer |= bool(re.match(r"\W*(<\w+>)?solution", cell.source, re.IGNORECASE))
            yield from mark(cell, "QUESTION", "SOLUTION" if is_answer else "PROMPT")
        else:
            yield from mark(cell)
        yield cell
    yield from mark(cells[-1])
