"""The cells of the students' copy of an otter-grader notebook, as `otter assign` writes them."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from grader.common.syntax import try_parse
from grader.notebooks import markers, nbgrader, otter_master
from grader.notebooks.cells import READ_ONLY, Cell, ParsedNotebook
from grader.notebooks.model import NotebookTests
from grader.notebooks.otter import ANSWER_TAG, SOLUTION_TAG
from grader.notebooks.otter_master import Config, Part, QuestionConfig

_INCLUDE_TAG = "otter_include"
_SOLUTION_LINE = re.compile(r"(\s*).*# ?SOLUTION")
# The left side of an assignment stays: names, attributes and subscripts, with commas between.
_ASSIGNMENT = re.compile(r"\s*(?:[\w.]++(?:\[.*\])?(?:,\s*)?)+\s*=(?=.*# ?SOLUTION)")
_DROPPED_LINES = "# SOLUTION NO PROMPT", "# BEGIN PROMPT", "# END PROMPT", "# SEED"
_PROMPTED_REGION = re.compile(r"(?m)^([ \t]*)#+ ?BEGIN SOLUTION(?! NO PROMPT)")
_WRITTEN_SOLUTION = re.compile(r"(?m)^\W*(<\w+>)?SOLUTION\b")


def students_cells(notebook: ParsedNotebook, tests: NotebookTests, home: Path) -> list[Cell]:
    if not otter_master.is_master(notebook):  # `otter assign` has added its cells already.
        blocks = [(cell, "solution" * (SOLUTION_TAG in cell.tags)) for cell in notebook.cells]
        return [kept for cell, block in blocks if (kept := _without_solution(cell, block, tests))]
    config = otter_master.config(notebook, home)
    cells: list[Cell] = []
    if config.init_cell:
        name = json.dumps(PurePosixPath(notebook.name).name, ensure_ascii=False)
        cells.append(_locked(f"# Initialize Otter\nimport otter\ngrader = otter.Notebook({name})"))
    was_exported = False
    for question, group in groupby(otter_master.parts(notebook), lambda part: part.question):
        parts = list(group)
        if question:
            own = _question_cells(question, parts, tests, config)
        else:
            own = [kept for part in parts if (kept := _without_solution(part.cell, "", tests))]
        is_exported = bool(question and (question.manual or question.export))
        # otter-grader's PDF export looks for these comments.
        comments = ["<!-- END QUESTION -->"] * was_exported
        comments += ["<!-- BEGIN QUESTION -->"] * is_exported
        cells += _with_comments(own, comments)
        was_exported = is_exported
    cells += _with_comments([], ["<!-- END QUESTION -->"] * was_exported)
    return [*cells, *_last_cells(config)]


def students_metadata(notebook: ParsedNotebook, home: Path) -> dict[str, object]:
    """otter-grader refuses a notebook that lacks the name of the assignment."""
    if otter_master.is_master(notebook):
        name = otter_master.config(notebook, home).name
    else:
        written = notebook.metadata.get("otter")
        name = written.get("assignment_name") if isinstance(written, dict) else None
    return {"otter": {"assignment_name": name}} if name else {}


def _question_cells(
    question: QuestionConfig, parts: Sequence[Part], tests: NotebookTests, config: Config
) -> list[Cell]:
    name = str(question.name)
    checks = next((each.checks for each in tests.questions if each.name == name), ())
    _validate_hidden_tests(parts, sum(check.hidden for check in checks), len(checks))
    _validate_solution_is_marked(parts, tests)
    needs_prompt = question.manual and all(part.block != "prompt" for part in parts)
    has_text_answer = any(p.block == "solution" and p.cell.cell_type == "markdown" for p in parts)
    texts = [p for p in parts if p.block == "question" and p.cell.cell_type == "markdown"]
    cells = []
    for part in parts:
        if part.block == "solution" and needs_prompt and has_text_answer:
            prompt = "_Type your answer here, replacing this text._"
            cells.append(Cell("", "markdown", prompt, {"tags": [ANSWER_TAG]}))
            needs_prompt = False
        if part.block in ("tests", "end"):
            continue
        cell = part.cell
        if config.show_question_points and texts and part is texts[-1]:
            points = sum(q.points for q in (*tests.questions, *tests.manual) if q.name == name)  # type: ignore[attr-defined]
            cell = replace(cell, source=f"{cell.source}\n\n_Points:_ {points:g}")
        if kept := _without_solution(cell, part.block, tests):
            cells.append(kept)
    if question.check_cell and any(not check.hidden for check in checks):
        cells.append(_locked(f"grader.check({json.dumps(name, ensure_ascii=False)})"))
    elif checks and cells:  # With no check cell, this says where the question is graded.
        cells[-1] = replace(cells[-1], metadata=cells[-1].metadata | {"otter": {"tests": [name]}})
    return cells


def _without_solution(cell: Cell, block: str, tests: NotebookTests) -> Cell | None:
    """None if students don't get the cell at all."""
    tags = [tag for tag in cell.tags if tag not in (SOLUTION_TAG, _INCLUDE_TAG)]
    is_included = _INCLUDE_TAG in cell.tags
    if cell.cell_type != "code" and not is_included:
        if block == "solution":
            return None
        if tests.has_solutions and _WRITTEN_SOLUTION.search(cell.source):
            raise cell.error("this looks like a solution, but is not in a `# BEGIN SOLUTION` block")
    source = _without_ignored_lines(cell)
    if cell.cell_type == "code":  # In any block, although `otter assign` looks only in solutions.
        source = _with_students_seed(_code_without_solution(replace(cell, source=source)), tests)
    if block in ("solution", "prompt"):
        tags.append(ANSWER_TAG)
    metadata = {key: value for key, value in cell.metadata.items() if key != "tags"}
    metadata |= {"tags": list(dict.fromkeys(tags))} if tags else {}
    metadata |= READ_ONLY if block == "question" else {}
    return replace(cell, source=source, metadata=metadata)


def _without_ignored_lines(cell: Cell) -> str:
    lines = nbgrader.without_region(cell, "IGNORE").split("\n")
    return "\n".join(line for line in lines if not line.rstrip().endswith("# IGNORE"))


def _code_without_solution(cell: Cell) -> str:
    """Replace each solution region, and each line that ends in `# SOLUTION`, with `...`."""
    with_prompts = replace(cell, source=_PROMPTED_REGION.sub(r"\1...\n\g<0>", cell.source))
    kept = []
    for line in nbgrader.without_region(with_prompts, "SOLUTION").split("\n"):
        if line.rstrip().endswith(_DROPPED_LINES):
            continue
        if solution := _SOLUTION_LINE.match(line):
            target = _ASSIGNMENT.match(line)
            line = f"{target[0]} ..." if target else f"{solution[1]}..."
        kept.append(line)
    code = "\n".join(kept)
    if _open_brackets(code) != _open_brackets(cell.source) and not try_parse(code):
        raise cell.error(
            "`# SOLUTION` marks only a part of a statement, so students would get the rest. "
            "Put it between `# BEGIN SOLUTION` and `# END SOLUTION`"
        )
    if line := markers.find_solution_comment(code):
        raise cell.error(f"students would get this line. Did you mean `# SOLUTION`? {line}")
    return code


def _with_students_seed(code: str, tests: NotebookTests) -> str:
    if not tests.seed or not tests.seed.variable:
        return code
    name = tests.seed.variable
    assignment = rf"(?m)^([ \t]*){re.escape(name)}[ \t]*=(?!=).*"
    return re.sub(assignment, rf"\g<1>{name} = {tests.seed.student_value}", code)


def _validate_solution_is_marked(parts: Sequence[Part], tests: NotebookTests) -> None:
    """Only marked lines are removed from a solution block, so it is easy to hand one out whole."""
    cells = [part.cell for part in parts if part.block == "solution"]
    unmarked = []
    for cell in cells:
        kept = _without_solution(cell, "solution", tests)
        if kept is None or _code_lines(cell.source) - _code_lines(kept.source):
            return
        if _code_lines(cell.source) and _INCLUDE_TAG not in cell.tags:
            unmarked.append(cell)
    if unmarked:
        raise unmarked[0].error(
            "no line of this solution is marked, so students would get all of it. Use `# SOLUTION` "
            f"or `# BEGIN SOLUTION`, or tag the cell `{_INCLUDE_TAG}` if it is meant for them"
        )


def _validate_hidden_tests(parts: Sequence[Part], hidden: int, total: int) -> None:
    cells = [part.cell for part in parts if part.block == "tests"]
    marked = [(cell, line) for cell in cells if (line := markers.find_hidden_comment(cell.source))]
    if hidden < min(len(marked), total):
        cell, line = next((each for each in marked if each[0].first_line != "# HIDDEN"), marked[0])
        raise cell.error(
            f"students would get this test, despite `{line}`. A hidden test has `# HIDDEN` as its "
            "first line, or `hidden: true` in its settings"
        )


def _with_comments(cells: list[Cell], comments: list[str]) -> list[Cell]:
    """Put the comments at the top of the first cell, or in a new one unless that is text."""
    if not comments:
        return cells
    if not cells or cells[0].cell_type != "markdown":
        cells = [_locked("", "markdown"), *cells]
    source = "\n\n".join([*comments, cells[0].source])
    metadata = cells[0].metadata
    if ANSWER_TAG not in cells[0].tags:
        metadata = metadata | READ_ONLY
    return [replace(cells[0], source=source, metadata=metadata), *cells[1:]]


def _last_cells(config: Config) -> Iterator[Cell]:
    if config.check_all_cell:
        yield _locked("---\n\nThe next cell checks every question again.", "markdown")
        yield _locked("grader.check_all()")
    if config.export_cell is False:
        return
    settings = config.export_cell if isinstance(config.export_cell, dict) else {}
    advice = "Run every cell in order, and save the notebook. Then run the next cell."
    paragraphs = ["## Submission", advice, str(settings.get("instructions") or "")]
    yield _locked("\n\n".join(paragraphs).strip(), "markdown")
    arguments = ["run_tests=True"] if settings.get("run_tests", True) else []
    if files := [*(settings.get("files") or ()), *(config.student_files or ())]:
        arguments.append(f"files={files!r}")
    yield _locked(f"grader.export({', '.join(arguments)})")


def _locked(source: str, cell_type: str = "code") -> Cell:
    return Cell("", cell_type, source, dict(READ_ONLY))


def _code_lines(source: str) -> set[str]:
    lines = {line.strip() for line in source.splitlines()}
    return {line for line in lines if line not in ("", "...") and not line.startswith("#")}


def _open_brackets(code: str) -> int:
    return sum(map(code.count, "([{")) - sum(map(code.count, ")]}"))
