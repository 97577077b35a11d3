"""Writes the modules that students run with plain Python: `python standalone.py`.

Each is forest.py with a practice forest, so its rules can't drift from the grader's.
"""

from pathlib import Path

HERE = Path(__file__).parent
PRACTICE = {"skumleskogen": "forests/practice-1.json", "skumleskogen2": "forests/practice-2.json"}
TEMPLATE = '''"""Skumleskogen, with a practice forest. Keep this file beside your script, and don't edit it."""
{rules}

_FOREST = """{forest}"""

__all__ = list(FUNCTIONS)
_walk = Walk(Forest(_FOREST))
globals().update({{name: getattr(_walk, name) for name in FUNCTIONS}})
'''


def source(module: str) -> str:
    rules = (HERE / "forest.py").read_text("utf-8").partition("\n")[2]
    return TEMPLATE.format(rules=rules, forest=(HERE / PRACTICE[module]).read_text("utf-8"))


if __name__ == "__main__":
    for name in PRACTICE:
        (HERE / f"{name}.py").write_text(source(name), "utf-8", newline="\n")
