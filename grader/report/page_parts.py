"""Arranges one student's result for a page: the scores, the failures and the marked source.

`grader.report.html` gives these parts to the templates of the TA's page and of the feedback.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from decimal import Decimal
from importlib.util import find_spec
from typing import TYPE_CHECKING, Self

from msgspec import Struct

from grader.common import text
from grader.model.assignment import RubricItem
from grader.model.judgement import Verdict
from grader.model.results import CaseResult, ExerciseResult, Note, SubmissionResult, total
from grader.review.symptoms import failure_facts

if TYPE_CHECKING:
    from markupsafe import Markup

    from grader.common.zoom import Zoom
    from grader.report.notebook_cells import ShownNotebook

_SOURCE_LINES = 3000
_LINE_WIDTH = 500


class Subtotal(Struct, frozen=True):
    """The points of some of the cases."""

    name: str
    score: Decimal | None
    max_score: Decimal

    @classmethod
    def of(cls, name: str, cases: Sequence[CaseResult]) -> Self:
        return cls(name, total(cases), sum((case.max_score for case in cases), Decimal(0)))


class Scores(Struct, frozen=True):
    """Every total on a page. This is all that feedback is told about the hidden cases."""

    final: Decimal | None
    before_penalty: Decimal | None
    earned: Decimal | None
    maximum: Decimal
    hidden: Subtotal | None
    exercises: list[Subtotal]  # empty unless there are several
    fails_only_hidden: list[str]  # the names of such exercises

    @classmethod
    def of(cls, result: SubmissionResult) -> Self:
        exercises, fails_only_hidden = [], []
        for exercise in result.exercises:
            cases = result.cases_of(exercise)
            exercises.append(Subtotal.of(exercise.name, cases))
            failed = [case for case in cases if not case.passed]
            if failed and all(case.hidden and case.score is not None for case in failed):
                fails_only_hidden.append(exercise.name)
        return cls(
            final=result.score,
            before_penalty=result.score_before_penalty,
            earned=result.earned,
            maximum=result.max_score,
            hidden=Subtotal.of("", result.hidden) if result.hidden else None,
            exercises=exercises if len(exercises) > 1 else [],
            fails_only_hidden=fails_only_hidden,
        )


class Source(Struct, frozen=True):
    """One of a student's files, ready to show."""

    name: str
    anchor: str  # With a line's number after it, this is the id of that line in the page.
    lines: dict[int, str]  # by number
    marked: set[int]
    is_cut: bool

    def anchor_of(self, note: Note) -> str:
        return f"{self.anchor}{note.line}" if note.line in self.lines and not note.cell else ""


class NotebookSource(Struct, frozen=True):
    """A student's notebook, ready to show."""

    name: str
    anchor: str  # A cell's id is this and its number, as in "cell-3". A line's is "cell-3-line-2".
    notebook: "ShownNotebook"
    marked: dict[int, tuple[int, int]]  # the cell and the line in it, by a failed case's `line`
    failed_cells: set[int]

    @property
    def marked_lines(self) -> Collection[tuple[int, int]]:
        return self.marked.values()

    def anchor_of(self, note: Note) -> str:
        if not 0 < note.cell <= len(self.notebook.cells):
            return ""
        is_shown = 0 < note.line <= len(self.notebook.cells[note.cell - 1].lines)
        return f"{self.anchor}{note.cell}-" + (f"line-{note.line}" if is_shown else "notes")


Sources = dict[tuple[str, str], Source | NotebookSource]  # by a case's `exercise` and `file`


class WrittenAnswer(Struct, frozen=True):
    question: "Markup"
    anchors: list[str]  # the ids of the cells that answer it; empty if they were not found


def sources(result: SubmissionResult) -> Sources:
    """Every source file, with the failed cases' lines marked."""
    marked = defaultdict(set)
    for case in result.cases:
        if case.line and not case.passed:
            marked[case.exercise, case.file].add(case.line)
    found: Sources = {}
    for exercise in result.exercises:
        for module, source in {"": exercise.source, **exercise.modules}.items():
            key = exercise.name, module
            # Without the extra `notebooks`, a notebook is shown as its joined code.
            if exercise.notebook and not module and find_spec("nh3"):
                found[key] = _notebook_source(exercise, result.cases_of(exercise), marked[key])
            elif source:
                anchor = f"F{len(found)}L" if found else "L"
                found[key] = _source(module or exercise.file, anchor, source, marked[key])
    return found


def _notebook_source(
    exercise: ExerciseResult, cases: Sequence[CaseResult], marked: set[int]
) -> NotebookSource:
    from grader.report import notebook_cells  # Its libraries are slow to import.

    notebook = notebook_cells.read(exercise.notebook)
    shown_lines = {cell.number: len(cell.lines) for cell in notebook.cells}
    places = {
        line: (number, line - first_line + 1)
        for number, first_line in exercise.cells
        for line in marked
        if 0 <= line - first_line < shown_lines.get(number, 0)
    }
    failed = {number for case in cases for number in case.failed_cells}
    anchor = f"{text.slug(exercise.name)}-cell-" if exercise.name else "cell-"
    return NotebookSource(exercise.file, anchor, notebook, places, failed)


def _source(name: str, anchor: str, source: str, marked: set[int]) -> Source:
    every_line = text.printable(source).removesuffix("\n").split("\n")
    lines = {
        number: text.shorten(line, _LINE_WIDTH)
        for number, line in enumerate(every_line, 1)
        if number <= _SOURCE_LINES or number in marked
    }
    in_file = {number for number in marked if number <= len(every_line)}
    return Source(name, anchor, lines, in_file, is_cut=len(lines) < len(every_line))


def notes_by_anchor(result: SubmissionResult, shown: Sources) -> dict[str, list[Note]]:
    """The markers' notes, by the id of the element that they follow in the page.

    Those on no line, or on one that the page leaves out, follow "general-notes".
    """
    found = defaultdict(list)
    for note in result.marker_notes:
        source = shown.get((note.exercise, note.file))
        anchor = source.anchor_of(note) if source else ""
        found[anchor or "general-notes"].append(note)
    return dict(found)


def written_answers(
    rubric: Sequence[RubricItem], result: SubmissionResult, shown: Sources
) -> dict[str, WrittenAnswer]:
    """The notebooks' manual questions with their answers, by the rubric item's name."""
    cells = {score.name: score.cells for score in result.rubric}
    found = {}
    for item in rubric:
        source = shown.get((item.exercise, ""))
        if item.question and isinstance(source, NotebookSource):
            from grader.report import safe_html  # Its libraries are slow to import.

            html = safe_html.unsanitized_markdown(item.question.text)
            anchors = [f"{source.anchor}{cell}" for cell in cells.get(item.name, ())]
            found[item.name] = WrittenAnswer(safe_html.sanitize(html, lambda _url: None), anchors)
    return found


def group_failures(failed: Iterable[CaseResult]) -> list[list[CaseResult]]:
    """Group the failed cases that have the same explanation, in order of first appearance."""
    alike = defaultdict(list)
    for case in failed:
        key = [case.exercise, case.verdict, case.file, case.line, *failure_facts(case)]
        if case.verdict in (Verdict.WRONG, Verdict.ERROR):
            # Only the first of such cases has a traced run's lines after its message's first.
            key += [case.message.partition("\n")[0], case.expected, case.got, case.picture]
        alike[tuple(key)].append(case)
    return list(alike.values())


def initially_expanded(failures: Sequence[Sequence[CaseResult]]) -> set[str]:
    """The names of the cases that start expanded: the first three, or each exercise's first."""
    examples = [alike[0] for alike in failures]
    firsts: dict[str, str] = {}
    for case in examples:
        firsts.setdefault(case.exercise, case.name)
    if len(firsts) > 1:
        return set(firsts.values())
    return {case.name for case in examples[:3]}


def picture_links(cases: Sequence[CaseResult], folder: str) -> dict[str, str]:
    """The relative URL of each of these cases' pictures, by its name."""
    return {name: f"{folder}/{name}" for name in picture_names(cases)}


def picture_names(cases: Sequence[CaseResult]) -> list[str]:
    """The pictures that these cases show. Differences come before inputs, as they matter more."""
    names = [case.picture for case in cases] + [case.input_picture for case in cases]
    return [name for name in dict.fromkeys(names) if name]


def zooms(cases: Iterable[CaseResult], picture: Callable[[str], bytes]) -> dict[str, "Zoom | None"]:
    """The close-ups in the cases' difference pictures, by the picture's name."""
    names = {case.picture for case in cases if case.picture}
    if not names:
        return {}
    from grader.common import zoom  # It imports Pillow, which most checks never need.

    return {name: zoom.read(picture(name)) for name in names}
