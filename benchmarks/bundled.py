"""Times the two bundled assignments: their made-up classes, and a student's check. Linux only.

    python benchmarks/bundled.py [CHECKOUT]

CHECKOUT is another version of the grader to compare with, which has its own .venv. Plain pytest is
no yardstick here, since it would never finish the submissions that have an endless loop.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import Cost, in_turns, run, use_two_cores

HERE = Path(__file__).resolve().parents[1]
SOLUTIONS = {"dungeon": "program01.py", "skumleskogen": "oving10.py"}


def grade(name: str, checkout: Path) -> Cost:
    folders = checkout / "testcases" / name, checkout / "submissions" / name
    with TemporaryDirectory() as out:
        return run(checkout / ".venv/bin/grader", "grade", *folders, "--out", out)


def check(name: str, options: list[str], checkout: Path) -> Cost:
    files = checkout / "testcases" / name, checkout / "reference" / name / SOLUTIONS[name]
    with TemporaryDirectory() as scratch:
        return run(checkout / ".venv/bin/grader", "check", *files, *options, cwd=Path(scratch))


def show(work: str, turns: int, measure: Callable[[Path], Cost], checkouts: list[Path]) -> None:
    costs = in_turns(turns, *(partial(measure, checkout) for checkout in checkouts))
    print(f"| {work} | {' | '.join(map(str, costs))} |", flush=True)


def main() -> None:
    checkouts = [HERE, *(Path(other).absolute() for other in sys.argv[1:])]
    use_two_cores()
    print(f"| Work | {' | '.join(map(str, checkouts))} |")
    for name in SOLUTIONS:
        show(f"`grade {name}`", 3, partial(grade, name), checkouts)
        for options in [], ["--portable"]:
            command = " ".join(["check", name, *options])
            show(f"`{command}`", 9, partial(check, name, options), checkouts)


if __name__ == "__main__":
    main()
