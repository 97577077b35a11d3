"""What `grader hunt` finds.

    python benchmarks/hunting.py [mistakes MISTAKE ...]    # each known mistake of the dungeon
    python benchmarks/hunting.py class ASSIGNMENT FOLDER   # a folder for each student

For a class, each finding is printed, so that it can be checked against the statement.
"""

import argparse
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

from grader.authoring import record
from grader.intake.reading import read_one
from grader.loading import load as loading
from grader.probe import hunt
from grader.probe.trials import Budget
from grader.run.config import GradingConfig
from grader.run.runner import CaseRunner
from grader.sandbox import Isolation

SECONDS = 25  # the command's default


def hunt_mistake(options: argparse.Namespace, mistake: str) -> str:
    dungeon = loading.load_unrecorded("dungeon")
    (exercise,) = dungeon.exercises
    work = record.mistaken_work(exercise)[mistake]
    config = GradingConfig(dungeon, Isolation.detect())
    began = time.perf_counter()
    found = hunt.hunt(config, exercise, work, seed=options.seed, budget=Budget(SECONDS))
    took = f"{time.perf_counter() - began:5.1f} s {found.tried:5} maps"
    if not found.catch:
        return f"{mistake:32} {took}  NOT FOUND"
    rows = found.catch.example.files["map.txt"].splitlines()[1:]
    shrunk = "" if found.finished else "  (still shrinking)"
    return f"{mistake:32} {took}  {len(rows)} by {len(rows[0].split())}{shrunk}"


def hunt_mistakes(options: argparse.Namespace) -> None:
    names = options.mistakes or list(loading.load_unrecorded("dungeon").hints)
    with ProcessPoolExecutor(2) as pool:
        for line in pool.map(partial(hunt_mistake, options), names):
            print(line, flush=True)


def hunt_class(options: argparse.Namespace) -> None:
    assignment = loading.load(options.assignment)
    config = GradingConfig(assignment, Isolation.detect())
    budget = Budget(inputs=options.inputs)
    counts: Counter[str] = Counter()
    for folder in sorted(options.folder.iterdir())[:: options.every]:
        submission = read_one(folder, assignment, required=False)
        for exercise, work in zip(assignment.exercises, submission.work, strict=True):
            if work.problem:
                continue
            with closing(CaseRunner(config)) as runner:
                graded = (runner.grade(work, case) for case in exercise.cases)
                passes = all(each.result().passed for each in graded)
            found = hunt.hunt(config, exercise, work, seed=options.seed, budget=budget)
            outcome = "passes the cases" if passes else "fails a case"
            outcome += ", caught" if found.catch else ", not caught"
            counts[f"{exercise.prefix} {outcome}"] += 1
            print(f"{folder.name} {exercise.prefix} {outcome}, {found.tried} inputs", flush=True)
            if found.catch:
                message = found.catch.judged.result().message.partition("\n")[0]
                print(f"    {found.catch.example.table!r:.200}\n    {message:.200}", flush=True)
    for outcome, count in sorted(counts.items()):
        print(f"{count:4} {outcome}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    commands = parser.add_subparsers()
    mistakes = commands.add_parser("mistakes")
    mistakes.add_argument("mistakes", nargs="*")
    mistakes.set_defaults(run=hunt_mistakes)
    whole_class = commands.add_parser("class")
    whole_class.add_argument("assignment")
    whole_class.add_argument("folder", type=Path)
    whole_class.add_argument("--every", type=int, default=1, help="take only each n-th student")
    whole_class.add_argument("--inputs", type=int, default=100, help="for each hunt")
    whole_class.set_defaults(run=hunt_class)
    parser.set_defaults(run=hunt_mistakes, mistakes=[])
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
