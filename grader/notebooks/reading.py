"""Reads the files that `tests` names, if they are otter-grader's or nbgrader's."""

import json
import os
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from grader.common import text
from grader.common.errors import AssignmentError
from grader.notebooks import cells, data_files, nbgrader, otter, otter_master
from grader.notebooks.cells import Cell, ParsedNotebook
from grader.notebooks.data_files import Mentions
from grader.notebooks.model import NotebookTests, Question, Tool
from grader.notebooks.otter_master import Config, GradingConfig


def is_notebook_tests(path: Path) -> bool:
    """Whether this is a notebook, one of otter's test files, or a folder of those."""
    return path.suffix == ".ipynb" or bool(otter_tests_at(path))


def otter_tests_at(path: Path) -> list[Path]:
    """The file itself or those in the folder, if they are otter's tests, with q2 before q10."""
    files = filter(data_files.is_otter_test, path.glob("[!.]*.py") if path.is_dir() else [path])
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(9), file.stem))


def read(
    folder: Path, paths: Sequence[str], shared: Sequence[str] = (), private: Collection[Path] = ()
) -> NotebookTests:
    """`paths` and `shared` are `tests` and `shared_files`, relative to the assignment's `folder`.

    No run gets a file in `private`, such as the reference. Raises AssignmentError.
    """
    found = [path for each in paths for path in data_files.matches(folder, each, "tests")]
    notebook = _only_notebook(folder, found)
    test_files = [file for path in found if path.suffix != ".ipynb" for file in _tests_at(path)]
    home = (folder / notebook.name).parent if notebook else _home_of(folder, found[0])
    is_master = notebook is not None and otter_master.is_master(notebook)
    config = Config()
    if notebook and is_master and not test_files:
        config = otter_master.config(notebook, home)
        questions, manual = otter_master.questions(notebook, config)
        tests = NotebookTests(Tool.OTTER, tuple(questions), tuple(manual))
    elif notebook and _is_for_nbgrader(notebook) and not test_files:
        nbgrader.validate_course_config(home)
        tests = nbgrader.read(notebook)
    else:
        config = _grading_config(home)
        test_files = test_files or otter_tests_at(home / "tests")
        tests = _read_otter(folder, notebook, test_files)
    if not tests.questions:
        raise AssignmentError(
            f"{text.listing(paths)} has no tests: neither otter's, in its cells, its metadata or "
            'a folder named tests, nor cells that are marked as nbgrader\'s "Autograder tests"'
        )

    sources = [*test_files, *([home / config.config_file] if config.config_file else [])]
    tests = _with_scoring(tests, config)
    if notebook:
        sources.append(folder / notebook.name)
        tests = replace(
            tests, notebook=notebook.name, warnings=tuple(_missing_tests(notebook, tests))
        )
        if is_master:
            tests = replace(tests, has_solutions=True, solution=otter_master.solved(notebook))
        elif tests.has_solutions:
            tests = replace(tests, solution=text.decode(data_files.read(folder, notebook.name)))
    tests = replace(
        tests,
        seed=config.seeding,
        home=home.relative_to(folder).as_posix(),
        sources=_relative(sources, home),
    )

    shared_files = [folder / name for name in data_files.expand(folder, shared, "shared_files")]
    listed = data_files.expand(home, config.files or (), f"{tests.notebook}: files")
    listed += _relative(shared_files, home)
    # With only tests to go by, the notebooks beside them say which files are needed.
    notebooks = [notebook] if notebook else [_parse(home, p.name) for p in notebooks_in(home)]
    chosen = data_files.choose(
        home,
        *_mentions(notebooks, tests),
        listed=listed,
        listed_hidden=data_files.expand(
            home, config.autograder_files or (), f"{tests.notebook}: autograder_files"
        ),
        private=[*_relative(private, home), *(config.student_files or ()), *tests.sources],
        written_by=_code(cell for each in notebooks for cell in each.cells),
        is_all_released=not notebooks or (tests.tool is Tool.NBGRADER and home != folder),
    )
    if tests.has_solutions:  # Otherwise the folder is what students already have.
        data_files.refuse_solutions(chosen.public, listed)
    return replace(
        tests, files=chosen.public, hidden_files=chosen.hidden, unused_files=chosen.unused
    )


def _relative(files: Iterable[Path], home: Path) -> tuple[str, ...]:
    """The names of those files that lie in `home`."""
    paths, home = [Path(os.path.abspath(file)) for file in files], Path(os.path.abspath(home))
    return tuple(path.relative_to(home).as_posix() for path in paths if path.is_relative_to(home))


def _only_notebook(folder: Path, paths: Sequence[Path]) -> ParsedNotebook | None:
    names = sorted({p.relative_to(folder).as_posix() for p in paths if p.suffix == ".ipynb"})
    if len(names) > 1:
        raise AssignmentError(
            f"tests: an exercise has one notebook, so give {text.listing(names)} an exercise each"
        )
    return _parse(folder, names[0]) if names else None


def _tests_at(path: Path) -> list[Path]:
    if found := otter_tests_at(path):
        return found
    if path.name == "__init__.py":
        return []
    raise AssignmentError(
        f"tests: {path.name} is not in otter's format, so it can't go with a notebook's tests"
    )


def _home_of(folder: Path, tests: Path) -> Path:
    """A notebook runs in the folder above its folder of tests."""
    tests = tests if tests.is_dir() else tests.parent
    return folder if tests == folder else tests.parent


def _is_for_nbgrader(notebook: ParsedNotebook) -> bool:
    """A course that has moved to otter often leaves nbgrader's metadata in its cells."""
    return nbgrader.is_nbgrader(notebook) and "otter.Notebook(" not in _code(notebook.cells)


def _read_otter(
    folder: Path, notebook: ParsedNotebook | None, files: Sequence[Path]
) -> NotebookTests:
    """Test files win over the tests in the notebook's metadata."""
    _refuse_damaged_tests(folder, {file.parent for file in files} - {folder})
    names = [file.relative_to(folder).as_posix() for file in files]
    questions = otter.from_files({n: text.decode(data_files.read(folder, n)) for n in names})
    if notebook is None:
        return NotebookTests(Tool.OTTER, tuple(questions))
    return NotebookTests(
        Tool.OTTER,
        tuple(questions if files else otter.from_metadata(notebook)),
        tuple(otter_master.manual_questions_in_copy(notebook)),
        has_solutions=any(otter.SOLUTION_TAG in cell.tags for cell in notebook.cells),
    )


def _refuse_damaged_tests(folder: Path, test_folders: Iterable[Path]) -> None:
    """A test file that is cut short must not be taken for a helper module, and vanish."""
    for path in sorted(path for each in test_folders for path in each.glob("[!._]*.py")):
        name = path.relative_to(folder).as_posix()
        if not data_files.is_otter_test(path):
            tree = otter.parse_python(text.decode(data_files.read(folder, name)), name)
            if not tree.body or re.match(r"q\d", path.name):
                raise AssignmentError(f"{name} lies among otter's tests, but defines no test")


def _grading_config(home: Path) -> Config:
    name = "otter_config.json"
    if not (home / name).is_file():
        return Config()
    try:
        settings = json.loads(text.decode(data_files.read(home, name)))
    except ValueError as error:
        raise AssignmentError(f"{name} is not valid JSON: {error}") from None
    return Config(config_file=name, generate=otter.validate(settings, GradingConfig, name))


def _with_scoring(tests: NotebookTests, config: Config) -> NotebookTests:
    """Apply `points_possible` and `score_threshold`. Refuse other settings that change a score."""
    grading = config.grading
    unsupported = {
        "plugins": config.plugins or grading.plugins,
        "grade_from_log": grading.grade_from_log,
        "debug": grading.debug,
        "lang": grading.lang != "python",
    }
    for key, is_set in unsupported.items():
        if is_set:
            raise AssignmentError(
                f"otter's setting `{key}` can change a score, and is not supported. "
                "Remove it, to grade by the tests alone"
            )
    tests = replace(tests, threshold=grading.score_threshold)
    total = grading.points_possible
    if total is None or (total == 0 and tests.threshold is not None):  # otter ignores that 0.
        return tests
    return replace(tests, questions=tuple(otter.scaled(tests.questions, total)))


def _missing_tests(notebook: ParsedNotebook, tests: NotebookTests) -> Iterable[str]:
    checked = re.findall(r"""^grader\.check\(["'](.+)["']\)""", _code(notebook.cells), re.M)
    known = {name for question in tests.questions for name in (question.name, *question.aliases)}
    if missing := [name for name in dict.fromkeys(checked) if name not in known]:
        yield f"{notebook.name} checks {text.listing(missing)}, for which there are no tests"


def notebooks_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.ipynb"))


def _parse(folder: Path, name: str) -> ParsedNotebook:
    return cells.parse(data_files.read(folder, name), name)


def _shown_cells(notebook: ParsedNotebook, tests: NotebookTests) -> Sequence[Cell]:
    """The cells that may name a public file, apart from the tests."""
    if otter_master.is_master(notebook):
        # A master lists its files, so one that only a solution names is that solution's output.
        blocks = "", "question", "prompt"
        return [part.cell for part in otter_master.parts(notebook) if part.block in blocks]
    if tests.tool is Tool.OTTER:
        return notebook.cells
    names = {question.name for question in tests.questions}
    return [
        replace(cell, source=nbgrader.without_region(cell, "MARK SCHEME"))
        for cell in notebook.cells
        if nbgrader.role_of(cell).grade_id not in names
    ]


def _mentions(
    notebooks: Sequence[ParsedNotebook], tests: NotebookTests
) -> tuple[Mentions, Mentions]:
    """The text that names the public files, and the text that names the hidden ones."""
    shown = [cell for notebook in notebooks for cell in _shown_cells(notebook, tests)]
    checks = tests.checks
    code = "\n".join([_code(shown), *(check.code for check in checks if not check.hidden)])
    # The folder in `otter.Notebook(tests_dir="tests")` is not data.
    code = re.sub(r"otter\.Notebook\(.*", "", code)
    prose = "\n".join(cell.source for cell in shown if cell.cell_type != "code")
    return Mentions(code, prose), Mentions("\n".join(map(_hidden_code, tests.questions)))


def _hidden_code(question: Question) -> str:
    """A hidden check may repeat the public one, as nbgrader's does. Those lines are left out."""
    public = {line for c in question.checks if not c.hidden for line in c.code.splitlines()}
    lines = [line for c in question.checks if c.hidden for line in c.code.splitlines()]
    return "\n".join(line for line in lines if line not in public)


def _code(notebook_cells: Iterable[Cell]) -> str:
    return "\n".join(cell.source for cell in notebook_cells if cell.cell_type == "code")
