"""Checks that a kit of each kind, made on Linux, tells a student on any system the same.

    python .ci/kits.py make FOLDER     on Linux, with the grader installed
    python .ci/kits.py check FOLDER    on the other system, with FOLDER/harness/*.whl installed

`make` writes one kit for each trial, with a made-up submission in it, and notes what Linux says.
.ci/wine and the GitHub workflow both use this script.
"""

import difflib
import json
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

KINDS = "call", "code", "program", "world", "tests", "homework"
CHECK = "grader", "check", "--jobs", "1"
TRIALS_AT_ONCE = 4
# The plugin's own backstop counts wall time, and Wine on a busy machine takes minutes to start.
PYTEST = "pytest", "--grader-time-scale=10"
LINUX_SAID = "linux.json"


@dataclass
class Trial:
    """One command, run in a kit. It must end with `status`, and print each of `words`.

    A trial with no `words` must print just what it printed on Linux.
    """

    name: str
    kind: str
    submission: str  # a folder of the assignment's made-up submissions
    status: int
    command: tuple[str, ...] = CHECK
    files: dict[str, str] = field(default_factory=dict)  # written over that submission
    words: tuple[str, ...] = ()


def faulty_call(name: str, body: str, *words: str, command: tuple[str, ...] = CHECK) -> Trial:
    """A trial of one case, with `body` as line 2 of the function. Each stops by itself."""
    files = {"words.py": f"def count_words(path):\n    {body}\n"}
    one_case = ("--case", "one-line") if command == CHECK else ()
    return Trial(name, "call", "made-up-right", 1, command + one_case, files, words)


LONG_LOOP = "for _ in range(10**9): pass"
OUTSIDE_CP1252 = "żółć 日本語 ✓"
TRIALS = [
    *(Trial(f"{kind}-right", kind, "made-up-right", 0) for kind in KINDS),
    *(Trial(f"{kind}-wrong", kind, "made-up-wrong", 1) for kind in KINDS),
    Trial("two-workers", "homework", "made-up-wrong", 1, ("grader", "check", "--jobs", "2")),
    Trial("homework-pytest", "homework", "made-up-right", 0, PYTEST, words=("passed",)),
    Trial("tests-pytest", "tests", "made-up-right", 0, PYTEST, words=("3 passed",)),
    Trial("debug", "program", "made-up-right", 0, (*CHECK, "--debug", "--case", "three-numbers")),
    faulty_call("long-loop", LONG_LOOP, "timeout", "line 2"),
    faulty_call("long-call", "return sum(range(3 * 10**9))", "timeout", "line 2"),
    faulty_call(
        "memory",
        "return [b'x' * 10**7 for _ in range(100)], sum(range(10**8))",
        "MB of memory",
        "line 2",
        command=(*CHECK, "--case", "one-line", "--time-scale", "10"),
    ),
    faulty_call("redirected", f"raise ValueError('{OUTSIDE_CP1252}')", OUTSIDE_CP1252),
    faulty_call(
        "redirected-pytest",
        f"raise ValueError('{OUTSIDE_CP1252}')",
        f"ValueError: {OUTSIDE_CP1252}",
        command=PYTEST,
    ),
    Trial(
        "short-sleeps",
        "program",
        "made-up-right",
        1,
        (*CHECK, "--case", "no-numbers"),
        {"average.py": "import time\nfor _ in range(70):\n    time.sleep(0.05); sum(range(10**5))"},
        ("timeout", "line 3"),
    ),
    Trial(
        "world-long-loop",
        "world",
        "made-up-right",
        1,
        (*CHECK, "--case", "zero"),
        {"guess.py": f"import oracle\n{LONG_LOOP}"},
        ("timeout", "line 2"),
    ),
    Trial(
        "tests-long-loop",
        "tests",
        "made-up-right",
        1,
        (*CHECK, "--case", "test_a_new_stack_is_empty"),
        {"stack.py": f"class Stack:\n    def __init__(self):\n        {LONG_LOOP}"},
        ("timeout", "line 3"),
    ),
]


def run(folder: Path, *command: str) -> tuple[int, list[str]]:
    """Run a module with this Python. Returns its status and lines, less what names the system."""
    done = subprocess.run(
        [sys.executable, "-m", *command],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    lines = [line.partition(" Isolation: ")[0] for line in done.stdout.splitlines()]
    return done.returncode, [line for line in lines if not line.startswith("Report: ")]


def make(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for kind in KINDS:
            for command in ("new", "--kind", kind, kind), ("handout", kind, f"{kind}-kit"):
                status, lines = run(scratch, "grader", *command)
                if status:
                    sys.exit("\n".join(lines))
        shutil.copytree(scratch / "tests-kit/harness", folder / "harness")
        for trial in TRIALS:
            kit = folder / trial.name
            shutil.copytree(scratch / f"{trial.kind}-kit", kit)
            submission = scratch / trial.kind / "submissions" / trial.submission
            shutil.copytree(submission, kit, dirs_exist_ok=True)
            for file, source in trial.files.items():
                (kit / file).write_text(source, "utf-8")
    compared = [trial for trial in TRIALS if not trial.words]
    said = {trial.name: run(folder / trial.name, *trial.command)[1] for trial in compared}
    (folder / LINUX_SAID).write_text(json.dumps(said))


def faults(trial: Trial, folder: Path) -> list[str]:
    """Run a trial, and return lines that say what is amiss, if anything is."""
    status, lines = run(folder / trial.name, *trial.command)
    if status != trial.status:
        return [f"The exit status is {status}, not {trial.status}:", *lines]
    if not trial.words:
        on_linux = json.loads((folder / LINUX_SAID).read_text())[trial.name]
        return list(difflib.unified_diff(on_linux, lines, "Linux", "here", lineterm=""))
    missing = [word for word in trial.words if not any(word in line for line in lines)]
    if missing:
        return [f"It doesn't say {missing}:", *lines]
    return []


def check(folder: Path, names: list[str]) -> None:
    """Run the named trials, or all of them."""
    chosen = [trial for trial in TRIALS if trial.name in names or not names]
    passed = 0
    with ThreadPoolExecutor(TRIALS_AT_ONCE) as pool:
        outcomes = pool.map(lambda trial: faults(trial, folder), chosen)
        for trial, found in zip(chosen, outcomes, strict=True):
            passed += not found
            print("FAILED" if found else "ok    ", trial.name, flush=True)
            for line in found:
                print("    " + line.encode("ascii", "backslashreplace").decode(), flush=True)
    print(f"{passed} of {len(chosen)} trials passed on {sys.platform}")
    sys.exit(0 if chosen and passed == len(chosen) else 1)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["make", where]:
            make(Path(where))
        case ["check", where, *only]:
            check(Path(where), only)
        case _:
            sys.exit(__doc__)
