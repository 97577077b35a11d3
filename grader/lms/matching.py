"""Finds the submission that belongs to each row of a sheet. An ambiguous row gets none."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from grader.lms.interface import MEMBER_SEPARATOR
from grader.lms.sheets import Row, normalized
from grader.model.results import Person, SubmissionResult
from grader.model.submission import Submission

# Rows are matched before grading for `--times`, and after it for an export.
AnySubmission = TypeVar("AnySubmission", bound=Submission | SubmissionResult)
_Value = TypeVar("_Value")
ID_FIELDS = "number", "login", "email"  # of a `Person`


def comparable(name: str) -> str:
    """Normalize a name: ignore case, commas, and characters that are illegal in file names."""
    return normalized(re.sub(r"""[&<>"'\u2018\u2019:\\/|`*?]""", "", name).replace(",", " "))


def plain_number(word: str) -> str:
    """1201 for 001201 or 1201.0, which a spreadsheet turns into each other. Other words stay."""
    found = re.fullmatch(r"0*(\d+)(?:[.,]0+)?", word)
    return found[1] if found else word


def id_key(word: str) -> str:
    """Normalize a number, a login or an e-mail address."""
    return normalized(plain_number(word))


def name_key(name: str) -> str:
    """Normalize a full name, so that "Quill, Ada" equals "Ada Quill"."""
    last_name, _, first_name = name.partition(",")
    return comparable(f"{first_name} {last_name}")


def letters_and_digits(words: str) -> str:
    return re.sub(r"[\W_]", "", normalized(words))


def unique(pairs: Iterable[tuple[str, _Value]]) -> dict[str, _Value]:
    """The values by key, without the empty key and duplicate keys."""
    values = defaultdict(list)
    for key, value in pairs:
        values[key].append(value)
    return {key: found[0] for key, found in values.items() if key and len(found) == 1}


def by_number(
    numbers: Mapping[Row, str], submissions: Iterable[AnySubmission]
) -> dict[Row, AnySubmission]:
    """Match by the LMS's own number, which `numbers` gives for each row."""
    known = unique((submission.origin.id, submission) for submission in submissions)
    return {row: known[number] for row, number in numbers.items() if number in known}


def by_identity(
    words: Mapping[Row, Sequence[str]], submissions: Sequence[AnySubmission]
) -> dict[Row, AnySubmission]:
    """Match by a login, a student number, an e-mail address or a full name.

    `words` gives those of each row. A submission has the roster's, or else its own.
    """
    unlisted = [each for each in submissions if each.origin.members is None]
    return _by_own_words(words, unlisted) | _by_roster(words, submissions)


def _by_roster(
    words: Mapping[Row, Sequence[str]], submissions: Sequence[AnySubmission]
) -> dict[Row, AnySubmission]:
    """Give each member's row their submission, if all that the roster says of them agrees."""
    members = [(person, each) for each in submissions for person in each.origin.members or ()]
    if not members:
        return {}
    by_id, by_mailbox, by_name = defaultdict(set), defaultdict(set), defaultdict(set)
    for row, cells in words.items():
        for cell in filter(None, cells):
            by_id[id_key(cell)].add(row)
            by_mailbox[id_key(cell.partition("@")[0])].add(row)
            by_name[name_key(cell)].add(row)

    def with_id(word: str) -> set[Row]:
        """The login "ada" fits "ada@x.edu", but "ada@y.edu" does not."""
        key = id_key(word)
        return by_id[key] or (
            by_id[id_key(key.partition("@")[0])] if "@" in key else by_mailbox[key]
        )

    def ids(person: Person) -> dict[str, str]:
        return {field: word for field in ID_FIELDS if (word := getattr(person, field))}

    in_sheet = {field for who, _ in members for field, word in ids(who).items() if with_id(word)}
    claims = defaultdict(list)
    for person, submission in members:
        named = by_name[name_key(person.name)] if person.match_by_name else set()
        fits = [with_id(word) for field, word in ids(person).items() if field in in_sheet]
        if fits and not any(fits):
            continue  # The sheet has such ids, and not theirs. A row with their name is another's.
        fits = [rows for rows in (*fits, named) if rows]
        if fits and len(agreed := set.intersection(*fits)) == 1:
            claims[agreed.pop()].append(submission)
    matched = {}
    for row, found in claims.items():
        # Two submissions of one person are both held, until the TA releases the one that counts.
        released = [
            each for each in found if not (isinstance(each, SubmissionResult) and each.holds)
        ]
        if len(released) <= 1:
            matched[row] = (released or found)[0]
    return matched


def _by_own_words(
    words: Mapping[Row, Sequence[str]], submissions: Sequence[AnySubmission]
) -> dict[Row, AnySubmission]:
    """A word counts if only one row and one student have it."""
    rows = unique((form, row) for row, cells in words.items() for form in set(_match_keys(cells)))
    students = []
    for submission in submissions:
        for login, number, name in submitters(submission):
            students.append((_match_keys([login, number, name]), submission))
    sharing = Counter(form for forms, _ in students for form in set(forms))
    matches = []
    for forms, submission in students:
        fits = [rows.get(form) if sharing[form] == 1 else None for form in forms]
        by_login, by_student_number = fits[:2]
        if by_login and by_student_number and by_login is not by_student_number:
            continue  # One of the two is mistyped.
        matches += [(rank, row, submission) for rank, row in enumerate(fits) if row][:1]
    # If two students fit one row, it goes to the one who matches by the more reliable key.
    matched: dict[Row, AnySubmission] = {}
    for _rank, row, submission in sorted(matches, key=lambda match: match[0]):
        matched.setdefault(row, submission)
    return matched


def submitters(submission: Submission | SubmissionResult) -> list[tuple[str, str, str]]:
    """The id, the student number and the name of each student who handed it in."""
    ids = submission.id.split(MEMBER_SEPARATOR)
    names = submission.name.split(MEMBER_SEPARATOR)
    if len(names) != len(ids):
        ids, names = [submission.id], [submission.name]
    numbers = submission.origin.numbers
    return list(
        zip(ids, numbers if len(numbers) == len(ids) else [""] * len(ids), names, strict=True)
    )


def _match_keys(words: Sequence[str]) -> list[str]:
    """The words, then "Quill, Ada" as "Ada Quill", then addresses without their domain."""
    forms = list(words)
    for word in words:
        last_name, _, first_name = word.partition(",")
        forms.append(f"{first_name} {last_name}")
    forms += [word.partition("@")[0] for word in words]
    return [comparable(plain_number(form)) for form in forms]
