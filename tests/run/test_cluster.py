"""A real Dask scheduler and two workers, on loopback."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from support import GRADER, ROOT, grader, needs_linux, results, wait_until, write

pytest.importorskip("distributed")
DASK = sys.executable, "-m", "dask"
LOCAL = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


@pytest.fixture
def cluster(tmp_path):
    with ExitStack() as stack:

        def start(*command):
            elsewhere = tmp_path / f"node-{len(list(tmp_path.glob('node-*')))}"
            elsewhere.mkdir()
            environment = os.environ | {"TMPDIR": str(elsewhere)}
            process = subprocess.Popen(
                command, cwd=elsewhere, env=environment, stderr=subprocess.DEVNULL
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        file = tmp_path / "scheduler.json"
        start(*DASK, "scheduler", *LOCAL, "--port", "0", "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        worker = *DASK, "worker", address, *LOCAL, "--nthreads", "1", "--no-nanny"
        yield address, [start(*worker), start(*worker)]


def verdicts(folder):
    return {
        s: [(c["verdict"], c["message"]) for c in r["cases"]] for s, r in results(folder).items()
    }


@needs_linux
@pytest.mark.slow
def test_a_cluster_gives_the_same_verdicts_and_survives_losing_a_worker(cluster, tmp_path):
    address, workers = cluster
    for student in "dies-at-zero", "left-a-test":
        shutil.copytree(ROOT / "submissions/dungeon" / student, Path("class", student))
    write(
        "class",
        {"nosy/program01.py": f"def ex1(*_):\n    open({str(tmp_path / 'scheduler.json')!r})"},
    )
    grader("new", "copy", "--from", "dungeon")
    grader("grade", "copy", "class", "--out", "here")

    command = *GRADER, "grade", "copy", "class", "--out", "there", "--scheduler", address
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        wait_until(
            lambda: list(tmp_path.glob("node-1/grader-*/*"))
        )  # It is in the middle of a case.
        workers[0].kill()
        for folder in "copy", "class":  # No worker needs the TA's files.
            shutil.rmtree(folder)
    assert process.returncode == 0
    assert verdicts("there") == verdicts("here")
    assert sorted(os.listdir("there/pictures")) == sorted(os.listdir("here/pictures")) != []
