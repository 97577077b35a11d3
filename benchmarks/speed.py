"""Times the grader beside plain pytest, and prints the tables in docs/measurements.md.

It needs Linux and two cores. `workloads/__init__.py` names the workloads.
"""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from interfaces import INTERFACES, Bench, plain_pytest
from measuring import in_turns, use_two_cores
from workloads import WORKLOADS


def parse_options() -> Namespace:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    parser.add_argument("--via", nargs="+", default=["grade"], choices=INTERFACES)
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument(
        "--against",
        type=lambda checkout: Path(checkout).absolute() / ".venv/bin",
        metavar="CHECKOUT",
        help="compare with another version of the grader, which has its own .venv",
    )
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="write the workloads there")
    options = parser.parse_args()
    if unknown := set(options.names) - WORKLOADS.keys():
        parser.error(f"there is no workload {min(unknown)}")
    return options


def compare(bench: Bench, via: str, options: Namespace) -> str:
    """One row of the table."""
    interface = INTERFACES[via]
    students = bench.workload.students if interface.takes_a_class else 1
    yardstick = partial(plain_pytest, bench, students)
    if options.against:
        yardstick = partial(interface.measure, bench._replace(bin_folder=options.against))
    turns = options.turns if interface.takes_a_class else 3 * options.turns
    ours, theirs = in_turns(turns, partial(interface.measure, bench), yardstick)
    cells = bench.workload.title, via, students, ours, theirs, f"{theirs.wall / ours.wall:.1f}"
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    options = parse_options()
    use_two_cores()
    print("| Work | Through | Students | Grader (processor) | Yardstick | Times as fast |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name in options.names or WORKLOADS:
        with TemporaryDirectory() as scratch:
            bench = Bench(WORKLOADS[name](), (options.keep or Path(scratch)).absolute() / name)
            if not bench.folder.exists():
                bench.write()
            for via in options.via:
                print(compare(bench, via, options), flush=True)


if __name__ == "__main__":
    main()
