"""The libraries that a kit or an autograder installs for its assignment."""

from collections.abc import Iterable, Iterator
from importlib import metadata

from grader.authoring.record import reference_work
from grader.kinds import kinds_for
from grader.loading import load as loading
from grader.model.assignment import Assignment, Exercise
from grader.suites.sources import imported_libraries, top_modules


def requirements(assignment: Assignment) -> list[str]:
    """The key `libraries`, or else the installed distributions that the assignment imports."""
    for_all = loading.assignment_settings(assignment.folder).libraries
    declared, imported = set(for_all or ()), set[str]()
    for exercise in assignment.exercises:
        own = loading.settings(exercise.folder).libraries
        declared.update(own or ())
        if own is None and for_all is None:
            imported.update(_imported(exercise))
    distributions = metadata.packages_distributions()
    found = {each for name in imported - {"grader"} for each in distributions.get(name, ())}
    return sorted(declared | found)


def _imported(exercise: Exercise) -> Iterator[str]:
    """The top-level names that the teacher's code imports, or that the rules allow by name."""
    yield from exercise.rules.imports or ()
    kinds = kinds_for(exercise)
    for case in exercise.cases:
        yield from kinds[case.kind].libraries(case)
    modules = [*exercise.scripts.values(), *exercise.provides.values()]
    yield from _top_level_imports(filter(None, modules)) - {"hypothesis"}  # It is for `hunt`.
    if exercise.reference and exercise.reference.is_file():
        work = reference_work(exercise)
        own = top_modules(work.modules)
        yield from _top_level_imports([work.source, *work.modules.values()]) - own


def _top_level_imports(sources: Iterable[str]) -> set[str]:
    return {name.partition(".")[0] for source in sources for name in imported_libraries(source)}
