"""Defines `grader.check` in a running notebook. The notebook's first cell runs this file.

It logs the cells that the kernel runs, and sends them to `grader check-cells` in another process.
So it needs no notebook file, and only the standard library and IPython, in any version.
"""

import hashlib
import json
import os
import site
import subprocess
import sys
import sysconfig
import venv
import zipfile
from base64 import b64decode
from importlib import metadata, util
from pathlib import Path
from types import ModuleType
from typing import Any

import IPython.display

KIT = Path(__file__).resolve().parent.parent
WHEEL = KIT / "harness" / "${wheel}"
INSTALLING = """${installing}"""
DOWNLOAD = """${download}"""
EXPORTED = """${exported}"""
ipython: Any = IPython  # Its functions have no type annotations.


class CellLog:
    """Each run of a cell since the kernel started, as the records of `notebooks/session.py`."""

    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._history = shell.history_manager.input_hist_raw
        self.runs = [{"number": n, "source": source} for n, source in enumerate(self._history) if n]
        shell.events.register("pre_run_cell", self._add)

    def _add(self, info: Any) -> None:
        if not info.store_history:  # Such as the body of a cell magic.
            return
        # The front end says which cell this is. JupyterLab also says which have been deleted.
        sent = getattr(self._shell, "parent_header", {}).get("metadata", {})
        cell_id = sent.get("cellId") or sent.get("colab", {}).get("cell_id") or ""
        deleted = sent.get("deletedCells") or ()
        self.runs = [run for run in self.runs if run.get("id") not in deleted]
        self.runs.append({"number": len(self._history), "source": info.raw_cell, "id": cell_id})


class Checker:
    """The notebook's `grader`. It has the methods that otter-grader's notebooks call."""

    def __init__(self, python: str, notebook: Path, log: CellLog) -> None:
        self._python = python
        self._notebook = notebook
        self._log = log

    def check(self, question: str = "") -> None:
        """Show the feedback on one question, or on all of them."""
        command = [self._python, "-P", "-m", "grader", "check-cells", str(KIT / "assignment")]
        finished = subprocess.run(
            [*command, self._notebook.name],
            input=json.dumps({"question": question, "runs": self._log.runs}),
            cwd=self._notebook.parent,
            env={**os.environ, "PYTHONIOENCODING": "utf-8"},
            capture_output=True,
            encoding="utf-8",
        )
        print(finished.stderr, end="", file=sys.stderr)
        if finished.returncode == 0:
            feedback = json.loads(finished.stdout)
            print(feedback["text"], end="")
            for picture in feedback["pictures"]:
                ipython.display.display(ipython.display.Image(b64decode(picture)))

    def check_all(self) -> None:
        self.check()

    def export(self, *_: Any, files: Any = (), run_tests: bool = False, **_options: Any) -> None:
        """Write a zip to hand in, with the saved notebook and `files`."""
        if run_tests:
            self.check()
        if "google.colab" in sys.modules:  # The file here is the kit's, with no answers in it.
            print(DOWNLOAD)
            return
        path = self._notebook.with_suffix(".zip")
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(self._notebook, self._notebook.name)
            for name in files:
                for file in [Path(name), *Path(name).rglob("*")]:
                    archive.write(file)
        print(EXPORTED.format(zip=path.name, notebook=self._notebook.name))


def start(notebook: str) -> Checker:
    """Set the checks up for a notebook, given its path in the kit. It is safe to call again."""
    shell = ipython.get_ipython()
    if not hasattr(shell, "grader_cell_log"):
        shell.grader_cell_log = CellLog(shell)
    os.chdir((KIT / notebook).parent)  # In Colab, the kit may have been unpacked in a subfolder.
    checker = Checker(_python_with_grader(), KIT / notebook, shell.grader_cell_log)
    # An otter-grader notebook goes on with `import otter` and `grader = otter.Notebook(...)`.
    sys.modules["otter"] = otter = ModuleType("otter")
    vars(otter)["Notebook"] = lambda *_, **_options: checker
    return checker


def _python_with_grader() -> str:
    """The kernel's Python if it has this kit's grader, or else a virtual environment that does.

    Installing into the kernel's environment could upgrade IPython under it, which breaks Colab.
    """
    name, version = WHEEL.name.split("-")[:2]
    if any(each.version == version for each in metadata.distributions(name=name)):
        return sys.executable
    key = hashlib.sha256(f"{WHEEL.name} {sys.prefix} {sys.version}".encode()).hexdigest()[:16]
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", name, key)
    paths = sysconfig.get_paths("venv", {"base": str(home), "platbase": str(home)})
    python = str(Path(paths["scripts"], "python"))
    if not (home / "installed").exists():
        print(INSTALLING, flush=True)
        venv.create(home, clear=True, symlinks=os.name != "nt", with_pip=not util.find_spec("pip"))
        # It sees the kernel's libraries too, so the checks use the same versions as the notebook.
        libraries = [*site.getsitepackages(), site.getusersitepackages()]
        lines = [f"{folder}\n" for folder in sys.path if folder in libraries]
        Path(paths["purelib"], "kernel.pth").write_text("".join(lines), "utf-8")
        pip = [python, "-m", "pip", "install", "--quiet", str(WHEEL)]
        finished = subprocess.run(pip, capture_output=True, text=True, errors="replace")
        if finished.returncode:
            raise RuntimeError(f"pip install failed:\n{finished.stderr}")
        (home / "installed").touch()
    sys.path.append(paths["purelib"])  # For any of the course's libraries that the kernel lacks.
    return python
