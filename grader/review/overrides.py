"""The TAs' decisions: overrides.toml and every marks/NAME.toml in the results folder, merged.

Every grading reads and applies them, so they survive a regrade. Exports use them to check that
the results are up to date.
"""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from difflib import SequenceMatcher
from functools import cache, cached_property, lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from grader.common import text
from grader.common.errors import UsageError
from grader.model.results import Adjustment, Override, SubmissionResult
from grader.model.submission import Submission
from grader.review import decision_files, disputes
from grader.review.decision_files import file_name
from grader.review.disputes import Entry
from grader.review.symptoms import answer_id
from grader.review.tables import (
    Contested,
    DecisionFile,
    NoteEntry,
    ReusableNote,
    StudentDecision,
    SymptomDecision,
)

FILE = decision_files.OVERRIDES
CHANGED = "the submission has changed since it was marked"
SINGLE_KEYS = "score", "file", "due", "handed_in"  # Only one marker's value can count.
_TEMPLATE = """\
# Your own decisions. They outlast every regrade: edit this, then run `grader grade` again.
format = 1

# For all the students who fail alike. The report shows each group's id.
# [symptom."the id in the report"]
# comment = "Count from 0, not from 1."   # The students see this.
# add = 2                                 # Points to add. A negative number takes them off.

# For one student. Every key may be left out.
# [student."the id in the report"]
# add = 1.5                               # Or `score = 17.5`, which fixes the grade.
# reason = "Agreed on appeal."            # The student sees this.
# due = 2025-10-17T23:59:00               # An extension.
# file = "final/program01.py"             # Which of several files to grade.
# release = "the code in the report"      # Lets a held grade stand as it is.
"""
_MIN_SIMILARITY = 0.6  # of a misspelt id and the student whom it may mean, from 0 to 1


class Overrides:
    """All the files' decisions. A student's are merged only when they are asked for."""

    def __init__(
        self, files: Mapping[str, DecisionFile], saved_at: Mapping[str, str] | None = None
    ) -> None:
        """Both are by marker, where "" is overrides.toml. `saved_at` has ISO 8601 times."""
        self.files = files
        self.saved_at = saved_at or {}
        self.are_copies = cache(lambda marker, other: files[marker] == files[other])

    @cached_property
    def student(self) -> dict[str, StudentDecision]:
        return {name: self.for_student(name) for name in self._ids("student")}

    @cached_property
    def symptom(self) -> dict[str, dict[str, SymptomDecision]]:
        """By id, and then by marker."""
        return {name: self._tables("symptom", name) for name in self._ids("symptom")}

    @cached_property
    def reusable_notes(self) -> dict[str, ReusableNote]:
        """By id. Where markers disagree on one, this has the first marker's."""
        notes = {name: self._reusable_note(name)[0] for name in self._ids("note")}
        return {name: note for name, note in notes.items() if not note.removed}

    @cached_property
    def assigned(self) -> dict[str, str]:
        """The marker who was given each student."""
        shares = [(file.share, marker) for marker, file in self.files.items() if file.share]
        if not shares:
            return {}
        latest, _ = max(shares, key=lambda pair: instant(pair[0].when or self.saved_at[pair[1]]))
        return {name: marker for marker, names in latest.markers.items() for name in names}

    @property
    def markers(self) -> list[str]:
        return sorted({*self.files, *self.assigned.values()} - {""})

    @property
    def picks(self) -> dict[str, list[str]]:
        """The files that the TA has chosen, by student."""
        return {name: decision.files for name, decision in self.student.items() if decision.files}

    @cached_property
    def symptoms_with_points(self) -> set[str]:
        """Those that are found by their id, and not by a list of students."""
        return {
            name
            for name, tables in self.symptom.items()
            if any(table.add and not table.students for table in tables.values())
        }

    def student_tables(self, student: str) -> dict[str, StudentDecision]:
        return self._tables("student", student)

    def overruled(self, student: str) -> set[str]:
        return _overruled(self.student_tables(student))

    def entries(self, student: str, key: str) -> list[Entry]:
        """What each marker wrote for one of `SINGLE_KEYS`."""
        found = []
        for marker, table in self.student_tables(student).items():
            value = (", ".join(table.files) or None) if key == "file" else getattr(table, key)
            if value is not None:
                found.append(Entry(marker, f"`{key}`", value, table.when))
        return found

    def author(self, student: str, key: str) -> str:
        """The marker whose value for a key is in `for_student`."""
        entries = self.entries(student, key) if key in SINGLE_KEYS else []
        winner = disputes.agreed(entries, self.overruled(student))
        return winner.marker if winner else ""

    def mark_entries(self, student: str, item: str) -> list[Entry]:
        return [
            Entry(marker, item, mark.points, mark.when)
            for marker, table in self.student_tables(student).items()
            if item in table.marks and (mark := table.mark_entry(item))
        ]

    def symptom_entries(self, name: str, student: str = "") -> list[Entry]:
        """The points that each marker gave for a symptom. `student` leaves out others' lists."""
        return [
            Entry(marker, f"the points for {name}", table.add, table.when)
            for marker, table in self._symptom_tables(name, student).items()
            if table.add
        ]

    def symptom_winner(self, name: str, student: str = "") -> Entry | None:
        overruled = _overruled(self.symptom.get(name, {}))
        return disputes.agreed(self.symptom_entries(name, student), overruled)

    def note_entries(self, name: str) -> list[Entry]:
        entries = []
        for marker, note in self._tables("note", name).items():
            value = "removed it" if note.removed else f"{note.text!r}, -{text.number(note.deduct)}"
            entries.append(Entry(marker, f"the reusable note {name}", value, note.when))
        return entries

    def for_student(self, student: str) -> StudentDecision:
        """The keys that have one value for a student. A key that is disputed is left out.

        Comments, marks and notes are each marker's own: see `student_tables`.
        """
        tables = self.student_tables(student)
        if not tables.keys() - {""}:
            return tables.get("") or StudentDecision()
        own = tables.get("") or StudentDecision()
        keys: dict[str, Any] = {"add": own.add, "reason": own.reason}
        for key in SINGLE_KEYS:
            if winner := disputes.agreed(self.entries(student, key), _overruled(tables)):
                keys[key] = getattr(tables[winner.marker], key)
                if key == "score":
                    keys.update(add=Decimal(0), reason=tables[winner.marker].reason)
        release = [code for table in tables.values() for code in table.released]
        absent = any(table.absent for table in tables.values())
        return StudentDecision(**keys, release=release, absent=absent)

    def content_of(self, note: NoteEntry) -> tuple[NoteEntry | ReusableNote | None, str]:
        """What has a note's text and deduction, or None if it is gone. Also a hold, or ""."""
        if not note.use:
            return note, ""
        if not self._tables("note", note.use):
            return None, f"no marker's file has the reusable note {note.use!r}"
        reusable, dispute = self._reusable_note(note.use)
        return None if reusable.removed else reusable, dispute

    def symptoms_of(self, result: SubmissionResult) -> list[str]:
        """The ids of the `[symptom."ID"]` tables that apply to a result."""
        if not self.symptom:
            return []
        ids = [symptom.id for symptom in result.symptoms]
        ids += [answer_id(case) for case in result.cases]
        ids += [name for name, _, _ in self.lists_with(result.id)]
        return [each for each in dict.fromkeys(ids) if self._symptom_tables(each, result.id)]

    def lists_with(self, student: str) -> list[tuple[str, str, SymptomDecision]]:
        """The id, the marker and the table of each list of students that names this one."""
        return self._lists.get(student, [])

    def misspelt_ids(self, known: Sequence[Submission | SubmissionResult]) -> dict[str, list[str]]:
        """For each student, the unknown ids in the files that are probably typos of theirs.

        Raises UsageError for an unknown id that resembles no student's.
        """
        suspects = defaultdict(list)
        unknown = sorted({*self._ids("student"), *self._lists} - {each.id for each in known})
        names = tuple((each.id, each.name, each.origin.id) for each in known) if unknown else ()
        for written in unknown:
            if not self._typed_by(written) or self.for_student(written).absent:
                continue
            if not (meant := _most_similar(written, names)):
                raise UsageError(self._no_such_id(written))
            for student in meant:
                suspects[student].append(written)
        return suspects

    def apply(self, result: SubmissionResult, misspelt: Sequence[str] = ()) -> SubmissionResult:
        """Give a result its fixed score, or its added points, and its comments."""
        own, tables = self.for_student(result.id), self.student_tables(result.id)
        override = None if own.score is None else Override(own.score, text.printable(own.reason))
        adjustments = []
        for name in self.symptoms_of(result):
            # Markers who give a group the same points are answering the same thing, so once.
            winner = self.symptom_winner(name, result.id)
            for marker, shared in self._symptom_tables(name, result.id).items():
                added = shared.add if winner and winner.marker == marker else Decimal(0)
                adjustments.append(
                    Adjustment(clean_comment(shared.comment), added, name, marker, str(shared.when))
                )
        for marker, table in tables.items():
            if table.score is None:
                adjustments.append(
                    Adjustment(clean_comment(table.reason), table.add, "", marker, str(table.when))
                )
        if override:  # A fixed score is final.
            adjustments = [replace(item, add=Decimal(0)) for item in adjustments]
        kept = _without_repeats([item for item in adjustments if item.comment or item.add])

        # For overrides.toml alone, the hash must stay as earlier releases made it.
        shared_parts = [(item.symptom, item.comment, text.number(item.add)) for item in kept]
        written = {marker: _json(table.as_written()) for marker, table in tables.items()}
        notes = [note for table in tables.values() for note in table.notes if note.use]
        reused = [_json(self.content_of(note)) for note in notes]
        own_part = written.pop("", "{}")
        others = *written.items(), *reused, *self.disputes_about(result)
        hashed = text.digest(shared_parts, own_part, *misspelt, *others)
        return replace(result, override=override, adjustments=kept, overrides_hash=hashed)

    def disputes_about(self, result: SubmissionResult) -> list[str]:
        """The holds for disagreements, apart from those on marks and notes."""
        if len(self.files) < 2:
            return []
        found = [
            entries
            for key in SINGLE_KEYS
            if not disputes.agreed(
                entries := self.entries(result.id, key), self.overruled(result.id)
            )
        ]
        found += [
            self.symptom_entries(name, result.id)
            for name in self.symptoms_of(result)
            if not self.symptom_winner(name, result.id)
        ]
        return [disputes.describe(entries) for entries in found if entries]

    def settle(
        self, result: SubmissionResult, work: str, misspelt: Sequence[str], firm: Sequence[str]
    ) -> SubmissionResult:
        """Remove released holds, and give the rest a code that is tied to this version of the work.

        The `firm` holds can't be released.
        """
        holds = list(result.holds)
        holds += [f"this may be who was meant: {self._no_such_id(each)}" for each in misspelt]
        codes = {hold: release_code(result.id, work, hold) for hold in holds}
        if result.changed_since_marked:
            codes[CHANGED] = release_code(result.id, result.version, CHANGED)
        released = self.for_student(result.id).released
        waiting = dict.fromkeys(firm, "") | {
            f'{hold}. To let the grade stand, write release = "{code}" for this student': code
            for hold, code in codes.items()
            if code not in released
        }
        return replace(
            result,
            holds=tuple(waiting),
            release_codes=tuple(waiting.values()),
            changed_since_marked=CHANGED in codes and codes[CHANGED] not in released,
        )

    def are_applied_to(self, result: SubmissionResult, misspelt: Sequence[str] = ()) -> bool:
        """Whether a result that was read back from results.json reflects these decisions."""
        again = self.apply(result, misspelt)
        if result.overrides_hash:
            return again.overrides_hash == result.overrides_hash
        # The first release stored no hash, and knew only fixed scores and chosen files.
        own = self.for_student(result.id)
        same_file = own.files in ([], [result.file])
        has_more = own.add or own.due or own.notes or self.student_tables(result.id).keys() - {""}
        return again.override == result.override and same_file and not has_more

    @cached_property
    def _lists(self) -> dict[str, list[tuple[str, str, SymptomDecision]]]:
        lists = defaultdict(list)
        for name, tables in self.symptom.items():
            for marker, table in tables.items():
                for student in table.students:
                    lists[student].append((name, marker, table))
        return lists

    def _ids(self, kind: str) -> dict[str, None]:
        return dict.fromkeys(chain(*(getattr(file, kind) for file in self.files.values())))

    def _tables(self, kind: str, name: str) -> dict[str, Any]:
        tables = ((marker, getattr(file, kind).get(name)) for marker, file in self.files.items())
        return {marker: table for marker, table in tables if table is not None}

    def _symptom_tables(self, name: str, student: str) -> dict[str, SymptomDecision]:
        listed_by = {marker for each, marker, _ in self.lists_with(student) if each == name}
        return {
            marker: table
            for marker, table in self.symptom.get(name, {}).items()
            if not student or not table.students or marker in listed_by
        }

    def _reusable_note(self, name: str) -> tuple[ReusableNote, str]:
        tables, entries = self._tables("note", name), self.note_entries(name)
        winner = disputes.agreed(entries, _overruled(tables))
        return tables[(winner or entries[0]).marker], "" if winner else disputes.describe(entries)

    def _typed_by(self, student: str) -> list[str]:
        """The markers who typed this id themselves. The marking page makes no typos."""
        own = self.student_tables(student).items()
        typed = [marker for marker, each in own if each.as_written() and not each.is_from_the_page]
        return typed + [marker for _, marker, each in self.lists_with(student) if not each.when]

    def _no_such_id(self, written: str) -> str:
        return (
            f"{file_name(self._typed_by(written)[0])} names {written!r}, who has no submission. "
            "Correct the id, or add `absent = true` if it is right"
        )


def read(folder: Path) -> Overrides:
    paths = decision_files.paths(folder)
    files = {marker: decision_files.read(path) for marker, path in paths.items()}
    times = {marker: datetime.fromtimestamp(path.stat().st_mtime) for marker, path in paths.items()}
    saved_at = {marker: at.astimezone().isoformat("T", "seconds") for marker, at in times.items()}
    return Overrides(files, saved_at)


def release_code(student: str, work: str, hold: str) -> str:
    return text.digest(student, work, hold)[:6]


def write_template_if_missing(folder: Path) -> None:
    """Write an overrides.toml of examples, unless there is one already."""
    if not os.path.lexists(folder / FILE):
        (folder / FILE).write_text(_TEMPLATE, "utf-8")


def _overruled(tables: Mapping[str, Contested]) -> set[str]:
    return {code for table in tables.values() for code in table.overrules}


def _without_repeats(adjustments: Sequence[Adjustment]) -> tuple[Adjustment, ...]:
    """An entry that was copied into a second file, with its comment, counts once."""
    kept: dict[object, Adjustment] = {}
    for item in adjustments:
        key = item.symptom, item.comment or (item.by,), None if item.symptom else item.add
        if key not in kept or abs(item.add) > abs(kept[key].add):
            kept[key] = item
    return tuple(kept.values())


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def instant(when: object) -> float:
    return datetime.fromisoformat(str(when)).timestamp()


@lru_cache(maxsize=256)  # The marking server asks again after every change.
def _most_similar(written: str, students: tuple[tuple[str, str, str], ...]) -> list[str]:
    """The ids of those whose id, name or number is closest, if it is close enough."""
    similarity = {
        own[0]: max(SequenceMatcher(None, written.casefold(), n.casefold()).ratio() for n in own)
        for own in students
    }
    best = max([_MIN_SIMILARITY, *similarity.values()])
    return [student for student in similarity if similarity[student] == best]


def clean_comment(comment: str) -> str:
    return text.printable(comment).strip()
