"""Plants 30 disguised copies in a class, and counts those in the top 50 of `grader similar`.

python benchmarks/similar.py                     a made-up class of 2,000
python benchmarks/similar.py --files 'GLOB'      a class of your own, one file for each student

It also reports the command's processor time and peak memory. Linux only.
"""

import argparse
import ast
import glob
import json
import os
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path
from random import Random

from similar_disguises import MIXES, disguise

COPIES = 30
TOP = 50
LEAST_STATEMENTS = 15  # A file with fewer is not copied: it is little more than the starter.
SETTINGS = 'file = "answer.py"\nfunction = "solve"\n[[case]]\nname = "one"\nargs = [1]\n'
VARIABLES = ["rows", "seen", "total", "best", "item", "key", "count"]
# The made-up students all draw on these, the first ones most, so that their work overlaps.
LINES = [
    "{a} = {b}[{c}]", "{a} += {n}", "{a}.append({b})", "{a} = len({b}) - {n}", "{a}[{b}] = {c}",
    "{a} = max({b}, {c})", "{a} = {b}.get({c}, {n})", "{a} = sorted({b})[:{n}]",
    "{a}, {b} = {b}, {c}", "{a} = [x + {n} for x in {b} if x != {c}]", "{a} = ({b} + {c}) // {n}",
]  # fmt: skip
BLOCKS = ["for {a} in {b}:", "if {a} in {b}:", "for {a} in range({n}, {b}):", "while {a} < {b}:"]


def made_up_line(templates: list[str], random: Random) -> str:
    weights = [1 / rank for rank in range(1, len(templates) + 1)]
    a, b, c = random.sample(VARIABLES, 3)
    return random.choices(templates, weights)[0].format(a=a, b=b, c=c, n=random.randint(1, 4))


def made_up_program(random: Random) -> str:
    """About 130 lines that look like a solution. They are never run."""
    lines = []
    names = [f"step{number}" for number in range(random.randint(3, 7))]
    for name in names:
        lines.append(f"def {name}(rows, key):")
        for _ in range(random.randint(3, 7)):
            lines.append("    " + made_up_line(LINES, random))
            lines.append("    " + made_up_line(BLOCKS, random))
            lines += ["        " + made_up_line(LINES, random) for _ in range(random.randint(1, 4))]
        lines.append(f"    return {random.choice(VARIABLES)}\n")
    lines.append("def solve(rows):")
    lines += [f"    rows = {name}(rows, {random.randint(0, 3)})" for name in names]
    return "\n".join([*lines, "    return rows\n"])


def plant(files: dict[str, bytes], mixes: list[list[str]], random: Random) -> list[set[str]]:
    """Add the copies to `files`, and return each one's pair of ids."""
    originals = {}
    defined: Counter[str] = Counter()
    for student, content in files.items():
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(content)
        except (SyntaxError, ValueError):
            continue
        defined.update({node.name for node in tree.body if isinstance(node, ast.FunctionDef)})
        if sum(isinstance(node, ast.stmt) for node in ast.walk(tree)) >= LEAST_STATEMENTS:
            originals[student] = ast.unparse(tree)
    asked_for = {name for name, count in defined.items() if count > len(files) / 2}
    planted = []
    for number, student in enumerate(random.sample(sorted(originals), COPIES)):
        copy = disguise(originals[student], mixes[number % len(mixes)], asked_for, random)
        files[f"t{number}"] = copy.encode()
        planted.append({student, f"t{number}"})
    return planted


def measure(files: dict[str, bytes], mixes: list[list[str]], seed: int, folder: Path) -> str:
    planted = plant(files, mixes, Random(seed))
    (folder / "assignment.toml").write_text(SETTINGS)
    for student, content in files.items():
        (folder / "class" / student).mkdir(parents=True)
        (folder / "class" / student / "answer.py").write_bytes(content)
    command = [sys.executable, "-m", "grader", "similar", ".", "class", "--out", "out"]
    child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise SystemExit("grader similar failed")
    pairs = json.loads((folder / "out/similar.json").read_text())["pairs"]
    found = sum(set(pair["students"]) in planted for pair in pairs[:TOP])
    page_bytes = (folder / "out/similar.html").stat().st_size
    return (
        f"{len(files)} submissions, seed {seed}: {found} of {COPIES} copies in the top {TOP}; "
        f"{usage.ru_utime + usage.ru_stime:.1f} s of processor time; "
        f"{usage.ru_maxrss / 1024:.0f} MB; page {page_bytes / 1e6:.1f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", metavar="GLOB")
    parser.add_argument("--students", type=int, default=2000, help="in the made-up class")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rewrite", action="store_true", help="reword each copy's statements too")
    options = parser.parse_args()
    mixes = MIXES
    if options.rewrite:
        mixes = [["rewrite", *mix] for mix in MIXES]
    if options.files:
        contents = [Path(path).read_bytes() for path in sorted(glob.glob(options.files))]
    else:
        random = Random(options.seed)
        contents = [made_up_program(random).encode() for _ in range(options.students - COPIES)]
    files = {f"s{number}": content for number, content in enumerate(contents)}
    with tempfile.TemporaryDirectory() as folder:
        print(measure(files, mixes, options.seed, Path(folder)))


if __name__ == "__main__":
    main()
