"""`Suite`: the teacher's tests and the files around them, read into memory for the workers."""

import builtins
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path, PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from grader import images
from grader.assignment import fingerprint
from grader.common import text
from grader.common.errors import AssignmentError
from grader.common.markers import SKIPPED_FOLDER_MARKERS
from grader.intake import notebooks
from grader.model.assignment import Exercise
from grader.sandbox.jobs import PytestSetup
from grader.suites import doctests, sources
from grader.suites.keys import Keys
from grader.suites.records import DOCTESTS

# pytest's config files in order of precedence, each with the section that it must contain.
_PYTEST_CONFIG_FILES = {
    "pytest.toml": b"",
    "pytest.ini": b"",
    "pyproject.toml": b"[tool.pytest",
    "tox.ini": b"[pytest]",
    "setup.cfg": b"[tool:pytest]",
}
_MAX_FILES = 2500
_MAX_FILE_BYTES = 12 << 20
_MAX_TOTAL_BYTES = 100 << 20
_IGNORED_FILES = ("assignment.toml", "expected/recording.json", "Thumbs.db", "desktop.ini")
_CODING = re.compile(r"\A((?:.*\n)?[ \t\f]*#.*?coding[:=][ \t]*)[-\w.]+")


class Suite(Struct, frozen=True, dict=True):
    """Names are paths from the assignment's folder, with "/". Python files are in UTF-8."""

    files: Mapping[str, bytes]
    test_files: Mapping[str, bool]  # whether each is hidden as a whole
    shared_files: frozenset[str]
    students_files: Mapping[str, str]  # the main one first, each with the sandbox's name for it
    redefined_builtins: frozenset[str]
    starter: str = ""
    # The reference's source, under the name of the student's main file, and its further modules.
    reference: Mapping[str, str] = {}
    reference_files: frozenset[str] = frozenset()  # those of `files` that are copies of it
    reference_cells: tuple[tuple[int, int], ...] = ()  # if it is a notebook, as in `Work.cells`

    @property
    def main(self) -> str:
        """The student's main file."""
        return next(iter(self.students_files))

    @cached_property
    def digest(self) -> str:
        settings = list(self.test_files), sorted(self.shared_files), sorted(self.redefined_builtins)
        files = dict(sorted(self.files.items()))
        return fingerprint.of_case(None, self.students_files, {}, settings, (), files)

    @cached_property
    def pytest_setup(self) -> PytestSetup:
        """Finds the config file as pytest does: in the tests' common folder, or else above it."""
        conftests = [name for name in self.files if posixpath.basename(name) == "conftest.py"]
        has_hooks = any(b"pytest_" in self.files[name] for name in conftests)
        folders = [posixpath.dirname(name.removeprefix(DOCTESTS)) for name in self.test_files]
        common = PurePosixPath(posixpath.commonpath(folders))
        for folder in common, *common.parents:
            for name, heading in _PYTEST_CONFIG_FILES.items():
                content = self.files.get(str(folder / name))
                if content is not None and heading in content:
                    return PytestSetup(str(folder / name), content, has_hooks)
        return PytestSetup(has_hooks=has_hooks)

    def source(self, name: str) -> str:
        return sources.decode(self.files[name])

    def imported_by(self, test_files: Iterable[str]) -> list[str]:
        """The Python files that these test files load: themselves, their imports and conftests."""
        found = list(test_files)
        seen = set(found)
        for importer in found:  # The list grows as further files are found.
            folders = PurePosixPath(importer.removeprefix(DOCTESTS)).parents
            keys = *sources.mentioned_modules(self.source(importer), importer), *folders
            loaded = sorted({each for key in keys for each in self._loaded_by.get(key, ())})
            found += [name for _position, name in loaded if name not in seen]
            seen.update(name for _position, name in loaded)
        return [name for name in found if _is_module(name)]

    @cached_property
    def _loaded_by(self) -> dict[object, list[tuple[int, str]]]:
        """The numbered files that each module's name loads, and that each folder's tests do."""
        # A file with a student file's name is a solution or a starter, and never a helper.
        students = {PurePosixPath(name).name for name in self.students_files} - {"__init__.py"}
        loaded: dict[object, list[tuple[int, str]]] = defaultdict(list)
        for position, name in enumerate(filter(_is_module, self.files)):
            path = PurePosixPath(name)
            if path.name not in students:
                loaded[sources.module_basename(name)].append((position, name))
            if path.stem in ("conftest", "__init__"):
                loaded[path.parent].append((position, name))
        return loaded


def _is_module(name: str) -> bool:
    return name.endswith(".py") and not name.startswith(DOCTESTS)


def read(exercise: Exercise, keys: Keys) -> Suite:
    """Read the assignment's folder, skipping submissions, results and virtual environments."""
    folder = exercise.folder
    main = exercise.file.removesuffix(".ipynb").removesuffix(".py") + ".py"
    students_files = {main: exercise.file}
    for name in keys.student_modules:
        students_files[_validate_path(name, "student_modules")] = _module_path(main, name)
    listed = dict.fromkeys(_expand_patterns(folder, keys.tests, "tests"), False)
    listed |= dict.fromkeys(_expand_patterns(folder, keys.hidden_tests, "hidden_tests"), True)
    shared = _expand_patterns(folder, keys.shared_files, "shared_files")

    files = read_folder(folder, main, {*listed, *shared})
    test_files = {}
    for name, hidden in listed.items():
        files[name] = _as_utf8(files[name], name)
        if _is_copy_of_students_file(name, files[name].decode(), students_files):
            files[DOCTESTS + name] = doctests.only_docstrings(files[name].decode()).encode()
            test_files[DOCTESTS + name] = hidden
        else:
            test_files[name] = hidden
    reference = exercise.reference if exercise.reference and exercise.reference.is_file() else None
    starter = exercise.starter or b""
    solutions = files.get(main, b""), starter, reference.read_bytes() if reference else b""
    redefined_builtins = {*keys.redefines, *_redefined_builtins(solutions)}
    files |= provided_files(exercise)
    copies = {name: text.decode(files.pop(name)) for name in students_files if name in files}
    if not set(shared).isdisjoint([*listed, *students_files]):
        raise AssignmentError("shared_files: the student's code may not read a test or a solution")
    suite = Suite(
        files, test_files, frozenset(shared), students_files, frozenset(redefined_builtins)
    )
    suite = replace(suite, starter=text.decode(starter))
    if reference:
        return _with_reference(suite, reference, exercise.reference_modules, copies)
    return suite


def as_utf8_source(source: str) -> bytes:
    """Encode Python source as UTF-8, and correct its coding declaration if it has one."""
    return _CODING.sub(r"\1utf-8", source).encode(errors="replace")


def provided_files(exercise: Exercise) -> dict[str, bytes]:
    """The exercise's provided modules, by file name. None is the built-in module `images`."""
    return {
        f"{name}.py": Path(images.__file__).read_bytes() if source is None else source.encode()
        for name, source in exercise.provides.items()
    }


def _with_reference(
    suite: Suite, path: Path, modules: Iterable[str], teachers_copies: Mapping[str, str]
) -> Suite:
    """Add the reference. Its other modules are in its folder, or else in `teachers_copies`."""
    content = path.read_bytes()
    source = text.decode(content)
    if path.suffix == ".ipynb":
        try:
            source, cells = notebooks.code_of(source)
        except notebooks.NotANotebookError:
            raise AssignmentError(f"{path.name} can't be read as a Jupyter notebook") from None
        suite = replace(suite, reference_cells=cells)
    reference = {**teachers_copies, suite.main: source}
    home = PurePosixPath(suite.main).parent
    for name in *modules, *list(suite.students_files.values())[1:]:
        if (path.parent / name).is_file() and path.parent / name != path:
            reference[str(home / name)] = text.decode((path.parent / name).read_bytes())
    copies = [name for name, other in suite.files.items() if other == content]
    return replace(suite, reference=reference, reference_files=frozenset(copies))


def _validate_path(written: str, key: str) -> str:
    path = PurePosixPath(written.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or ":" in written or not path.parts:
        raise AssignmentError(f"{key}: {written!r} must lie in the assignment's folder")
    return str(path)


def _module_path(main: str, written: str) -> str:
    """A student module's path relative to the main file's folder, which is its sandbox name."""
    path = PurePosixPath(_validate_path(written, "student_modules"))
    home = PurePosixPath(main).parent
    if path.suffix != ".py" or not path.is_relative_to(home):
        raise AssignmentError(f"student_modules: {written!r} must be a .py file beside {main}")
    return str(path.relative_to(home))


def _expand_patterns(folder: Path, patterns: list[str], key: str) -> list[str]:
    """The files that match these paths, folders and globs. `key` is the setting that has them."""
    expand = _all_files_at if key == "shared_files" else test_files_at
    names = []
    for written in patterns:
        pattern = _validate_path(written, key)
        paths = [folder / pattern] if (folder / pattern).exists() else sorted(folder.glob(pattern))
        found = [file for path in paths for file in expand(path)]
        if not found:
            advice = ""
            if key == "hidden_tests" and "/" not in pattern and "." not in pattern:
                advice = ". To hide a test by its name, write a [[test]] table with hidden = true"
            raise AssignmentError(f"{key}: no such file: {written}{advice}")
        names += [file.relative_to(folder).as_posix() for file in found]
    return list(dict.fromkeys(names))


def _all_files_at(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(p for p in path.rglob("*") if p.is_file() and "__pycache__" not in p.parts)


def test_files_at(path: Path) -> list[Path]:
    """The file itself, or the test files in a folder."""
    if not path.is_dir():
        return [path]
    return sorted({*path.rglob("test*.py"), *path.rglob("*_test.py")})


def read_folder(folder: Path, main: str, needed: set[str]) -> dict[str, bytes]:
    """The `needed` files, and any other that a test may use. `main` is the student's file."""
    files: dict[str, bytes] = {}
    total = 0
    for name in dict.fromkeys([*sorted(needed), *_walk(folder, main, needed)]):
        try:
            size = (folder / name).stat().st_size
            if size > _MAX_FILE_BYTES and name not in needed:
                continue
            total += size
            if total > _MAX_TOTAL_BYTES or len(files) >= _MAX_FILES:
                raise AssignmentError(
                    f"the tests take the whole folder with them, and it holds over "
                    f"{_MAX_TOTAL_BYTES >> 20} MB or {_MAX_FILES} files. "
                    "Move what they don't need elsewhere"
                )
            files[name] = (folder / name).read_bytes()
        except OSError as error:
            raise AssignmentError(f"can't read {name}: {error.strerror}") from None
    return files


def _walk(folder: Path, main: str, needed: set[str]) -> Iterator[str]:
    kept_folders = {str(up) for name in (main, *needed) for up in PurePosixPath(name).parents}
    for parent, folders, names in os.walk(folder):
        inside = Path(parent).relative_to(folder).as_posix()
        is_other = any(mark in names or mark in folders for mark in SKIPPED_FOLDER_MARKERS)
        is_submission = PurePosixPath(main).name in names and "__init__.py" not in names
        if inside not in kept_folders and (is_other or is_submission or inside == "submissions"):
            folders.clear()
            continue
        folders[:] = sorted(f for f in folders if not f.startswith(".") and f != "__pycache__")
        for name in sorted(names):
            path = str(PurePosixPath(inside, name))
            is_ignored = name.startswith(".") or path in _IGNORED_FILES
            if not is_ignored and Path(parent, name).is_file():
                yield path


def _as_utf8(content: bytes, name: str) -> bytes:
    if not name.endswith(".py"):
        return text.decode(content).encode()
    try:
        source = decode_source(content) if b"\0" not in content else text.decode(content)
    except (SyntaxError, UnicodeError):
        source = text.decode(content)
    return as_utf8_source(source)


def _is_copy_of_students_file(name: str, source: str, students_files: Mapping[str, str]) -> bool:
    """Whether a listed test file is a starter or a solution with doctests in it."""
    if not name.endswith(".py"):
        return False
    tree = sources.parse(source, name)
    if name in students_files:
        return True
    stems = {PurePosixPath(file).stem for file in students_files}
    imports_student = not stems.isdisjoint(sources.imported_names(tree))
    return ">>>" in source and not imports_student and not sources.has_tests(tree)


def _redefined_builtins(solutions: Iterable[bytes]) -> set[str]:
    """The names of builtins that these sources define as functions or classes."""
    nodes = [node for each in solutions for node in sources.parse_or_empty(text.decode(each)).body]
    names = {node.name for node in nodes if isinstance(node, sources.DEFINITIONS)}
    return names & vars(builtins).keys()
