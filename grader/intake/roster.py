"""Finds whose each submission is, for `grader grade --roster FILE`. An unclear one is nobody's."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from unicodedata import combining, normalize

from msgspec.structs import replace

from grader.common import text
from grader.common.errors import UsageError
from grader.lms import matching, roster_sheet
from grader.lms.interface import MEMBER_SEPARATOR
from grader.lms.matching import id_key, letters_and_digits, name_key
from grader.lms.roster_sheet import RosterRow
from grader.model.results import Person, RosterFindings
from grader.model.submission import Submission

Owner = tuple[RosterRow, ...]  # one person, or the members of a team
_MIN_DIGITS = 3  # of a student number at the end of a folder's name

# Markers see these with names hidden too, so they name nobody. `RosterFindings` has the names.
_UNMATCHED = "the roster does not say whose work this is"
_AMBIGUOUS = "the roster has more than one person or team whose work this could be"
DUPLICATE = "the roster gives another submission to the same person. Remove one, or fix the roster"


def apply(
    submissions: Sequence[Submission], path: Path, assignment_name: str
) -> tuple[list[Submission], RosterFindings]:
    """Give each submission its people and their names, and report what did not match."""
    rows = roster_sheet.read(path)
    index = _Index(rows)
    folders = [each.id for each in submissions if not each.origin.platform]
    prefixes = index.class_prefixes(folders, assignment_name)
    people, problems = _without_shared_keys(rows)
    handed_in = defaultdict(list)  # the ids of each row's submissions
    maybe_handed_in: set[RosterRow] = set()
    named = []
    for submission in submissions:
        # A group in an LMS's download has several submitters. Each should have one owner.
        submitters = index.owners(submission, prefixes)
        fitting = [row for owners in submitters for owner in owners for row in owner]
        fitting = list(dict.fromkeys(fitting))
        if all(len(owners) == 1 for owners in submitters):
            for row in fitting:
                handed_in[row].append(submission.id)
            named.append(_with_members(submission, [people[row] for row in fitting]))
            continue
        maybe_handed_in.update(fitting)
        if all(submitters):
            could_be = " or ".join(sorted(row.label for row in fitting))
            problems.append(f"{submission.id} is ambiguous: it could belong to {could_be}")
        else:
            problems.append(f"{submission.id} matches no row of the roster")
        named.append(_without_owner(submission, _AMBIGUOUS if all(submitters) else _UNMATCHED))
    if submissions and not handed_in and not maybe_handed_in:
        raise UsageError(
            f"no row of {path} matches a submission, such as {submissions[0].id!r}. Is it this "
            "class's roster? For teams, it needs a column 'team'"
        )

    duplicates = set()
    for row, ids in handed_in.items():
        if len(ids) > 1:
            duplicates.update(ids)
            problems.append(f"{row.label} has more than one submission: {text.listing(ids)}")
    absent = [row.label for row in rows if row not in handed_in and row not in maybe_handed_in]
    return named, RosterFindings(absent, list(map(text.one_line, problems)), sorted(duplicates))


def _with_members(submission: Submission, members: list[Person]) -> Submission:
    name = MEMBER_SEPARATOR.join(member.name for member in members)
    return replace(submission, name=name, origin=replace(submission.origin, members=tuple(members)))


def _without_owner(submission: Submission, doubt: str) -> Submission:
    """An LMS's download still says whose it is. A folder's name is no longer trusted to."""
    origin = submission.origin
    if not origin.platform:
        origin, doubt = replace(origin, members=()), f"{doubt}, so no gradebook gets its grade"
    return replace(submission, origin=origin, doubts=(*submission.doubts, doubt))


def _without_shared_keys(rows: list[RosterRow]) -> tuple[dict[RosterRow, Person], list[str]]:
    """Each row's person, without any id that another row has too, and a line about each such id."""
    people = {row: row.person for row in rows}
    problems = []
    for field in *matching.ID_FIELDS, "name":
        key = name_key if field == "name" else id_key
        sharing = defaultdict(list)
        for row in rows:
            if value := getattr(row.person, field):
                sharing[key(value)].append(row)
        for group in (group for group in sharing.values() if len(group) > 1):
            change = {"match_by_name": False} if field == "name" else {field: ""}
            people |= {row: replace(people[row], **change) for row in group}
            if field != "name":
                labels = text.listing([row.label for row in group])
                problems.append(f"{labels} have the same {field}, so exports don't match by it")
    return people, problems


class _Index:
    """The roster's people and teams, by everything that a submission may be named after."""

    def __init__(self, rows: list[RosterRow]) -> None:
        self._by_id: dict[str, set[Owner]] = defaultdict(set)
        self._by_name: dict[str, set[Owner]] = defaultdict(set)
        self._by_canvas_name: dict[str, set[Owner]] = defaultdict(set)
        self._by_github: dict[str, set[Owner]] = defaultdict(set)
        self._by_team: dict[str, set[Owner]] = defaultdict(set)
        teams = defaultdict(list)
        for row in rows:
            person = row.person
            for word in person.number, person.login, person.email, person.email.partition("@")[0]:
                if word:
                    self._by_id[id_key(word)].add((row,))
            self._by_name[name_key(person.name)].add((row,))
            # Canvas writes "Ada Quill" as "quillada". Any word may start the last name.
            words = name_key(person.name).split()[:10]
            for start in range(len(words)):
                joined = letters_and_digits(_slug(" ".join(words[start:] + words[:start])))
                self._by_canvas_name[joined].add((row,))
            if row.github:
                self._by_github[id_key(row.github)].add((row,))
            if row.team:
                teams[row.team.casefold()].append(row)
        for team, members in teams.items():
            self._by_team[_slug(team) or team].add(tuple(members))
            self._by_canvas_name[letters_and_digits(_slug(team))].add(tuple(members))

    def owners(self, submission: Submission, prefixes: Collection[str]) -> list[set[Owner]]:
        """For each submitter, the people and teams that fit."""
        if submission.origin.platform == "canvas":
            return [_get(self._by_canvas_name, letters_and_digits(_slug(submission.name)))]
        if submission.origin.platform:
            return [
                (_get(self._by_id, id_key(login)) | _get(self._by_id, id_key(number)))
                or self._named(name)
                for login, number, name in matching.submitters(submission)
            ]
        found = self._named(submission.id) | _get(self._by_github, id_key(submission.id))
        for prefix, owners in self._splits(submission.id):
            if prefix in prefixes:
                found |= owners
        return [found]

    def class_prefixes(self, folders: list[str], assignment_name: str) -> set[str]:
        """What comes before the logins in the folders' names, such as "hw1-".

        A login may hold hyphens, so one name can't tell. In "hw1-mary-ann", the prefix "hw1-mary-"
        would find ann, but "hw1-" finds more of the class, and wins even if nobody is mary-ann.
        """
        matches = Counter(prefix for folder in folders for prefix, _ in self._splits(folder))
        starts = Counter(prefix for folder in folders for prefix, _ in _split_points(folder))
        support = {
            prefix: (count, starts[prefix])
            for prefix, count in matches.items()
            if count > 1
            or 2 * starts[prefix] > len(folders)
            or _slug(prefix) == _slug(assignment_name)
        }
        return {
            prefix
            for prefix in support
            if not any(
                support[rival] > support[prefix]
                for rival in support
                if rival.startswith(prefix) or prefix.startswith(rival)
            )
        }

    def _splits(self, folder: str) -> Iterator[tuple[str, set[Owner]]]:
        """Each prefix of the name after which comes a person or a team of the roster."""
        for prefix, rest in _split_points(folder):
            # The 7 of "team-7" is no student number, and a stranger's GitHub username may be a
            # student's login at the school.
            may_be_an_id = len(rest) >= _MIN_DIGITS if rest.isdigit() else not self._by_github
            owners = self._named(rest) if may_be_an_id else _get(self._by_team, _slug(rest))
            if owners := owners | _get(self._by_github, id_key(rest)):
                yield prefix, owners

    def _named(self, word: str) -> set[Owner]:
        people = _get(self._by_id, id_key(word)) or _get(self._by_name, name_key(word))
        return people | _get(self._by_team, _slug(word) or word)


def _get(index: dict[str, set[Owner]], key: str) -> set[Owner]:
    return set(index.get(key, ()) if key else ())


def _split_points(folder: str) -> list[tuple[str, str]]:
    """("hw1-", "mary-ann") and ("hw1-mary-", "ann"), for "hw1-mary-ann"."""
    ends = [separator.end() for separator in re.finditer(r"[-_ ]+", folder)]
    return [(folder[:end].casefold(), folder[end:]) for end in ends]


def _slug(name: str) -> str:
    """The name as it is in a team's repository: "equipe-2" for "Équipe #2"."""
    unaccented = "".join(letter for letter in normalize("NFKD", name) if not combining(letter))
    return "-".join(re.findall(r"[^\W_]+", unaccented.casefold()))
