"""Carries out the messages of `changes.py`."""

from collections.abc import Iterable, Sequence
from decimal import Decimal

from msgspec import UNSET
from msgspec.structs import asdict

from grader.common.errors import UsageError
from grader.marking import anonymous, changes, stale
from grader.marking.session import Session
from grader.report.html import page_name


def save(session: Session, change: changes.Change) -> changes.Saved:
    """When this returns, the change is on disk."""
    if isinstance(change, changes.File):
        return _choose_file(session, change)
    with session.up_to_date():
        if isinstance(change, changes.Names):
            return _switch_names(session, change)
        named = getattr(change, "students", None) or [getattr(change, "student", "")]
        students = [_current_student(session, change, shown) for shown in named if shown]
        try:
            reached = _write(session, change, students)
        except UsageError as error:
            raise _without_hidden_names(session, error, students) from None
        return changes.Saved(_scores(session, {*students, *reached}))


def _without_hidden_names(session: Session, error: UsageError, students: list[str]) -> UsageError:
    words = str(error)
    for student in students if session.hidden else ():
        words = anonymous.NameMask(session.marks.results[student]).prose(words)
    return UsageError(words)


def _scores(session: Session, students: Iterable[str]) -> dict[str, float | None]:
    results = session.marks.results
    scores = {session.shown_id(each): results[each].score for each in students if each in results}
    return {shown: None if score is None else float(score) for shown, score in scores.items()}


def _choose_file(session: Session, change: changes.File) -> changes.Saved:
    """If the regrade fails, the earlier choice is put back, since the new one has no grade."""
    marks = session.marks
    with session.up_to_date():
        student = _current_student(session, change, change.student)
        if session.hidden and any(anonymous.MASK in name for name in change.files):
            raise UsageError("this file's name is partly hidden. Show names, and choose it again")
        stale.require_seen(change.seen, stale.current_values(marks, change, [student]))
        own_file = marks.decisions.files.get(session.marker)
        own = own_file and own_file.student.get(student)
        marks.decide(student, file=change.files or None)
    try:
        session.regrade()
    except UsageError as error:
        with session.up_to_date():
            marks.decide(student, file=own.file if own else None)
            raise _without_hidden_names(session, error, [student]) from None
    with session.up_to_date():
        version = marks.results[session.student(student)].version
        return changes.Saved(_scores(session, [student]), {change.student: version})


def _switch_names(session: Session, change: changes.Names) -> changes.Saved:
    student = change.student and session.student(change.student)
    session.hidden = change.hidden
    if not student:
        return changes.Saved(page="index.html")
    return changes.Saved(page=f"students/{page_name(session.shown_id(student))}")


def _current_student(session: Session, change: changes.Change, shown_id: str) -> str:
    """The student's id. Raises UsageError if the page shows another version of their work."""
    student = session.student(shown_id)
    version = session.marks.results[student].version
    if change.versions.get(shown_id, version) != version:
        raise UsageError(f"the work of {shown_id} has changed since you opened it. Reload the page")
    return student


def _write(session: Session, change: changes.Change, students: list[str]) -> Sequence[str]:
    """Returns the students whose results have changed."""
    marks = session.marks
    versions = {student: marks.results[student].version for student in students}
    current = stale.current_values(marks, change, students)
    stale.require_seen(change.seen, current)
    new = current | {key: value for key, value in asdict(change).items() if value is not UNSET}
    match change:
        case changes.Reusable(remove=True):
            return marks.remove_reusable(change.id)
        case changes.Reusable():
            return marks.edit_reusable(change.id, new["text"], new["deduct"])
        case changes.Share():
            return marks.share(share_out(session.groups, change.markers))
        case changes.Comment() if change.symptom:
            return marks.comment_on_symptom(
                change.symptom, new.get("comment", ""), new.get("add", Decimal(0)), students
            )
        case changes.Mark():
            # A mark that the page didn't show is never overruled.
            settle = change.settle and (not change.seen or "others" in change.seen)
            return marks.mark(versions, change.item, change.points, settle)
    if len(students) != 1:
        raise UsageError("this change must name one student")
    return _write_for_one(session, change, students[0])


def _write_for_one(session: Session, change: changes.Change, student: str) -> Sequence[str]:
    marks = session.marks
    version = marks.results[student].version
    match change:
        case changes.Note():
            return marks.add_note(
                student,
                version,
                text=change.text,
                deduct=change.deduct,
                exercise=change.exercise,
                file=change.file,
                cell=change.cell,
                line=change.line,
                use=change.reusable,
                reusable=change.keep,
                id=change.id,
            )
        case changes.Unnote():
            return marks.remove_note(student, change.id)
        case changes.Comment():
            keys = {"reason": change.comment, "add": change.add, "score": change.score}
            given = {key: value for key, value in keys.items() if value is not UNSET}
            return marks.decide(student, version, **given)
        case changes.Extension():
            return marks.decide(student, version, due=change.due)
        case changes.Release():
            return marks.release(student, [change.code])
    raise AssertionError(change)


def share_out(groups: Sequence[Sequence[str]], markers: Sequence[str]) -> dict[str, list[str]]:
    """Cut the order into runs of about equal length, without splitting a group."""
    shares: dict[str, list[str]] = {name.strip(): [] for name in markers if name.strip()}
    names = list(shares)
    total, before = sum(map(len, groups)), 0
    for group in groups if names else ():
        middle = before + len(group) / 2
        shares[names[int(middle / total * len(names))]] += group
        before += len(group)
    return shares
