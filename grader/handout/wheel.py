"""The grader as a wheel, for a kit or an autograder zip to install.

It has no bundled assignment, and depends only on what grading and the assignment need. It is made
from the installed package, since a TA may have no checkout or build tools.
"""

import tempfile
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipInfo

from packaging.requirements import Requirement
from wheel.wheelfile import WheelFile

import grader
from grader.authoring.record import reference_work
from grader.common import text
from grader.kinds import notebook_tests
from grader.loading import load as loading
from grader.model.assignment import Assignment, Exercise
from grader.suites.sources import imported_libraries, top_modules

_DISTRIBUTION = "dungeon-grader"
_PACKAGE = Path(grader.__file__).parent
_FOLDERS_LEFT_OUT = {"bundled", "__pycache__"}
_ONLY_FOR_TEACHERS = {"dateparser", "flask", "hypothesis", "tomlkit", "waitress", "wheel"}
# The grader has these, or stands in for them in a notebook.
_SUPPLIED_MODULES = {"grader", "IPython", "otter", "google"}
_WHEEL_FILE = "Wheel-Version: 1.0\nGenerator: kit\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def build(assignment: Assignment, *, with_notebooks: bool) -> tuple[str, bytes]:
    """The wheel's name and content. `with_notebooks` makes it require the extra `notebooks`."""
    installed = metadata.distribution(_DISTRIBUTION)
    files = _package_files()
    requirements = _requirements(installed, assignment, with_notebooks)
    # A distinct version makes pip replace the grader that an earlier kit installed.
    version = f"{grader.__version__}+kit{text.digest(requirements, *files.values())[:8]}"
    headers = [
        "Metadata-Version: 2.1",
        f"Name: {_DISTRIBUTION}",
        f"Version: {version}",
        f"Requires-Python: {installed.metadata['Requires-Python']}",
        *(f"Requires-Dist: {requirement}" for requirement in requirements),
    ]
    information = {
        "METADATA": "\n".join(headers) + "\n",
        "WHEEL": _WHEEL_FILE,
        "entry_points.txt": installed.read_text("entry_points.txt") or "",
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{_DISTRIBUTION.replace('-', '_')}-{version}-py3-none-any.whl")
        with WheelFile(path, "w") as archive:
            for name, content in files.items():
                archive.writestr(zip_entry(name), content)
            for name, words in information.items():
                archive.writestr(zip_entry(f"{archive.dist_info_path}/{name}"), words)
        return path.name, path.read_bytes()


def zip_entry(name: str, *, executable: bool = False) -> ZipInfo:
    """A compressed entry with a Unix mode, whatever system the archive is made on."""
    entry = ZipInfo(name)
    entry.compress_type = ZIP_DEFLATED
    entry.create_system = 3  # Unix
    entry.external_attr = (0o100755 if executable else 0o100644) << 16
    return entry


def _package_files() -> dict[str, bytes]:
    files = {}
    for path in sorted(_PACKAGE.rglob("*")):
        relative = path.relative_to(_PACKAGE)
        if path.is_file() and _FOLDERS_LEFT_OUT.isdisjoint(relative.parts):
            files[f"grader/{relative.as_posix()}"] = path.read_bytes()
    return files


def _requirements(
    installed: metadata.Distribution, assignment: Assignment, with_notebooks: bool
) -> list[str]:
    unneeded = set(_ONLY_FOR_TEACHERS)
    if not any(exercise.rules.max_complexity for exercise in assignment.exercises):
        unneeded.add("radon")
    own = []
    for line in installed.requires or ():
        requirement = Requirement(line)
        if requirement.marker and "extra" in str(requirement.marker):
            if with_notebooks and requirement.marker.evaluate({"extra": "notebooks"}):
                own.append(line.partition(";")[0].strip())
        elif requirement.name not in unneeded:
            own.append(line)
    return own + libraries(assignment)


def libraries(assignment: Assignment) -> list[str]:
    """The key `libraries`, or else the installed distributions that the assignment imports."""
    for_all = loading.assignment_settings(assignment.folder).libraries
    declared, imported = set(for_all or ()), set[str]()
    for exercise in assignment.exercises:
        own = loading.settings(exercise.folder).libraries
        declared.update(own or ())
        if own is None and for_all is None:
            imported.update(_imported(exercise))
    distributions = metadata.packages_distributions()
    found = {each for name in imported - _SUPPLIED_MODULES for each in distributions.get(name, ())}
    return sorted(declared | found)


def _imported(exercise: Exercise) -> set[str]:
    """The top-level modules that the teacher's code imports, or that the rules allow by name."""
    names = set(exercise.rules.imports or ()).union(*(case.libraries for case in exercise.cases))
    modules = [*exercise.scripts.values(), *exercise.provides.values()]
    names |= _top_level_imports(filter(None, modules)) - {"hypothesis"}  # Only `hunt` needs it.
    if tests := notebook_tests(exercise):
        from grader.handout import notebook_kit

        sources = notebook_kit.python_sources(exercise, tests)
        names |= _top_level_imports(sources) - top_modules([*tests.files, *tests.hidden_files])
    elif exercise.reference and exercise.reference.is_file():
        work = reference_work(exercise)
        names |= _top_level_imports([work.source, *work.modules.values()]) - top_modules(
            work.modules
        )
    return names


def _top_level_imports(sources: Iterable[str]) -> set[str]:
    return {name.partition(".")[0] for source in sources for name in imported_libraries(source)}
