"""How soon, and how small, `grader hunt` finds a map for each known dungeon mistake.

python benchmarks/hunting.py [SEED] [MISTAKE ...]
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from grader.authoring import hunt, record
from grader.engine import loading
from grader.engine.config import GradingConfig
from grader.sandbox import Isolation

SECONDS = 25  # the command's default


def measure(seed: int, mistake: str) -> str:
    dungeon = loading.load_unrecorded("dungeon")
    work = record.mistaken_work(dungeon.exercises[0])[mistake]
    began = time.perf_counter()
    config = GradingConfig(dungeon, Isolation.detect())
    found = hunt.hunt(config, dungeon.exercises[0], work, seed=seed, seconds=SECONDS)
    took = f"{time.perf_counter() - began:5.1f} s {found.tried:5} maps"
    if not found.catch:
        return f"{mistake:32} {took}  NOT FOUND"
    rows = found.catch.example.files["map.txt"].splitlines()[1:]
    shrunk = "" if found.shrunk else "  (still shrinking)"
    return f"{mistake:32} {took}  {len(rows)} by {len(rows[0].split())}{shrunk}"


if __name__ == "__main__":
    names = sys.argv[2:] or list(loading.load_unrecorded("dungeon").hints)
    with ProcessPoolExecutor(2) as pool:
        for line in pool.map(partial(measure, int((sys.argv[1:] or ["0"])[0])), names):
            print(line, flush=True)
