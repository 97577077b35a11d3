"""Compares a class's submissions, one exercise at a time, into ranked pairs and groups."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from itertools import islice

from msgspec import Struct

from grader import kinds
from grader.common import text
from grader.common.errors import AssignmentError
from grader.intake import notebooks
from grader.model.assignment import Assignment, Exercise
from grader.model.listing import Listing
from grader.model.submission import Submission, Work
from grader.similar import scoring
from grader.similar.functions import Function, mark_uncalled, read_functions
from grader.similar.statements import Statement, read_statements

MIN_SCORE = 0.1  # Pairs below this are not listed.
GROUP_SCORE = 0.3  # Pairs from this score up join their students into a group.
MAX_STATEMENTS = 5000  # of one student's work on one exercise


class Program(Struct, frozen=True):
    """One student's work on one exercise, ready to compare and to show."""

    student: str  # the submission's id
    name: str
    earlier: bool  # it is from an earlier year
    work: Work
    functions: list[Function]
    profile: scoring.Profile

    @property
    def structure(self) -> frozenset[tuple[str, ...]]:
        """The shapes of each function's statements, without the code that has no effect."""
        return frozenset(
            tuple(statement.shape for statement in function.statements if not statement.unused)
            for function in self.functions
            if not function.unused
        ) - {()}


class Pair(Struct, frozen=True):
    """Two programs that are alike. The first is never from an earlier year."""

    first: Program
    second: Program
    score: float

    @property
    def ids(self) -> tuple[str, str]:
        return self.first.student, self.second.student


class Group(Struct, frozen=True):
    """A connected component of the pairs that score at least GROUP_SCORE."""

    members: list[Program]
    pairs: list[Pair]  # their maximum spanning tree, most alike first

    @property
    def same_structure(self) -> list[list[Program]]:
        """The sets of members whose programs agree statement for statement, the largest first."""
        by_structure = defaultdict(list)
        for member in self.members:
            by_structure[member.structure].append(member)
        sets = [members for members in by_structure.values() if len(members) > 1]
        return sorted(sets, key=len, reverse=True)


class Comparison(Struct, frozen=True):
    """What was found in one exercise. output.py writes it out."""

    exercise: str  # its name in a homework of several, and otherwise ""
    compared: list[str]  # the ids of the submissions that had code to compare
    pairs: list[Pair]  # most alike first
    groups: list[Group]
    notes: list[tuple[str, str]]  # a student's id, and why not all of their work was compared
    given_shapes: Set[str]  # of the statements in the starter and the provided modules


def compare_class(
    assignment: Assignment, submissions: Sequence[Submission], earlier: Sequence[Submission] = ()
) -> list[Comparison]:
    """Earlier years' submissions are compared with this class's, but not with one another."""
    return [
        _compare(exercise, number, submissions, earlier)
        for number, exercise in enumerate(assignment.exercises)
    ]


def _compare(
    exercise: Exercise,
    number: int,
    submissions: Sequence[Submission],
    earlier: Sequence[Submission],
) -> Comparison:
    everyone = [*submissions, *earlier]
    class_size = len(submissions)
    functions = [_read(submission.work[number]) for submission in everyone]
    entry_points = {*exercise.required_names, *_defined_by_most(functions[:class_size])}
    for own in functions:
        mark_uncalled(own, entry_points)
    given_shapes = _given_shapes(exercise)
    profiles = scoring.profiles(functions, class_size, given_shapes)

    programs = []
    notes = []
    for index, submission in enumerate(everyone):
        is_earlier = index >= class_size
        work = submission.work[number]
        own = functions[index]
        programs.append(
            Program(submission.id, submission.name, is_earlier, work, own, profiles[index])
        )
        if not own:
            notes.append((submission.id, work.problem or "there is no code."))
        elif sum(len(function.statements) for function in own) == MAX_STATEMENTS:
            note = f"only the first {MAX_STATEMENTS:,} statements were compared."
            notes.append((submission.id, note))

    pairs = []
    for first, second in set(scoring.candidates(profiles, class_size)):
        score = round(scoring.score(profiles[first], profiles[second]), 4)
        if score >= MIN_SCORE:
            pairs.append(Pair(programs[first], programs[second], score))
    pairs.sort(key=lambda pair: (-pair.score, pair.ids))
    compared = [program.student for program in programs if program.functions]
    return Comparison(exercise.prefix, compared, pairs, _groups(pairs), notes, given_shapes)


def _read(work: Work) -> list[Function]:
    functions: list[Function] = []
    statements_left = MAX_STATEMENTS
    for file in "", *work.modules:
        statements = list(islice(_statements(work, file), statements_left))
        statements_left -= len(statements)
        functions += read_functions(file, statements)
    return functions


def _statements(work: Work, file: str) -> Iterator[Statement]:
    """A notebook is read cell by cell, so that a quote left open in one hides none of the rest."""
    if file or not work.cells:
        yield from read_statements(work.modules[file] if file else work.source)
        return
    for cell in Listing(work.source, cells=work.cells).code_cells:
        yield from read_statements(cell.source, cell.first_line)


def _defined_by_most(programs: Sequence[Sequence[Function]]) -> set[str]:
    """The function names that most of the class defines, which the assignment must require."""
    with_code = [functions for functions in programs if functions]
    counts = Counter(name for own in with_code for name in {function.name for function in own})
    return {name for name, count in counts.items() if count > len(with_code) / 2}


def _given_shapes(exercise: Exercise) -> set[str]:
    starter = ""
    with suppress(AssignmentError):  # A notebook that is unfit to hand out can still be compared.
        starter = text.decode(kinds.starter(exercise) or b"")
    with suppress(notebooks.NotANotebookError):
        starter, _cells = notebooks.code_of(starter)
    sources = [starter, *exercise.provides.values()]
    return {statement.shape for source in sources for statement in read_statements(source or "")}


def _groups(pairs: Sequence[Pair]) -> list[Group]:
    """Kruskal's algorithm on the sorted pairs. The group with the highest score comes first."""
    group_of: dict[str, Group] = {}
    for pair in pairs:
        if pair.score < GROUP_SCORE:
            break
        one = group_of.setdefault(pair.first.student, Group([pair.first], []))
        other = group_of.setdefault(pair.second.student, Group([pair.second], []))
        if one is not other:
            one.members.extend(other.members)
            one.pairs.extend([*other.pairs, pair])
            for member in other.members:
                group_of[member.student] = one

    groups = [group for student, group in group_of.items() if group.members[0].student == student]
    for group in groups:
        group.members.sort(key=lambda member: (member.earlier, member.student))
        group.pairs.sort(key=lambda pair: -pair.score)
    return sorted(groups, key=lambda group: -group.pairs[0].score)
