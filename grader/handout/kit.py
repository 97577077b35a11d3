"""The student's kit, which `grader handout` writes: the public cases and a grader to run them."""

import os
import tomllib
from importlib import metadata
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from grader import images, kinds
from grader.authoring import bundle, case_tables
from grader.common import shell, text
from grader.common.errors import AssignmentError
from grader.common.language import _
from grader.common.markers import RESULTS_MARKER
from grader.handout import leaks, packing, wheel
from grader.loading import load as loading
from grader.model.assignment import Assignment, Exercise
from grader.notebooks import cells

# These can hold the reference in a form that no search of the content would find.
_NEVER_HANDED_OUT = {"__pycache__", ".git", ".ipynb_checkpoints"}
_GIT_IGNORED = ".venv", "__pycache__", ".pytest_cache", ".ipynb_checkpoints", "grader-report"
_MAX_LISTED_FOLDERS = 6


def build(assignment: Assignment) -> dict[str, bytes]:
    """The kit's files, by their paths in it."""
    if not assignment.public_cases:
        raise AssignmentError("every case is hidden, so a kit would have nothing to check")
    places = _places(assignment.exercises)
    exercises = tuple(
        replace(exercise, starter=_starter(assignment, exercise, place))
        for exercise, place in zip(assignment.exercises, places, strict=True)
    )
    assignment = replace(assignment, exercises=exercises)
    files = packing.pack(assignment, for_students=True)
    statements = _add_teachers_files(files, assignment.folder, "")
    for exercise, place in zip(exercises, places, strict=True):
        if exercise.prefix:
            statements += _add_teachers_files(files, exercise.folder, exercise.prefix)
        for name, content in _files_beside(exercise).items():
            files[(place / name).as_posix()] = content
        files[(place / exercise.file).as_posix()] = exercise.starter or b""
    for exercise in exercises:
        leaks.refuse_solutions(exercise, files, "the kit")
        leaks.refuse_hidden_cases(exercise, files)

    own_files = [str(place / each.file) for each, place in zip(exercises, places, strict=True)]
    has_notebook = any(map(_is_notebook, exercises))
    name, content = wheel.build(assignment, with_notebooks=has_notebook)
    if has_notebook:
        from grader.handout import notebook_kit

        files |= notebook_kit.script(assignment, name)
    return files | {
        f"harness/{name}": content,
        "requirements.txt": f"./harness/{name}\n".encode(),
        "README.md": _readme(assignment, own_files, statements, _inputs(exercises, files)),
        "pytest.ini": packing.template("pytest.ini.txt", hand_in=assignment.hand_in),
        ".gitignore": "".join(f"{folder}/\n" for folder in _GIT_IGNORED).encode(),
        ".gitattributes": f"{packing.FOLDER}/** -text\n".encode(),
        ".github/workflows/check.yml": packing.template("check.yml"),
    }


def case_count(assignment: Assignment) -> int:
    """How many cases the kit has. An exercise that asks for tests has one there."""
    exercises = assignment.exercises
    return sum(1 if kinds.tested_module(each) else len(each.public_cases) for each in exercises)


def answered_questions(assignment: Assignment, files: dict[str, bytes]) -> list[str]:
    """The questions that the kit's notebooks pass as they are. Raises if that shows a leak."""
    answered = []
    for exercise, place in zip(assignment.exercises, _places(assignment.exercises), strict=True):
        if kinds.notebook_tests(exercise):
            notebook = files[(place / exercise.file).as_posix()]
            answered += leaks.find_answered_questions(assignment, exercise, notebook)
    return answered


def data_files(assignment: Assignment) -> list[str]:
    """The kit's paths for the teacher's files that lie beside its notebooks."""
    paths: set[str] = set()
    for exercise, place in zip(assignment.exercises, _places(assignment.exercises), strict=True):
        if tests := kinds.notebook_tests(exercise):
            paths.update((place / name).as_posix() for name in tests.files)
    return sorted(paths)


def _is_notebook(exercise: Exercise) -> bool:
    return exercise.file.endswith(".ipynb")


def _starter(assignment: Assignment, exercise: Exercise, place: PurePosixPath) -> bytes:
    """The file that students start from."""
    if not _is_notebook(exercise):
        return exercise.starter or _blank_starter(exercise)
    from grader.handout import notebook_kit  # It needs the extra `notebooks`.

    plain = kinds.starter(exercise) or _blank_starter(exercise)
    return notebook_kit.with_checks(plain, assignment, exercise, place)


def _inputs(exercises: tuple[Exercise, ...], files: dict[str, bytes]) -> list[str]:
    """The kit's paths for the files that the public cases read."""
    paths = []
    for exercise in exercises:
        folder = PurePosixPath(packing.FOLDER, exercise.prefix)
        config = tomllib.loads(files.get(str(folder / loading.CONFIG), b"").decode())
        for table in config.get("case", []):
            paths += [str(folder / path) for path in case_tables.inputs(table)]
    return paths


def _places(exercises: tuple[Exercise, ...]) -> list[PurePosixPath]:
    """The folder of each exercise's file: the top of the kit, unless two files would clash."""
    contents: dict[str, object] = {}
    for exercise in exercises:
        own = {exercise.file: exercise.prefix, **_files_beside(exercise)}
        for name, content in own.items():
            if contents.setdefault(name.casefold(), content) != content:
                return [PurePosixPath(each.prefix) for each in exercises]
    return [PurePosixPath()] * len(exercises)


def _add_teachers_files(files: dict[str, bytes], folder: Path, place: str) -> list[str]:
    """Add a folder's `statement` and `handout` under `place`. Returns the statement's path."""
    settings = loading.assignment_settings(folder)
    named = _teachers_files(folder, settings.handout)
    statements = []
    for name, content in _teachers_files(folder, [settings.statement or ""]).items():
        if name.lower() == "readme.md":
            name = "statement.md"  # The kit has a README of its own.
        named[name] = content
        statements.append(PurePosixPath(place, name).as_posix())
    for name, content in named.items():
        files.setdefault(PurePosixPath(place, name).as_posix(), content)
    return statements


def _teachers_files(folder: Path, names: list[str]) -> dict[str, bytes]:
    """Each named file or folder goes at the top of the kit."""
    files = {}
    for name in filter(None, names):
        top = Path(os.path.abspath(folder / bundle.as_posix(name)))
        for path, content in bundle.read_tree(top, PurePosixPath(top.name)).items():
            if RESULTS_MARKER in path.split("/"):
                raise AssignmentError(f"the kit would give away a results folder, in {name}")
            if _NEVER_HANDED_OUT.isdisjoint(path.split("/")):
                files[path] = content
    return files


def _files_beside(exercise: Exercise) -> dict[str, bytes]:
    """The provided modules and a notebook's data files, which the student's file needs to run."""
    tests = kinds.notebook_tests(exercise)
    files = dict(tests.files) if tests else {}
    for name, source in exercise.provides.items():
        if source is not None:
            files[f"{name}.py"] = source.encode()
            continue
        files[f"{name}.py"] = Path(images.__file__).read_bytes()
        # The built-in `images` needs pypng, which is one file with its licence at the top.
        pypng = metadata.distribution("pypng").locate_file("png.py")
        files["png.py"] = Path(str(pypng)).read_bytes()
    return files


def _blank_starter(exercise: Exercise) -> bytes:
    """A file with an empty function for each name that the cases call."""
    if module := kinds.tested_module(exercise):
        return f"# {_('Write your tests here.')}\nimport {module.removesuffix('.py')}\n".encode()
    source = f"# {_('Write your solution here.')}\n"
    for name in exercise.required_names:
        if name[0].isupper():
            source += f"class {name}:\n    pass\n"
        else:
            source += f"def {name}(*args):\n    pass\n"
    if not _is_notebook(exercise):
        return source.encode()
    return cells.serialize([cells.as_json(cells.Cell("", "code", source))], {})


def _readme(
    assignment: Assignment, own_files: list[str], statements: list[str], inputs: list[str]
) -> bytes:
    """The README, in the assignment's language. The lists hold paths in the kit."""
    task = _("Write your solution in {files}. That is what you hand in.")
    task = task.format(files=_as_code(own_files))
    if statements:
        links = ", ".join(f"[{statement}](<{statement}>)" for statement in statements)
        task = _("Read {statements}.").format(statements=links) + " " + task
    for module in filter(None, map(kinds.tested_module, assignment.exercises)):
        task += "\n\n" + _(
            "Here your tests run on your own `{module}`, which you put beside them. For your grade "
            "they must pass on your teacher's, and fail on versions of it that have mistakes."
        ).format(module=module)
    if any(map(_is_notebook, assignment.exercises)):
        task += "\n\n" + _(
            "Open the notebook in Jupyter or Colab, and run its first cell. After that, a cell "
            "with `grader.check` gives you feedback. The commands below check the saved file."
        )
    if assignment.rubric:
        task += "\n\n" + _("A person also marks your work, for these points:") + "\n"
        for item in assignment.rubric:
            about = f": {text.one_line(item.about)}" if item.about else ""
            task += f"\n- `{item.name}` ({text.number(item.points)}){about}"

    configs = [
        PurePosixPath(packing.FOLDER, exercise.prefix, loading.CONFIG).as_posix()
        for exercise in assignment.exercises
        if exercise.public_cases
    ]
    places = [_("The cases are listed in {files}.").format(files=_as_code(configs))]
    if inputs:
        folders = sorted({f"{PurePosixPath(path).parent}/" for path in inputs})
        if len(folders) > _MAX_LISTED_FOLDERS:
            folders = [f"{packing.FOLDER}/"]
        sentence = _("The files that they read, such as `{example}`, are in {folders}.")
        places.append(sentence.format(example=inputs[0], folders=_as_code(folders)))
    places.append(_("Pictures of what went wrong are in `grader-report/`."))

    return packing.template(
        "README.md",
        title=assignment.title,
        task=task,
        check_your_work=_("Check your work"),
        you_need=_("You need Python 3.11 or later. In this folder:"),
        on_windows=_("on Windows"),
        command=_("Command"),
        what_it_does=_("What it does"),
        case=shell.quote(assignment.public_cases[0].name),
        runs_all=_("runs every public case, and says what to fix"),
        runs_one=_("runs one case"),
        debugs=_("runs it in your own process, so that breakpoints work"),
        places="\n".join(places),
        on_github=_("If you push this folder to GitHub, the same check runs there."),
        not_a_grade=_(
            "All of this is feedback, not your grade: your teacher runs their own copy, which may "
            "have more cases."
        ),
    )


def _as_code(paths: list[str]) -> str:
    return ", ".join(f"`{path}`" for path in paths)
