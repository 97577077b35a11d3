"""Parses the file of `--roster`: GitHub Classroom's roster, or any sheet that lists a class."""

import re
from pathlib import Path

from msgspec import Struct

from grader.common import text
from grader.common.errors import UsageError
from grader.lms import matching
from grader.lms.sheets import MAX_ROWS_ABOVE_HEADINGS, Row, Sheet
from grader.model.results import Person

MAX_ROWS = 50_000
# The headings of each field, best first. Case, spaces and punctuation don't matter.
_HEADINGS = {
    "github": "github username, github login, github user, github account, github handle, github",
    "login": "login, username, user, sis login id, login id, netid, brukernavn, nome utente",
    "number": "student number, student no, student id, id number, sis user id, org defined id, "
    "sid, number, matricola, studentnummer, user id, id",
    "email": "email, email address, student email, mail, indirizzo email, epost",
    "identifier": "identifier, roster identifier",
    "name": "full name, student name, real name, name, student, nome completo, nome, navn",
    "first": "first name, given name, forename, first, fornavn",
    "last": "last name, surname, family name, last, cognome, etternavn",
    "team": "team, team name, group name, group, gruppo, gruppe",
}
_IDENTIFYING = {"github", "login", "number", "email", "identifier"}


class RosterRow(Struct, frozen=True):
    person: Person
    github: str = ""  # Only for finding repositories: in an LMS it may be someone else's login.
    team: str = ""

    @property
    def label(self) -> str:
        """Such as "Ada Quill (1201, ada99)"."""
        person = self.person
        words = person.name, person.number, person.login, person.email, self.github
        first, *rest = dict.fromkeys(filter(None, words))
        return text.one_line(f"{first} ({', '.join(rest)})" if rest else first)


def read(path: Path) -> list[RosterRow]:
    """The rows in the file's order, without exact repeats."""
    sheet = Sheet.read(path)
    header = max(sheet.rows[:MAX_ROWS_ABOVE_HEADINGS], key=lambda row: len(_headings(row)))
    columns = {field: sheet.column(header, [cell]) for field, cell in _headings(header).items()}
    if not _IDENTIFYING & columns.keys():
        raise UsageError(
            f"{path} has no column 'login', 'github_username', 'number' or 'email'. A roster "
            f"needs one of them. Its headings: {text.listing(header.cells, 15)}"
        )
    below = sheet.rows_below(header)
    if len(below) > MAX_ROWS:
        raise UsageError(f"{path} is too long for a roster: the limit is {MAX_ROWS:,} rows")
    rows = []
    for row in below:
        if any(row.cells[len(header.cells) :]):
            raise UsageError(
                f"{path} has a row with more cells than headings: {text.listing(row.cells)}. "
                f"Put quotes around any cell that holds {sheet.separator!r}"
            )
        cells = {field: _clean(row[column]) for field, column in columns.items()}
        parsed = _parse_row(dict.fromkeys(_HEADINGS, "") | cells)
        name = matching.letters_and_digits(parsed.person.name)
        if name not in ("", "pointspossible"):  # Canvas's gradebook has a row "Points Possible".
            rows.append(parsed)
    if not rows:
        raise UsageError(f"{path} lists nobody under its headings")
    return list(dict.fromkeys(rows))


def _headings(row: Row) -> dict[str, str]:
    """The cell of this row that is each field's heading, for the fields that have one."""
    present = {matching.letters_and_digits(cell): cell for cell in row.cells}
    found: dict[str, str] = {}
    for field, headings in _HEADINGS.items():
        for heading in map(matching.letters_and_digits, headings.split(",")):
            if heading in present:
                found.setdefault(field, present[heading])
    return found


def _clean(cell: str) -> str:
    return text.printable(" ".join(cell.replace("\0", "").split()))


def _parse_row(cells: dict[str, str]) -> RosterRow:
    name = cells["name"] or cells["first"]
    if cells["last"] and (cells["first"] or not name.endswith(cells["last"])):
        name = f"{cells['first'] or name} {cells['last']}".strip()  # "Name" may be the first name.

    # Classroom's `identifier` is whatever the teacher chose. Its `name` is from a GitHub profile.
    identifier = cells["identifier"]
    is_name = " " in identifier and not re.search(r"[\d@]", identifier)
    # A student can set their profile's name to a classmate's, so it must never find a row.
    is_profile_name = bool(identifier and cells["github"] and not cells["last"]) and not is_name
    if is_name:
        name = name if matching.name_key(name) == matching.name_key(identifier) else identifier
    elif "@" in identifier:
        cells["email"] = cells["email"] or identifier
    else:
        field = "number" if matching.plain_number(identifier).isdigit() else "login"
        cells[field] = cells[field] or identifier

    github = cells["github"].rstrip("/").rpartition("/")[2].removeprefix("@")
    # Brightspace puts "#" before its ids.
    number, login = (cells[field].removeprefix("#") for field in ("number", "login"))
    name = name or login or cells["email"] or github or number
    # A name of one word, such as a GitHub username, may be another student's login.
    is_full_name = (" " in name or not name.isascii()) and not is_profile_name
    match_by_name = is_full_name or not (number or login or cells["email"])
    person = Person(name, number, login, cells["email"], match_by_name)
    return RosterRow(person, github, cells["team"])
