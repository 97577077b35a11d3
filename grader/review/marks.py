"""Gives one student's result its rubric marks and its notes, from all the markers' files."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from decimal import Decimal

from msgspec.structs import replace

from grader.common import text
from grader.model.assignment import Answer, RubricItem
from grader.model.results import Mark, Note, RubricScore, SubmissionResult
from grader.review import anchors, disputes
from grader.review.anchors import Anchor
from grader.review.bindings import Stamp
from grader.review.decision_files import file_name
from grader.review.history import Snapshot
from grader.review.overrides import Overrides, clean_comment, instant
from grader.review.tables import NoteEntry, Stamped


class StudentMarks:
    """Call `apply` once. It adds to `now.stamps` what hand-written entries don't say themselves."""

    def __init__(
        self,
        overrides: Overrides,
        result: SubmissionResult,
        before: Snapshot,
        now: Snapshot,
        last_reported: Callable[[str], SubmissionResult | None],
    ) -> None:
        """`last_reported` gives a student's result at the last grading, with its sources."""
        self._overrides, self._result, self._now = overrides, result, now
        self._before, self._last_reported = before, last_reported
        self._tables = overrides.student_tables(result.id)
        # A new hand-written entry is about the work in the last report, which is what the TA saw.
        # Earlier releases stored only `source`.
        self._seen = before.version or (now.version if before.source == now.source else "earlier")
        # A note's stamp goes with the note. The others are kept, as a file may be away for a while.
        self._old_stamps: dict[str, dict[str, Stamp]] = defaultdict(dict)  # by key, then by marker
        for name, stamp in before.stamps.items():
            marker, _, key = name.partition("/")
            self._old_stamps[key][marker] = stamp
        now.stamps = {key: each for key, each in before.stamps.items() if "/note (" not in key}
        self._problems: list[str] = []
        self._holds: list[str] = []  # those that can be released
        self._is_changed = False

    def apply(self, rubric: Sequence[RubricItem]) -> tuple[SubmissionResult, list[str]]:
        """Returns the result, and the holds that only a change to a marker's file can lift."""
        result = self._result
        answers = _find_answers(rubric, result)
        scores = tuple(self._score(item, answers.get(item.name, Answer())) for item in rubric)
        self._now.maximums = {item.name: text.number(item.points) for item in rubric}
        self._check_item_names([item.name for item in rubric])
        is_marked_again = any(not mark.outdated for item in scores for mark in item.marks)
        notes = self._notes(is_marked_again)
        if result.override:  # A fixed score is final, so only its own version matters.
            self._is_changed, self._problems = False, []
        self._check_points(bool(rubric))
        result = replace(
            result,
            rubric=scores,
            marker_notes=notes,
            changed_since_marked=self._is_changed,
            holds=(*result.holds, *self._holds),
        )
        return result, self._problems

    def _stamp(self, marker: str, key: str, value: str, entry: Stamped) -> Stamp:
        """The version that an entry was written for, and when."""
        if entry.work:
            return Stamp(value, entry.work, str(entry.when))
        stamp = self._old_stamp(marker, key, value)
        if not stamp:
            saved_at = self._overrides.saved_at.get(marker, "")
            when = str(entry.when) or saved_at
            is_older_than_work = saved_at and instant(saved_at) < self._before.changed_at
            stamp = Stamp(value, "earlier" if is_older_than_work else self._seen, when)
        self._now.stamps[f"{marker}/{key}"] = stamp
        return stamp

    def _old_stamp(self, marker: str, key: str, value: str) -> Stamp | None:
        """An entry keeps its stamp when its file is renamed or copied, or it moves to another."""
        own = self._old_stamps[key].get(marker)
        if own and own.value == value:
            return own
        files, inherited = self._overrides.files, []
        for author, stamp in self._old_stamps[key].items():
            if stamp.value == value:
                has_moved = author not in (files if key.startswith("list ") else self._tables)
                if has_moved or self._overrides.are_copies(author, marker):
                    inherited.append(stamp)
        return max(inherited, key=self._is_outdated, default=None)

    def _mark_stamp(self, item: RubricItem, entry: disputes.Entry) -> Stamp:
        """A new hand-written mark is out of the last report's maximum, unless it is above that."""
        written = self._tables[entry.marker].mark_entry(item.name)
        stamp = self._stamp(entry.marker, entry.key, entry.shown, written)
        if written.out_of is not None:
            return stamp._replace(out_of=text.number(written.out_of))
        if not stamp.out_of:
            reported = Decimal(self._before.maximums.get(item.name, item.points))
            out_of = reported if entry.value <= reported else item.points
            stamp = stamp._replace(out_of=text.number(out_of))
        if not written.work and entry.value <= Decimal(stamp.out_of):
            self._now.stamps[f"{entry.marker}/{entry.key}"] = stamp
        return stamp

    def _score(self, item: RubricItem, answer: Answer) -> RubricScore:
        entries = self._overrides.mark_entries(self._result.id, item.name)
        marks, out_of = [], {}
        for entry in entries:
            stamp = self._mark_stamp(item, entry)
            out_of[entry.marker] = stamp.out_of
            marks.append(Mark(entry.value, entry.marker, stamp.when, self._is_outdated(stamp)))
        # A mark for this version of the work replaces those for other versions.
        current = [entry for entry, mark in zip(entries, marks, strict=True) if not mark.outdated]
        self._is_changed |= bool(entries) and not current
        # Likewise, a mark out of the item's present maximum replaces those out of another.
        maximum = text.number(item.points)
        current = [entry for entry in current if out_of[entry.marker] == maximum] or current
        winner = disputes.agreed(current or entries, self._overrides.overruled(self._result.id))
        points = Decimal(0) if answer.is_unchanged and not entries else None
        if winner and winner.value > item.points:
            self._problems.append(
                f"{file_name(winner.marker)} gives {winner.shown} for {item.name}, which is out "
                f"of {text.number(item.points)}"
            )
        elif winner:
            points = winner.value
            if out_of[winner.marker] != maximum:
                self._holds.append(
                    f"{item.name} was marked {winner.shown} out of {out_of[winner.marker]}, and "
                    f"is now out of {maximum}"
                )
        elif entries:
            self._problems.append(disputes.describe(current or entries))
        return RubricScore(item.name, item.points, points, tuple(marks), item.about, answer.cells)

    def _check_item_names(self, names: Sequence[str]) -> None:
        self._problems += [
            f"{file_name(marker)} has a mark for {name!r}, which is not in the rubric"
            + text.did_you_mean(name, names)
            for marker, table in self._tables.items()
            for name in table.marks
            if name not in names
        ]

    def _notes(self, is_marked_again: bool) -> tuple[Note, ...]:
        notes: dict[object, Note] = {}
        for marker, table in self._tables.items():
            by_place = defaultdict(list)
            for entry in table.notes:
                by_place[entry.place].append(entry)
                content, problem = self._overrides.content_of(entry)
                if problem:
                    self._problems.append(problem)
                if not content:
                    continue
                stamp = self._note_stamp(marker, entry, by_place[entry.place].index(entry))
                is_outdated = self._is_outdated(stamp)
                self._is_changed |= is_outdated and bool(content.deduct or not is_marked_again)
                note = Note(
                    clean_comment(content.text),
                    content.deduct,
                    quote=text.one_line(stamp.quote),
                    reusable=entry.use,
                    id=entry.id,
                    by=marker,
                    when=stamp.when,
                )
                moved = Anchor(stamp.quote, stamp.context) if is_outdated else None
                note = anchors.place(note, entry, self._result, moved)
                # The same note on the same place counts once, however many markers gave it.
                place = entry.id if note.lost else (note.exercise, note.file, note.cell, note.line)
                notes.setdefault((note.text, note.deduction, place), note)
        return tuple(notes.values())

    def _note_stamp(self, marker: str, entry: NoteEntry, index: int) -> Stamp:
        """`index` counts the marker's notes on the same place."""
        # The key leaves out the text, so that rewording a note by hand doesn't lose its line.
        key = f"note {entry.place} {index}"
        stamp = self._stamp(marker, key, "", entry)
        if entry.work or entry.quote:
            return stamp._replace(quote=entry.quote, context=entry.context)
        if not stamp.context and (entry.line or entry.cell):
            is_outdated = self._is_outdated(stamp)
            seen = self._last_reported(self._result.id) if is_outdated else self._result
            if seen and seen.version == stamp.work:
                stamp = stamp._replace(**anchors.anchor(entry, seen)._asdict())
                self._now.stamps[f"{marker}/{key}"] = stamp
        return stamp

    def _check_points(self, has_rubric: bool) -> None:
        """Notice a change to the work under an `add` or a `score`, where the reviewer doesn't.

        It watches the code under overrides.toml's `add`, and under any `score`.
        """
        is_fixed = self._result.override is not None
        stamps = []
        for marker, table in self._tables.items():
            key = "score" if is_fixed else "add"
            if (marker or (is_fixed and has_rubric)) and key in table.versioned_overrides:
                stamps.append(self._stamp(marker, key, table.versioned_overrides[key], table))
        if is_fixed:
            self._is_changed = bool(stamps) and all(map(self._is_outdated, stamps))
            return
        for symptom, marker, shared in self._overrides.lists_with(self._result.id):
            if shared.add:
                stamps.append(self._stamp(marker, f"list {symptom}", str(shared.add), shared))
        self._is_changed |= any(map(self._is_outdated, stamps))

    def _is_outdated(self, stamp: Stamp) -> bool:
        return stamp.work != self._now.version


def _find_answers(rubric: Sequence[RubricItem], result: SubmissionResult) -> dict[str, Answer]:
    answers: dict[str, Answer] = {}
    for exercise in result.exercises:
        items = [item for item in rubric if item.question and item.exercise == exercise.name]
        if items and exercise.notebook:
            from grader.notebooks.answers import find_answers

            answers |= find_answers(items, exercise.notebook)
    return answers
