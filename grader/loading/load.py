"""Finds an assignment's folder, and reads and checks everything in it."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from grader.assignment import mistakes, recording, schema, scripts
from grader.common import language, text
from grader.common.errors import AssignmentError
from grader.intake import entries, modules, sources, wanted
from grader.kinds import Kinds, adjusted, declared_keys, from_notebook, is_recorded
from grader.kinds.base import Scripted
from grader.kinds.cases import build_case
from grader.loading import hook_data
from grader.model.assignment import Assignment, Exercise, RubricItem, Rules
from grader.model.limits import Limits
from grader.rules import validate_functions

CONFIG = "assignment.toml"
BUILT_IN_IMAGES = "images"
_PACKAGE = Path(__file__).resolve().parents[1]
# The bundled assignments are inside the package in a wheel, and beside it in a checkout.
TESTCASES = (
    _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
) / "testcases"


def bundled() -> dict[str, Path]:
    """The assignments that come with the grader, by name."""
    return {path.parent.name: path.parent for path in sorted(TESTCASES.glob(f"*/{CONFIG}"))}


def locate(assignment: str | Path) -> Path:
    """Resolve a path or a bundled assignment's name to its folder."""
    path = Path(assignment)
    if path.name == CONFIG and path.is_file():
        path = path.parent
    if (path / CONFIG).is_file():
        return path.resolve()
    known = bundled()
    if str(assignment) in known:
        return known[str(assignment)]
    offer = f" The bundled ones are {text.listing(list(known))}." if known else ""
    raise AssignmentError(f"no assignment {str(assignment)!r}: there is no {path / CONFIG}.{offer}")


def load(name: str | Path) -> Assignment:
    """An assignment with its recordings, ready to grade with."""
    assignment = load_unrecorded(name)
    exercises = tuple(map(_with_recording, assignment.exercises))
    for exercise in exercises:
        hook_data.attach(exercise)
    return replace(assignment, exercises=exercises)


def load_unrecorded(name: str | Path) -> Assignment:
    """An assignment without its expected results. From here on, messages are in its language."""
    folder = locate(name)
    written = schema.read_toml(folder / CONFIG)
    whole = _assignment_settings(folder, written)
    language.use(whole.language)
    exercises = [load_exercise(folder, "", written)] if not whole.exercises else []
    for prefix in whole.exercises:
        if whole.exercises.count(prefix) > 1 or not (folder / prefix / CONFIG).is_file():
            problem = f"{prefix!r} must be named once, and be a folder with its own {CONFIG}"
            raise AssignmentError(f"{folder / CONFIG}: exercises: {problem}")
        exercise_folder = (folder / prefix).resolve()
        own = schema.read_toml(exercise_folder / CONFIG)
        exercises.append(load_exercise(exercise_folder, Path(prefix).name, own))
    for prefix, times in Counter(exercise.prefix for exercise in exercises).items():
        if times > 1:
            raise AssignmentError(f"{folder / CONFIG}: exercises: two are called {prefix!r}")
    title = whole.title or whole.name or folder.name
    assignment = Assignment(
        whole.name or folder.name, title, folder, tuple(exercises), whole.language, whole.late
    )
    if whole.exercises:
        own_items = (RubricItem(each.name, each.points, each.about) for each in whole.rubric)
        assignment = replace(assignment, homework_rubric=_worth_points(own_items))
    for item, times in Counter(item.name for item in assignment.rubric).items():
        if times > 1:
            raise AssignmentError(f"{folder / CONFIG}: rubric: two items are called {item!r}")
    return assignment


def assignment_settings(folder: Path) -> schema.AssignmentFile:
    """The keys that concern the whole assignment, whether it is one exercise or several."""
    return _assignment_settings(folder, schema.read_toml(folder / CONFIG))


def settings(folder: Path) -> schema.ExerciseFile:
    """The assignment.toml of one exercise, without the keys that kinds of exercise declare."""
    return _exercise_settings(folder, schema.read_toml(folder / CONFIG))


def reference_source(exercise: Exercise) -> str:
    """The reference's source. Commands that run it also need the known mistakes' file to exist."""
    written = settings(exercise.folder)
    if written.mistakes:
        _existing(exercise.folder, "mistakes", written.mistakes)
    if (
        not written.reference
        and (kind := from_notebook(exercise))
        and (solution := kind.solution())
    ):
        return solution
    if not written.reference:
        raise AssignmentError(
            f"{exercise.folder / CONFIG}: the key 'reference' is missing, and this command runs "
            f"your own solution. Save one as solution.py in that folder, and add the line "
            f'reference = "solution.py" at the top of {CONFIG}'
        )
    return text.decode(_existing(exercise.folder, "reference", written.reference).read_bytes())


def only_exercise(assignment: Assignment) -> Exercise:
    """The assignment's one exercise. A homework of several is refused."""
    exercise = assignment.exercises[0]
    if exercise.prefix:
        raise AssignmentError(
            f"{assignment.name} is a homework, and this command takes one exercise at a time. "
            f"Name its folder, as in {exercise.folder}"
        )
    return exercise


def needs_recording(exercise: Exercise) -> bool:
    """False if every case decides its own verdict, so that only hints need a recording."""
    return exercise.rules.recursive or any(map(is_recorded, exercise.cases))


def _assignment_settings(folder: Path, written: dict[str, Any]) -> schema.AssignmentFile:
    if "exercises" not in written:
        return _exercise_settings(folder, written)
    whole = schema.validate(schema.AssignmentFile, written, folder / CONFIG)
    if not whole.exercises:
        raise AssignmentError(f"{folder / CONFIG}: exercises: name at least one folder")
    _check_handout(folder, whole)
    return whole


def _exercise_settings(folder: Path, written: dict[str, Any]) -> schema.ExerciseFile:
    if "exercises" in written:
        raise AssignmentError(
            f"{folder} is a homework of several exercises, where a single exercise is needed. "
            "Name one of their folders"
        )
    kind_keys = declared_keys()
    shared = {key: value for key, value in written.items() if key not in kind_keys}
    return schema.validate(schema.ExerciseFile, shared, folder / CONFIG)


def _with_recording(exercise: Exercise) -> Exercise:
    try:
        exercise = recording.attach(exercise)
    except recording.StaleError as stale:
        if needs_recording(exercise):
            raise
        warnings = (f"no hints will be given, because {stale}",) if exercise.mistakes else ()
        return replace(exercise, mistakes=(), warnings=exercise.warnings + warnings)
    _check_accept(exercise)
    return exercise


def load_exercise(folder: Path, prefix: str, toml: dict[str, Any]) -> Exercise:
    """One exercise without its recording. `toml` is its parsed assignment.toml."""
    written = _exercise_settings(folder, toml)
    kind_keys = {key: value for key, value in toml.items() if key in declared_keys()}
    try:
        exercise = _with_scripts(_without_cases(folder, prefix, written, kind_keys))
        exercise = _with_reference_modules(exercise, set())  # Tests need them to be listed.
        kinds = Kinds(exercise)
        exercise = _with_cases(exercise, kinds, written)
        if exercise.reference_modules:
            exercise = _with_reference_modules(exercise, _given_files(exercise, kinds))
        exercise = adjusted(exercise)
        _check_function_rules(exercise)
        exercise = _with_rubric(exercise, written.rubric)
        _check_accept(exercise)
    except AssignmentError as error:
        raise AssignmentError(f"{folder / CONFIG}: {error}") from None
    return exercise


def _without_cases(
    folder: Path, prefix: str, written: schema.ExerciseFile, kind_keys: dict[str, Any]
) -> Exercise:
    if written.credit and written.credit.value + written.credit.files != 1:
        raise AssignmentError("in [credit], value and files must add up to 1")
    _check_handout(folder, written)
    starter = listed = None
    if written.starter:
        starter = _existing(folder, "starter", written.starter).read_bytes()
    if written.mistakes and (folder / written.mistakes).is_file():  # A kit has no such file.
        listed = mistakes.read(folder / written.mistakes)
    return Exercise(
        title=written.title or written.name or folder.name,
        folder=folder,
        file=written.file,
        limits=Limits(**written.limits),
        prefix=prefix,
        path=written.path,
        kind_keys=kind_keys,
        rules=_rules(written),
        provides={name: _provided(folder, name, path) for name, path in written.provides.items()},
        value_share=written.credit.value if written.credit else None,
        accept=tuple(written.accept),
        reference=folder / written.reference if written.reference else None,
        starter=starter,
        mistakes=listed,
    )


def _with_scripts(exercise: Exercise) -> Exercise:
    """Read in the teacher's own Python: the hooks, and whatever the kinds run."""
    found: dict[str, str] = {}
    for key, path in Kinds(exercise).script_files().items():
        found |= scripts.gather(_existing(exercise.folder, key, path))
    if (exercise.folder / "hooks.py").is_file():
        found |= scripts.gather(exercise.folder / "hooks.py")
    return replace(exercise, scripts=found)


def _with_cases(exercise: Exercise, kinds: Kinds, written: schema.ExerciseFile) -> Exercise:
    """Build and validate the cases, so that a broken hook or world fails before any grading."""
    with kinds.scripts.as_assignment_errors():
        kinds.scripts.hook("strategy")  # This imports hooks.py.
        tables = [*written.case, *kinds.collect_tables()]
        if not tables:
            raise AssignmentError("the key 'case' is missing: add a [[case]] table")
        cases = [build_case(table, kinds, written) for table in tables]
        for name, times in Counter(case.short_name for case in cases).items():
            if times > 1:
                raise AssignmentError(f"duplicate case {name!r}")
        for checker in {case.comparison.checker for case in cases} - {""}:
            if not callable(kinds.scripts.hook(checker)):
                raise AssignmentError(f"compare checker: hooks.py has no function {checker}")
        warnings = kinds.validate_cases(cases)
    return replace(
        exercise,
        cases=tuple(cases),
        required_names=tuple(dict.fromkeys(n for case in cases for n in case.required_names)),
        further_files=tuple(dict.fromkeys(n for case in cases for n in case.further_files)),
        warnings=tuple(warnings),
    )


def _with_rubric(exercise: Exercise, tables: list[schema.RubricItem]) -> Exercise:
    """Add the `[[rubric]]` tables. One that names a notebook's manual question sets its points."""
    questions = {item.name: item for item in exercise.rubric}
    items = []
    for table in tables:
        name = exercise.qualified(table.name)
        question = questions.pop(name).question if name in questions else None
        items.append(RubricItem(name, table.points, table.about, exercise.prefix, question))
    order = {item.name: position for position, item in enumerate(exercise.rubric)}
    items = sorted([*questions.values(), *items], key=lambda item: order.get(item.name, len(order)))
    warnings = exercise.warnings
    if no_points := [name for name, item in questions.items() if item.question and not item.points]:
        warnings += (
            f"nobody will be asked to mark {text.listing(no_points, 5)}, since these manual "
            "questions have no points of their own. Give each its `points` in a [[rubric]] table",
        )
    return replace(exercise, rubric=_worth_points(items), warnings=warnings)


def _worth_points(items: Iterable[RubricItem]) -> tuple[RubricItem, ...]:
    """An item of 0 points is dropped, so that no grade waits for it."""
    return tuple(item for item in items if item.points)


def _given_files(exercise: Exercise, kinds: Kinds) -> set[str]:
    """What every submission gets: the cases' inputs, and the modules that a world stands in for."""
    given = {name for case in exercise.cases for name in case.inputs}
    for kind in kinds.values():
        if isinstance(kind, Scripted) and kind.script_files():
            given.update(f"{module}.py" for module in kind.given_modules())
    return given


def _with_reference_modules(exercise: Exercise, given: set[str]) -> Exercise:
    """Find the files that the reference imports from beside it, except the `given` ones."""
    reference = exercise.reference
    if not reference or not reference.is_file():
        return exercise

    def lookup(name: str) -> entries.Entry | None:
        path = reference.parent / name
        if name in given or not path.is_file():
            return None
        return entries.from_file(path, tuple(name.split("/")), path.resolve())

    main = sources.read(entries.from_file(reference, (reference.name,), reference.resolve()))
    try:
        found = modules.imported_by(main, wanted.wanted_file(exercise), lookup)
    except entries.RefusedError as refusal:
        raise AssignmentError(f"reference: {refusal}") from None
    return replace(exercise, reference_modules={name: reference.parent / name for name in found})


def _check_handout(folder: Path, written: schema.AssignmentFile) -> None:
    if written.statement:
        _existing(folder, "statement", written.statement)
    for name in written.handout:
        if not (folder / name.replace("\\", "/")).is_dir():
            _existing(folder, "handout", name)


def _existing(folder: Path, key: str, name: str) -> Path:
    path = folder / name.replace("\\", "/")
    if not path.is_file():
        raise AssignmentError(f"{key}: no such file: {name}")
    return path


def _provided(folder: Path, name: str, path: str) -> str | None:
    if path == BUILT_IN_IMAGES:
        return None
    source = text.decode(_existing(folder, f"provides {name}", path).read_bytes())
    try:
        compile(source, path, "exec")
    except (SyntaxError, ValueError) as error:
        raise AssignmentError(f"provides {name}: {error}") from None
    return source


def _rules(written: schema.ExerciseFile) -> Rules:
    if written.rules.imports is None:
        return written.rules
    allowed = [*written.rules.imports, *written.provides, "__future__"]
    return replace(written.rules, imports=frozenset(name.partition(".")[0] for name in allowed))


def _check_function_rules(exercise: Exercise) -> None:
    if exercise.rules.function and exercise.reference and exercise.reference.is_file():
        paths = [exercise.reference, *exercise.reference_modules.values()]
        sources = (text.decode(path.read_bytes()) for path in paths)
        validate_functions(exercise.rules, "\n".join(sources))


def _check_accept(exercise: Exercise) -> None:
    if exercise.mistakes is None:
        return
    for name in exercise.accept:
        if name not in exercise.hints:
            known = text.listing(list(exercise.hints), 40) or "none"
            raise AssignmentError(f"accept: {name!r} is not a known mistake. Those are: {known}")
