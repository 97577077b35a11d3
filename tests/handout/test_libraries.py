"""What a kit or an autograder installs for its assignment."""

from io import BytesIO
from zipfile import ZipFile

import pytest
from support import IDENTITY, make_assignment, write

from grader.handout import wheel
from grader.loading import load as loading


@pytest.mark.parametrize(
    ("settings", "reference", "wanted"),
    [
        ("", "import json\n", []),
        ("", "from yaml import safe_load\n", ["PyYAML"]),
        ('[rules]\nimports = ["math", "yaml"]', "", ["PyYAML"]),
        ('libraries = ["numpy<2"]', "import yaml\n", ["numpy<2"]),
        ("libraries = []", "import yaml\n", []),
    ],
)
@pytest.mark.slow
def test_the_wheel_requires_the_libraries(settings, reference, wanted):
    assignment = loading.load(make_assignment("a", settings, reference + IDENTITY))
    assert wheel.libraries(assignment) == wanted
    archive = ZipFile(BytesIO(wheel.build(assignment, with_notebooks=False)[1]))
    [name] = [name for name in archive.namelist() if name.endswith("METADATA")]
    assert all(f"Requires-Dist: {each}\n" in archive.read(name).decode() for each in wanted)


def test_the_references_own_modules_count_and_are_not_installed():
    folder = make_assignment("a")
    write(folder, {"solution.py": "import rich\n" + IDENTITY, "rich.py": "import rich, yaml"})
    assert wheel.libraries(loading.load_unrecorded(folder)) == ["PyYAML"]
