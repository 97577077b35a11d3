"""Finds an assignment's folder, and reads and checks everything in it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from grader.assignment import cases, mistakes, recording, schema, scripts
from grader.assignment.model import Assignment, Case, Rules
from grader.common import text
from grader.common.errors import AssignmentError

CONFIG = "assignment.toml"
BUILT_IN_IMAGES = "images"
_PACKAGE = Path(__file__).resolve().parents[1]


def bundled() -> dict[str, Path]:
    """The assignments that come with the grader: in the wheel, or beside it in a checkout."""
    root = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
    return {path.parent.name: path.parent for path in sorted(root.glob(f"testcases/*/{CONFIG}"))}


def locate(assignment: str | Path) -> Path:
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


def settings(folder: Path) -> schema.AssignmentFile:
    config = folder / CONFIG
    return schema.validate(schema.AssignmentFile, schema.read_toml(config), config)


def load(name: str | Path) -> Assignment:
    """An assignment that is ready to grade with."""
    assignment = load_unrecorded(name)
    try:
        assignment = recording.attach(assignment)
    except recording.StaleError as stale:
        if not assignment.world:
            raise
        # A world decides its own verdicts. Only the hints need the recording.
        warnings = (f"no hints will be given, because {stale}",) if assignment.mistakes else ()
        return replace(assignment, mistakes=(), warnings=assignment.warnings + warnings)
    _check_accept(assignment)
    return assignment


def load_unrecorded(name: str | Path) -> Assignment:
    folder = locate(name)
    config = settings(folder)
    try:
        assignment = _build(folder, config)
        _check_accept(assignment)
        return replace(assignment, warnings=tuple(_try_scripts(assignment)))
    except AssignmentError as error:
        raise AssignmentError(f"{folder / CONFIG}: {error}") from None


def reference_source(assignment: Assignment) -> str:
    """For the commands that run the reference. They need the known mistakes' patches too."""
    config = settings(assignment.folder)
    if config.mistakes:
        _existing(assignment.folder, "mistakes", config.mistakes)
    if not config.reference:
        raise AssignmentError(f"{assignment.folder / CONFIG}: the key 'reference' is missing")
    return text.decode(_existing(assignment.folder, "reference", config.reference).read_bytes())


def _build(folder: Path, config: schema.AssignmentFile) -> Assignment:
    if (config.function is None) == (config.world is None):
        raise AssignmentError("give either `function` or `world`")
    if config.world and config.accept:
        raise AssignmentError("`accept` is for function assignments: a world decides what passes")
    if config.credit and config.credit.value + config.credit.files != 1:
        raise AssignmentError("in [credit], value and files must add up to 1")
    for key, paths in ("statement", [config.statement]), ("handout", config.handout):
        for path in filter(None, paths):
            _existing(folder, key, path, folder_too=key == "handout")

    provides = {name: _provided(folder, name, path) for name, path in config.provides.items()}
    world = _existing(folder, "world", config.world) if config.world else None
    sources = scripts.gather(world) if world else {}
    context = text.digest(config.function, sorted(provides.items()), sorted(sources.items()))
    if (folder / "hooks.py").is_file():
        sources |= scripts.gather(folder / "hooks.py")
    limits = config.limits or schema.Limits.model_construct()
    listed = folder / config.mistakes if config.mistakes else None
    return Assignment(
        name=config.name or folder.name,
        title=config.title or config.name or folder.name,
        folder=folder,
        file=config.file,
        path=config.path,
        function=config.function,
        world=world.stem if world else None,
        cases=_cases(folder, config, context),
        seconds=limits.seconds,
        memory_mb=limits.memory_mb,
        rules=_rules(config),
        provides=provides,
        scripts=sources,
        labels=tuple(config.labels),
        tolerance=config.tolerance,
        value_share=config.credit.value if config.credit else None,
        accept=tuple(config.accept),
        reference=folder / config.reference if config.reference else None,
        starter=_existing(folder, "starter", config.starter).read_bytes()
        if config.starter
        else None,
        mistakes=mistakes.read(listed) if listed and listed.is_file() else None,
        late=config.late,
    )


def _existing(folder: Path, key: str, name: str, *, folder_too: bool = False) -> Path:
    path = folder / name.replace("\\", "/")
    if not (path.is_file() or (folder_too and path.is_dir())):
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


def _cases(folder: Path, config: schema.AssignmentFile, context: str) -> tuple[Case, ...]:
    for name, times in Counter(table.name for table in config.case).items():
        if times > 1:
            raise AssignmentError(f"duplicate case {name!r}")
    for table in config.case:
        if table.group and config.group and table.group not in config.group:
            raise AssignmentError(f"case {table.name!r}: there is no [group.{table.group}]")
    return tuple(
        cases.build(
            table,
            lambda path: (folder / path).read_bytes(),
            world=config.world is not None,
            context=context,
            points=config.group[table.group].points if table.group in config.group else None,
        )
        for table in config.case
    )


def _rules(config: schema.AssignmentFile) -> Rules:
    if not (rules := config.rules):
        return Rules()
    allowed = [*(rules.imports or ()), *config.provides, "__future__"]
    return Rules(
        imports=None if rules.imports is None else frozenset(n.split(".")[0] for n in allowed),
        banned=frozenset(rules.banned),
        no_global=rules.no_global,
        max_complexity=rules.max_complexity,
        warn=frozenset(rules.warn),
    )


def _check_accept(assignment: Assignment) -> None:
    if assignment.mistakes is None:
        return
    for name in assignment.accept:
        if name not in assignment.hints:
            known = text.listing(list(assignment.hints), 40) or "none"
            raise AssignmentError(f"accept: {name!r} is not a known mistake. Those are: {known}")


def _try_scripts(assignment: Assignment) -> Iterator[str]:
    """Find out now, not halfway through a class, that a hook or a world is broken."""
    loaded = scripts.Scripts(assignment.scripts)
    with loaded.blamed():
        loaded.hook("strategy")
        if not assignment.world:
            return
        kind = loaded.module(assignment.world).World
        for name in "modules", "functions", "budget", "unfinished", *kind.functions:
            getattr(kind, name)
        for case in assignment.cases:
            try:
                world = kind(text.decode(*case.inputs.values()))
            except ValueError as error:
                raise AssignmentError(f"case {case.name!r}: {error}") from None
            for warning in world.warnings() if hasattr(world, "warnings") else ():
                yield f"case {case.name}: {warning}"
