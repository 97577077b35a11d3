"""Compiles a submission and scans it for broken rules, once for all of its cases."""

import marshal
import sys

from msgspec import Struct
from msgspec.structs import replace

from grader import rules
from grader.explain import explain
from grader.kinds.base import Kind, RunsTogether, SelfJudging
from grader.model.assignment import Exercise, Rules
from grader.model.judgement import Judgement
from grader.model.listing import Listing
from grader.model.submission import Work
from grader.sandbox import Program, Sandbox
from grader.sandbox.guest.modules import module_name
from grader.sandbox.outcomes import Uncompilable, Violation
from grader.sandbox.sandbox import TOO_COMPLEX

# Python never looks for these in a program's folder, so a student's file can't replace them.
_NEVER_REPLACED = {*sys.builtin_module_names, "os", "io", "abc", "codecs", "site", "stat"}


class Prepared(Struct, frozen=True):
    """A compiled program, or the verdict for all cases if it fails to compile or breaks a rule."""

    program: Program | Judgement
    listing: Listing
    rules: Rules
    warnings: tuple[Violation, ...] = ()  # of rules that only warn


def prepare(work: Work, kind: Kind, sandbox: Sandbox, paths: dict[str, str]) -> Prepared:
    """`paths` gives the names to compile the files under, where they differ, for a debugger."""
    exercise = kind.exercise
    modules = _extra_modules(work, exercise)
    listing = Listing(work.source, modules, work.cells)
    course = exercise.rules
    runs_together = isinstance(kind, RunsTogether)
    given_modules = list(kind.given_modules()) if isinstance(kind, SelfJudging) else []
    if course.imports is not None:
        course = replace(course, imports=course.imports.union(given_modules))

    sources = {exercise.file: work.source, **modules}
    by_path = {paths.get(file, file): source for file, source in sources.items()}
    compiled = sandbox.compile(by_path, keep_guest=runs_together)
    main, *others = compiled.values()
    if isinstance(main, Uncompilable):
        return Prepared(explain(main, listing, exercise.limits), listing, course)
    code: dict[str, bytes | str] = {exercise.file: main}
    readable = {"": work.source}  # Safe to parse here, since it compiled in the sandbox.
    for (file, source), result in zip(modules.items(), others, strict=True):
        code[file] = source if isinstance(result, Uncompilable) else result
        readable[file] = "" if isinstance(result, Uncompilable) else source

    given = {**exercise.provides, **dict.fromkeys(given_modules)}
    try:
        scan = rules.scan(readable, course, given, kind.runs_as_main, exercise.further_files)
    except (RecursionError, MemoryError):
        return Prepared(explain(TOO_COMPLEX, listing, exercise.limits), listing, course)
    fatal = [violation for violation in scan.violations if violation.rule not in course.warn]
    if fatal:
        return Prepared(rules.forbidden(fatal, course, listing), listing, course)
    program = Program(
        main_file=exercise.file,
        code=code,
        listing=listing,
        provided={name: _compile(name, source) for name, source in exercise.provides.items()},
        imports=scan.allowed,
        # A warning wrapper around eval() would break it, as eval() uses its caller's frame.
        banned=frozenset() if "banned" in course.warn else course.banned,
        warn=course.warn,
        libraries=scan.libraries,
        standard_modules=scan.standard_modules,
        paths=paths,
        data_files={  # Tests get only those under the main file's folder.
            name: content
            for name, content in work.data_files.items()
            if not (runs_together and name.startswith("../"))
        },
    )
    return Prepared(program, listing, course, tuple(scan.violations))


def _extra_modules(work: Work, exercise: Exercise) -> dict[str, str]:
    taken = {*_NEVER_REPLACED, *exercise.provides, module_name(exercise.file)}
    return {
        file: source
        for file, source in work.modules.items()
        if module_name(file).partition(".")[0] not in taken
    }


def _compile(name: str, source: str | None) -> bytes | None:
    """Compile a provided module outside the sandbox. It is the teacher's code, so it is trusted."""
    return None if source is None else marshal.dumps(compile(source, f"{name}.py", "exec"))
