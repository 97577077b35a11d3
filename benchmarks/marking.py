"""Times the marking server on a made-up class: `python benchmarks/marking.py [STUDENTS]`.

Two other markers have marked and annotated everyone, and this marker most of the class, so all the
files are at full size. It exits with status 1 if saving a mark or opening the next student takes
100 ms or more at the 95th percentile.
"""

import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import classes
from measuring import ENVIRONMENT, GRADER, Cost

LIMIT_MS = 100
ROUNDS = 50
CONFIG = """
title = "Marking"
file = "answer.py"
function = "f"
reference = "solution.py"
rubric = [{ name = "style", points = 4 }, { name = "design", points = 4 }]
case = [{ name = "one", args = [1] }, { name = "two", args = [2] }, { name = "big", args = [9] }]
"""
HELPERS = "".join(f"def step{n}(x):\n    y = x + {n}\n    return y - {n}\n\n\n" for n in range(15))


def write_class(folder: Path, count: int, unmarked: int = ROUNDS) -> None:
    sources = [f"{HELPERS}def f(x):\n    return step1(x) + {n} - {n}\n" for n in range(count)]
    classes.write(folder, CONFIG, "def f(x):\n    return x\n", "answer.py", sources)
    subprocess.run([GRADER, "record", "assignment"], cwd=folder, check=True, capture_output=True)
    command = GRADER, "grade", "assignment", "class", "--out", "results"
    subprocess.run(command, cwd=folder, capture_output=True)

    notes = 'notes = [{ line = 2, text = "Name this number." }]'
    (folder / "results/marks").mkdir(exist_ok=True)
    for marker, item, first in (
        ("ada", "design", 0),
        ("ben", "design", 0),
        ("me", "style", unmarked),
    ):
        tables = [
            f"[student.s{n}]\nmarks = {{ {item} = 3 }}\n{notes}\n" for n in range(first, count)
        ]
        (folder / f"results/marks/{marker}.toml").write_text("\n".join(tables))


def measure(root: str, rounds: int) -> dict[str, list[float]]:
    """The milliseconds that each step took, in each round."""
    times = defaultdict(list)
    opener = build_opener(ProxyHandler({}))

    def timed(step: str, *requests: str | Request) -> str:
        """Returns the name of the page that the first request ended at."""
        began = time.perf_counter()
        addresses = []
        for request in requests:
            with opener.open(request) as response:
                response.read()
                addresses.append(response.url)
        times[step].append(1000 * (time.perf_counter() - began))
        return str(urlsplit(addresses[0]).path.rpartition("/")[2])

    def change(**message: object) -> Request:
        headers = {"Content-Type": "application/json"}
        return Request(f"{root}change", json.dumps(message).encode(), headers)

    page = timed("open the class page", f"{root}index.html")
    for _ in range(rounds):
        page = timed(
            "open the next student", f"{root}next?item=style&after={page}", f"{root}roster.js"
        )
        student = page.removesuffix(".html")
        timed("save a note", change(type="note", student=student, line=3, text="Why?", deduct=1))
        timed("save a mark", change(type="mark", students=[student], item="style", points=2))
    return times


def mark(folder: Path, rounds: int) -> tuple[dict[str, list[float]], Cost]:
    """Mark that many students on a new server. Returns the steps' times, and its cost."""
    command = GRADER, "review", folder / "results", "--marker", "me", "--no-browser"
    began = time.perf_counter()
    with subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            address = next(line for line in server.stdout if line.startswith("http"))
            started = {"start the server": [1000 * (time.perf_counter() - began)]}
            times = started | measure(address.strip().removesuffix("index.html"), rounds)
        finally:
            server.kill()
        _, _, usage = os.wait4(server.pid, 0)
    wall = time.perf_counter() - began
    return times, Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def main(count: int) -> bool:
    with TemporaryDirectory() as temporary:
        write_class(Path(temporary), count)
        times, _cost = mark(Path(temporary), ROUNDS)

    print(f"{count} students")
    for step in "start the server", "open the class page":
        print(f"{step}: {times.pop(step)[0]:.0f} ms")
    slow = {step: quantiles(each, n=20)[-1] for step, each in times.items()}
    for step, each in times.items():
        print(f"{step}: median {median(each):.0f} ms, 95th percentile {slow[step]:.0f} ms")
    return max(slow.values()) < LIMIT_MS


if __name__ == "__main__":
    sys.exit(0 if main(int(sys.argv[1]) if sys.argv[1:] else 2000) else 1)
