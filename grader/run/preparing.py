"""Compiles a submission and scans it for broken rules, once for all of its cases."""

import marshal
import sys
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec

from msgspec import Struct
from msgspec.structs import replace

from grader import rules
from grader.common.errors import GraderError
from grader.explain import explain
from grader.intake import notebooks
from grader.kinds.base import HasCaseCode, Kind, RunsTogether, Scripted, SelfJudging
from grader.model.assignment import Case, Exercise, Rules
from grader.model.constructs import is_builtin
from grader.model.judgement import Judgement
from grader.model.limits import Limits
from grader.model.listing import Listing
from grader.model.submission import Work
from grader.rules import CallGraph
from grader.run.self_contained import is_self_contained
from grader.sandbox import Job, Program, Sandbox, Stopped, machine
from grader.sandbox.cells import NotebookRun
from grader.sandbox.guest.modules import module_name
from grader.sandbox.guest.notebook import STUBS
from grader.sandbox.outcomes import Uncompilable, Violation
from grader.sandbox.sandbox import TOO_COMPLEX

# Python never looks for these in a program's folder, so a student's file can't replace them.
_NEVER_REPLACED = {*sys.builtin_module_names, "os", "io", "abc", "codecs", "site", "stat"}
# A notebook may import these whatever the rules say.
_NOTEBOOK_MODULES = "IPython", *(name.partition(".")[0] for name in STUBS)
_TRANSLATOR = Program("nothing.py", {"nothing.py": ""}, Listing("", cells=[(1, 1)]))
_TRANSLATING = Limits(seconds=10)


class Prepared(Struct, frozen=True, dict=True):
    """A compiled program, or the verdict for all cases if it fails to compile or breaks a rule."""

    program: Program | Judgement
    listing: Listing
    rules: Rules
    warnings: tuple[Violation, ...] = ()  # of rules that only warn
    in_functions: tuple[Violation, ...] = ()  # of rules on one function, which fail only its cases
    graph: CallGraph | None = None
    stubs: tuple[str, ...] = ()  # the modules that its kind gives it

    @cached_property
    def is_self_contained(self) -> bool:
        return isinstance(self.program, Program) and is_self_contained(self.program, self.stubs)

    def forbidden_in(self, case: Case, kind: Kind) -> Judgement | None:
        """The verdict, if the case may run a function that breaks its own rules."""
        if not (self.in_functions and self.graph):
            return None
        words = kind.names_used(case) if isinstance(kind, HasCaseCode) else case.required_names
        graph = self.graph
        called = kind.exercise.required_names

        def costs_case(violation: Violation) -> bool:
            if not words or runs_as_program(kind):
                return True
            is_missing = not violation.place.line
            if is_missing and called and violation.function.partition(".")[0] not in called:
                return True  # The student has left out a helper, so its callers are unknown.
            return graph.may_run(words, violation.function)

        one_each = {violation.function: violation for violation in self.in_functions}
        failing = {name for name, violation in one_each.items() if costs_case(violation)}
        broken = [violation for violation in self.in_functions if violation.function in failing]
        return rules.forbidden(broken, self.rules, self.listing) if broken else None

    @property
    def notebook(self) -> NotebookRun | None:
        return self.program.notebook if isinstance(self.program, Program) else None


def runs_as_program(kind: Kind) -> bool:
    """Whether the file's top level is the case itself, so that a notebook runs anew for each."""
    return kind.runs_as_main or isinstance(kind, Scripted)


def runs_as_main(exercise: Exercise) -> bool:
    """Whether a notebook's `__name__` is "__main__", as in Jupyter.

    One that replaces a .py file is imported. So is any other, if it was recorded that way.
    """
    references = (expected.reference for expected in exercise.expected.values())
    return exercise.file.endswith(".ipynb") and all(run.as_main for run in references)


def prepare(
    work: Work, kind: Kind, sandbox: Sandbox, paths: dict[str, str], time_scale: float = 1
) -> Prepared:
    """`paths` gives the names to compile the files under, where they differ, for a debugger."""
    exercise = kind.exercise
    modules = _extra_modules(work, kind)
    listing = Listing(work.source, modules, work.cells, work.notebook)
    course = exercise.rules
    runs_together = isinstance(kind, RunsTogether)
    given_modules = list(kind.given_modules()) if isinstance(kind, SelfJudging) else []
    notebook = None
    if work.cells:
        python = _translate(listing, sandbox)
        if python is None:
            return Prepared(explain(TOO_COMPLEX, listing, exercise.limits), listing, course)
        listing.python = python
        seconds = exercise.limits.cell_seconds * time_scale
        notebook = NotebookRun(
            listing.code_cells, None if runs_as_program(kind) else seconds, runs_as_main(exercise)
        )
        given_modules += _NOTEBOOK_MODULES
    if course.imports is not None:
        course = replace(course, imports=course.imports.union(given_modules))

    sources = {exercise.file: "" if notebook else work.source, **modules}
    by_path = {paths.get(file, file): source for file, source in sources.items()}
    if notebook and not modules:  # IPython compiles each cell as it runs it.
        compiled: dict[str, bytes | Uncompilable] = dict.fromkeys(by_path, b"")
    else:
        compiled = sandbox.compile(by_path)
    main, *others = compiled.values()
    if isinstance(main, Uncompilable):
        return Prepared(explain(main, listing, exercise.limits), listing, course)
    code: dict[str, bytes | str] = {exercise.file: main}
    readable = {"": listing.python}  # Safe to parse here, since it compiled in the sandbox.
    for (file, source), result in zip(modules.items(), others, strict=True):
        code[file] = source if isinstance(result, Uncompilable) else result
        readable[file] = "" if isinstance(result, Uncompilable) else source
        if file.endswith(".ipynb"):  # The main notebook names it in %run.
            readable[file] = _translate(Listing(source, cells=[(1, 1)]), sandbox) or ""

    given = {**exercise.provides, **dict.fromkeys(given_modules)}
    as_main = kind.runs_as_main or bool(notebook and notebook.as_main)
    also_run = [*exercise.further_files, *(modules if notebook else ())]  # as by %run
    is_mixed = any(case.kind != kind.name for case in exercise.cases)
    try:
        scan = rules.scan(
            readable,
            course,
            given,
            as_main,
            also_run,
            _written_modules(work),
            is_program=kind.runs_as_main and not is_mixed,
            is_mixed=is_mixed and bool(course.required),
        )
    except (RecursionError, MemoryError):
        return Prepared(explain(TOO_COMPLEX, listing, exercise.limits), listing, course)
    fatal = [violation for violation in scan.violations if violation.rule not in course.warn]
    if any(not violation.function for violation in fatal):
        return Prepared(rules.forbidden(fatal, course, listing), listing, course)
    program = Program(
        main_file=exercise.file,
        code=code,
        listing=listing,
        provided={name: _compile(name, source) for name, source in exercise.provides.items()},
        imports=scan.allowed,
        # A warning wrapper around eval() would break it, as eval() uses its caller's frame.
        banned=frozenset()
        if "banned" in course.warn
        else frozenset(filter(is_builtin, course.banned)),
        warn=course.warn,
        libraries=[*scan.libraries, *(["pylab"] if notebook and "%pylab" in work.source else [])],
        standard_modules=scan.standard_modules,
        paths=paths,
        notebook=notebook,
        data_files={  # Tests get only those under the main file's folder.
            name: content
            for name, content in work.data_files.items()
            if not (runs_together and name.startswith("../"))
        },
    )
    warnings = tuple(violation for violation in scan.violations if violation.rule in course.warn)
    return Prepared(
        program, listing, course, warnings, tuple(fatal), scan.graph, tuple(given_modules)
    )


def require_ipython() -> None:
    if not find_spec("IPython"):
        raise GraderError(
            "a notebook runs in IPython, which is not installed. "
            "Install it with: pip install 'dungeon-grader[notebooks]'"
        )


def _translate(listing: Listing, sandbox: Sandbox) -> str | None:
    """A notebook as Python, or None if it is too much for the parser."""
    require_ipython()
    with sandbox.open(_TRANSLATOR, Job(max_result=32 << 20), _TRANSLATING) as session:
        with suppress(Stopped):
            cells = [cell.source for cell in listing.code_cells]
            return str(session.request("translate cells", cells))
        if trouble := machine.trouble(session, _TRANSLATING):
            raise GraderError(trouble)
    return None


def _written_modules(work: Work) -> list[str]:
    return notebooks.modules_written_by(work.source) if work.cells else []


def _extra_modules(work: Work, kind: Kind) -> dict[str, str]:
    exercise = kind.exercise
    taken = {*_NEVER_REPLACED, *exercise.provides, module_name(exercise.file)}
    taken.update(kind.ignored_modules())
    return {
        file: source
        for file, source in work.modules.items()
        if module_name(file).partition(".")[0] not in taken
    }


def _compile(name: str, source: str | None) -> bytes | None:
    """Compile a provided module outside the sandbox. It is the teacher's code, so it is trusted."""
    return None if source is None else marshal.dumps(compile(source, f"{name}.py", "exec"))
