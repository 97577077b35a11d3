"""Times a workload through each way into the grader, and under plain pytest."""

import shutil
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from measuring import BIN, CORES, ENVIRONMENT, Cost, pytest_at_its_best, pytest_on_each, run
from workloads.model import Workload, own_copy, write

_SAMPLED_STUDENTS = 8  # Plain pytest runs this many at each turn, and its time is scaled up.
# This runs in another process, because a child's peak memory starts from its parent's.
_REQUIRE_VERDICT = """
import json, sys
submissions = json.load(open(sys.argv[1]))["submissions"]
sys.exit({case["verdict"] for each in submissions for case in each["cases"]} != {sys.argv[2]})
"""
_API = "import sys; from grader import api; api.grade(*sys.argv[1:])"


class Bench(NamedTuple):
    """A workload in a folder, and the version of the grader that is to be timed on it."""

    workload: Workload
    folder: Path
    bin_folder: Path = BIN

    @property
    def assignment(self) -> Path:
        return self.folder / "assignment"

    @property
    def students(self) -> Path:
        return self.folder / "class"

    @property
    def failure_status(self) -> int:
        """The exit status of pytest, and of `grader check`."""
        return 0 if self.workload.verdict == "passed" else 1

    def write(self) -> None:
        write(self.assignment, self.workload.assignment)
        for number in range(self.workload.students):
            write(self.students / f"s{number}", own_copy(self.workload.submission, number))
        if self.workload.is_recorded:
            run(self.bin_folder / "grader", "record", self.assignment)

    def require_verdicts(self, out: str) -> None:
        run(sys.executable, "-c", _REQUIRE_VERDICT, f"{out}/results.json", self.workload.verdict)


def plain_pytest(bench: Bench, students: int) -> Cost:
    """Each student's folder is a new copy, as it is in a new download."""
    count = min(students, _SAMPLED_STUDENTS)
    with TemporaryDirectory() as scratch:
        copies = [Path(scratch, f"s{number}") for number in range(count)]
        tests = bench.workload.pytest_files(bench.assignment)
        for copy in copies:
            shutil.copytree(bench.students / copy.name, copy)
            write(copy, tests)
        return pytest_on_each(copies, bench.failure_status).times(students / count)


def grade(bench: Bench, *options: str) -> Cost:
    with TemporaryDirectory() as out:
        arguments = bench.assignment, bench.students, "--out", out, *options
        cost = run(bench.bin_folder / "grader", "grade", *arguments)
        bench.require_verdicts(out)
    return cost


def api(bench: Bench) -> Cost:
    with TemporaryDirectory() as out:
        cost = run(
            bench.bin_folder / "python", "-P", "-c", _API, bench.assignment, bench.students, out
        )
        bench.require_verdicts(out)
    return cost


def plugin(bench: Bench) -> Cost:
    options = f"--assignment={bench.assignment}", f"--submission={bench.students}"
    plugins = "-p", "grader.pytest_plugin", "-p", "pytest_timeout"
    with TemporaryDirectory() as scratch:
        return pytest_at_its_best(
            Path(scratch),
            *plugins,
            *options,
            status=bench.failure_status,
            bin_folder=bench.bin_folder,
        )


def cluster(bench: Bench) -> Cost:
    """The cluster is running already, on the same cores. Its processor time is left out."""
    with _local_cluster(bench.bin_folder) as address:
        return grade(bench, "--scheduler", address)


def check(bench: Bench, *options: str) -> Cost:
    command = bench.bin_folder / "grader", "check", bench.assignment, bench.students / "s0"
    with TemporaryDirectory() as scratch:
        return run(*command, *options, cwd=Path(scratch), status=bench.failure_status)


def gradescope(bench: Bench) -> Cost:
    with TemporaryDirectory() as root:
        shutil.copytree(bench.assignment, Path(root, "source/assignment"))
        shutil.copytree(bench.students / "s0", Path(root, "submission"))
        Path(root, "results").mkdir()
        return run(bench.bin_folder / "grader", "gradescope-run", root)


@contextmanager
def _local_cluster(bin_folder: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    dashboard = "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    scheduler = "scheduler", "--host", "127.0.0.1", "--port", str(port), *dashboard
    worker = "worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", *dashboard
    wait = f"import distributed; distributed.Client({address!r}).wait_for_workers({CORES})"
    with ExitStack() as stack:
        for arguments in scheduler, *[worker] * CORES:
            process = subprocess.Popen(
                [bin_folder / "dask", *arguments], env=ENVIRONMENT, stderr=subprocess.DEVNULL
            )
            stack.enter_context(process)
            stack.callback(process.terminate)
        run(bin_folder / "python", "-c", wait)
        yield address


class Interface(NamedTuple):
    measure: Callable[[Bench], Cost]
    takes_a_class: bool  # If not, it takes one student, and so does plain pytest.


INTERFACES = {
    "grade": Interface(grade, True),
    "api": Interface(api, True),
    "plugin": Interface(plugin, True),
    "portable": Interface(lambda bench: grade(bench, "--portable"), True),
    "cluster": Interface(cluster, True),
    "check": Interface(check, False),
    "portable-check": Interface(lambda bench: check(bench, "--portable"), False),
    "gradescope": Interface(gradescope, False),
}
