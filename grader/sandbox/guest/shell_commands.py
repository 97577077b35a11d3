"""Runs a notebook's shell commands, such as `!unzip data.zip`. They are confined as the guest is.

A line that installs or downloads is skipped whole. It can't work without a network, and it could
empty a file that the teacher provides, as `curl URL > data.csv` would.
"""

import os
import re
import shutil
import subprocess
import sys

_INSTALL = re.compile(
    r"\b(?:pip[\d.]*|conda|mamba|micromamba|uv|apt|apt-get|brew|npm)['\"]? (?:.* )?"
    r"(?:install|uninstall|add|update|upgrade|list|freeze|show)\b"
)
_DOWNLOAD = re.compile(
    r"\b(?:wget|curl|gdown|gsutil|kaggle) |\bgit (?:clone|pull|fetch)\b|-m \S+ download\b"
)
_REMOVE = re.compile(r"(?:^|[;&|])\s*rm ")


def run(script: str, notebook_source: str) -> str:
    """Returns what the commands print. As in Jupyter, a failing command does not fail its cell."""
    skipped = [_INSTALL, _DOWNLOAD]
    if _DOWNLOAD.search(notebook_source):  # What it removes would never be downloaded again.
        skipped.append(_REMOVE)
    lines = script.replace("\\\n", "").split("\n")
    lines = [":" if any(each.search(line) for each in skipped) else line for line in lines]
    if set(lines) <= {":", ""}:
        return ""
    folders = os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)
    try:
        finished = subprocess.run(
            "\n".join(lines),
            shell=True,
            executable=shutil.which("bash", path=os.defpath),
            env=os.environ | {"PATH": os.pathsep.join(folders)},
            input=b"",
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    except OSError as error:  # This machine has no shell that the guest may start.
        return f"{error}\n"
    return finished.stdout.decode(errors="replace")
