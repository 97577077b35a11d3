"""Measures which statements of grader/sandbox/guest run. .ci/coverage uses it on a scratch copy.

    python .ci/guest_coverage.py instrument    rewrites the guest's modules IN PLACE
    python .ci/guest_coverage.py report        lists the statements that never ran

coverage.py can't work in a guest, which may not write outside its folder and is killed when it is
done. So each statement is made to set one byte of a file, which is mapped before confinement.
"""

import ast
import json
import sys
from collections import defaultdict
from pathlib import Path

GUEST = Path("grader/sandbox/guest")
HITS = Path("guest-hits.bin").resolve()
STATEMENTS = Path("guest-statements.json")
# The first holds the map. The self-test runs the second as a submission, which can't import it.
UNMEASURED = "__init__.py", "attempts.py"

# libc's mmap keeps no descriptor open, as Python's would.
MAP_THE_FILE = """
def _map_hits():
    import ctypes, os
    try:
        descriptor = os.open({path!r}, os.O_RDWR)
    except OSError:
        return bytearray({size})
    mmap = ctypes.CDLL(None).mmap
    mmap.restype = ctypes.c_void_p
    address = mmap(None, ctypes.c_size_t({size}), 3, 1, descriptor, ctypes.c_long(0))
    os.close(descriptor)
    return memoryview((ctypes.c_char * {size}).from_address(address)).cast("B")
HITS_ = _map_hits()
"""


def add_probes(path: Path, statements: list[tuple[str, int]]) -> None:
    """Put a probe before each statement in a function, and add that statement to the list."""
    tree = ast.parse(path.read_bytes())
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    for node in dict.fromkeys(node for function in functions for node in ast.walk(function)):
        for field in "body", "orelse", "finalbody":
            if isinstance(block := getattr(node, field, None), list):
                probed = []
                for statement in block:
                    if not is_constant(statement):
                        probed += ast.parse(f"HITS_[{len(statements)}] = 1").body
                        statements.append((str(path), statement.lineno))
                    probed.append(statement)
                setattr(node, field, probed)
    if functions:
        start = sum(getattr(node, "module", "") == "__future__" for node in tree.body) + 1
        dots = "." * len(path.relative_to(GUEST).parts)
        tree.body[start:start] = ast.parse(f"from {dots} import HITS_").body
        path.write_text(ast.unparse(tree), "utf-8")


def is_constant(statement: ast.stmt) -> bool:
    """Whether it is a docstring or `...`."""
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def instrument() -> None:
    statements: list[tuple[str, int]] = []
    for path in sorted(GUEST.rglob("*.py")):
        if path.name not in UNMEASURED:
            add_probes(path, statements)
    STATEMENTS.write_text(json.dumps(statements))
    HITS.write_bytes(bytes(len(statements)))
    with open(GUEST / "__init__.py", "a") as package:
        package.write(MAP_THE_FILE.format(path=str(HITS), size=len(statements)))


def report() -> None:
    hits = HITS.read_bytes()
    missed = defaultdict(list)
    for (path, line), hit in zip(json.loads(STATEMENTS.read_text()), hits, strict=True):
        if not hit:
            missed[path].append(line)
    for path, lines in missed.items():
        print(f"{path}: {', '.join(map(str, sorted(lines)))}")
    share = sum(hits) / len(hits)
    print(f"{sum(hits)} of the {len(hits)} statements in the guest's functions ran ({share:.0%}).")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["instrument"]:
            instrument()
        case ["report"]:
            report()
        case _:
            sys.exit(__doc__)
