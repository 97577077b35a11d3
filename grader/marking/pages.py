"""Renders the static report's templates for the marking server, and finds the next student."""

from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from grader.common.errors import UsageError
from grader.marking import commands
from grader.marking.session import Session
from grader.model.results import Adjustment
from grader.report import class_page, html
from grader.report.marking_view import MarkingView
from grader.report.overview import Overview


class Pages:
    """Call the methods inside `Session.up_to_date`. None means that there is no such page."""

    def __init__(self, session: Session, root: str) -> None:
        self.root = root
        self._session = session
        self._roster = b""
        self._roster_is_for: object = None

    def class_page(self) -> bytes:
        overview, view = self._whole_class()
        self._cache_roster(overview, view)
        return class_page.class_page(self._session.marks.assignment.title, overview, view)

    def roster(self) -> bytes:
        if self._roster_is_for != (self._session.hidden, self._session.order):
            self._cache_roster(*self._whole_class())
        return self._roster

    def student(self, page: str) -> bytes | None:
        session, marks = self._session, self._session.marks
        if (student := session.student_at(page)) is None:
            return None
        group = session.group_of[student]
        own_file = marks.decisions.files.get(session.marker)
        uses = Counter(
            reusable
            for result in marks.results.values()
            if result.marker_notes
            for reusable in {note.reusable for note in result.marker_notes}
        )
        view = replace(
            self._view(group),
            own=own_file and own_file.student.get(student),
            uses=uses,
            versions={session.shown_id(each): marks.results[each].version for each in group},
        )
        return html.student_page(
            marks.assignment, session.shown(marks.whole(student)), marks.picture, view
        )

    def feedback(self, page: str) -> bytes | None:
        session, marks = self._session, self._session.marks
        if (student := session.student_at(page)) is None:
            return None
        return html.feedback_page(
            marks.assignment, session.shown(marks.whole(student)), marks.picture
        )

    def notebook(self, name: str) -> bytes | None:
        if (student := self._session.student_at(f"{name.partition('.')[0]}.html")) is None:
            return None
        result = self._session.shown(self._session.marks.whole(student))
        for exercise in result.exercises:
            if exercise.notebook and html.notebook_name(result.id, exercise.name) == name:
                return exercise.notebook.encode(errors="replace")
        return None

    def next_unmarked(self, item: str, after: str) -> str | None:
        """The search wraps around, so it finds those who were skipped, and `after` last of all."""
        session, results = self._session, self._session.marks.results
        if item and item not in [each.name for each in session.marks.assignment.rubric]:
            raise UsageError(f"the rubric has no item {item!r}")
        current = session.student_at(after)
        start = 0 if current is None else session.order.index(current) + 1
        has_share = any(result.assigned_to == session.marker for result in results.values())
        for student in session.order[start:] + session.order[:start]:
            result = results[student]
            # Work that came after the class was shared out is everyone's.
            if has_share and result.assigned_to not in ("", session.marker):
                continue
            if item in result.unmarked or (not item and result.unmarked):
                return html.page_name(session.shown_id(student))
        return None

    def _whole_class(self) -> tuple[Overview, MarkingView]:
        session = self._session
        students = list(session.marks.results)
        if session.hidden:
            students.sort(key=session.shown_id)
        overview = Overview(session.marks.assignment.max_score, session.marks.roster)
        for student in students:
            overview.add(session.shown(session.marks.results[student]))
        own_file = session.marks.decisions.files.get(session.marker)
        for name, own in own_file.symptom.items() if own_file else ():
            if name in overview.decisions:  # The form edits the marker's own answer.
                overview.decisions[name] = Adjustment(own.comment, own.add, name, session.marker)
        return overview, self._view(session.order)

    def _cache_roster(self, overview: Overview, view: MarkingView) -> None:
        self._roster = class_page.roster_script(overview, view)
        self._roster_is_for = self._session.hidden, self._session.order

    def _view(self, students: Iterable[str]) -> MarkingView:
        """`students` are whole groups, in order: the class, or one student's group."""
        session, marks = self._session, self._session.marks
        shown = {student: session.shown_id(student) for student in students}
        groups: dict[str, list[str]] = {}
        for student, shown_id in shown.items():
            members = session.group_of[student]
            if len(members) > 1 and shown_id not in groups:
                ids = [shown[member] for member in members]
                groups |= dict.fromkeys(ids, ids)
        shares = {shown[student]: marks.results[student].assigned_to for student in shown}
        own_file = marks.decisions.files.get(session.marker)
        return MarkingView(
            own_symptoms=own_file.symptom if own_file else {},
            marker=session.marker,
            root=self.root,
            hidden=session.hidden,
            reusable=marks.decisions.reusable_notes,
            shares={student: marker for student, marker in shares.items() if marker},
            order=list(shown.values()),
            groups=groups,
            formats=commands.FORMATS,
        )
