"""The harness as a wheel, with no bundled assignment and as few dependencies as grading needs.

It is zipped here, from the installed package, since a TA may have no checkout or build tools.
"""

import re
from base64 import urlsafe_b64encode
from collections.abc import Collection, Mapping
from hashlib import sha256
from importlib import metadata
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import grader
from grader.assignment.model import Assignment
from grader.common import text

_DISTRIBUTION = "dungeon-grader"
_PACKAGE = Path(grader.__file__).parent
_LEFT_OUT = {"bundled", "template", "__pycache__"}
_FOR_TEACHERS = {"hypothesis", "tomlkit"}


def build(assignment: Assignment) -> tuple[str, bytes]:
    """The wheel's name and content."""
    files = {
        f"grader/{relative.as_posix()}": path.read_bytes()
        for path in sorted(_PACKAGE.rglob("*"))
        if path.is_file() and _LEFT_OUT.isdisjoint((relative := path.relative_to(_PACKAGE)).parts)
    }
    installed = metadata.distribution(_DISTRIBUTION)
    unneeded = _FOR_TEACHERS | (set() if assignment.rules.max_complexity else {"radon"})
    requirements = [
        requirement
        for requirement in installed.requires or ()
        if "extra" not in requirement and re.split(r"[^\w-]", requirement)[0] not in unneeded
    ]
    # With a version of its own, pip replaces the harness of an earlier kit.
    version = f"{grader.__version__}+kit{text.digest(requirements, *files.values())[:8]}"
    stem = f"{_DISTRIBUTION.replace('-', '_')}-{version}"
    headers = ["Metadata-Version: 2.1", f"Name: {_DISTRIBUTION}", f"Version: {version}"]
    headers.append(f"Requires-Python: {installed.metadata['Requires-Python']}")
    headers += [f"Requires-Dist: {requirement}" for requirement in requirements]
    information = {
        "METADATA": "\n".join(headers) + "\n",
        "WHEEL": "Wheel-Version: 1.0\nGenerator: kit\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": installed.read_text("entry_points.txt") or "",
    }
    files |= {f"{stem}.dist-info/{name}": content.encode() for name, content in information.items()}
    listing = [f"{name},sha256={_hash(data)},{len(data)}\n" for name, data in files.items()]
    record = f"{stem}.dist-info/RECORD"
    files[record] = "".join([*listing, f"{record},,\n"]).encode()
    return f"{stem}-py3-none-any.whl", zipped(files)


def zipped(files: Mapping[str, bytes], executable: Collection[str] = ()) -> bytes:
    """The same files always give the same bytes."""
    buffer = BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            info = ZipInfo(name)
            info.create_system = 3  # Unix, so that the mode counts
            info.external_attr = (0o100755 if name in executable else 0o100644) << 16
            archive.writestr(info, content, ZIP_DEFLATED)
    return buffer.getvalue()


def _hash(content: bytes) -> str:
    return urlsafe_b64encode(sha256(content).digest()).rstrip(b"=").decode()
