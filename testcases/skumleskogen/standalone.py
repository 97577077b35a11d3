"""Writes the modules that students run with plain Python: `python standalone.py`.

Each is forest.py with a practice forest, so its rules can't drift from the grader's.
"""

from pathlib import Path

from forest import FUNCTIONS

HERE = Path(__file__).parent
PRACTICE = {"skumleskogen": "forests/practice-1.json", "skumleskogen2": "forests/practice-2.json"}
TEMPLATE = '''"""Skumleskogen, with a practice forest. Keep this beside your script, unedited."""
{rules}

_FOREST = """{forest}"""

_walk = Walk(Forest(_FOREST))

__all__ = [
{exports}]

{bindings}'''


def source(module: str) -> str:
    rules = (HERE / "forest.py").read_text("utf-8").partition("\n")[2]
    return TEMPLATE.format(
        rules=rules,
        forest=(HERE / PRACTICE[module]).read_text("utf-8"),
        exports="".join(f'    "{name}",\n' for name in sorted(FUNCTIONS)),
        bindings="".join(f"{name} = _walk.{name}\n" for name in FUNCTIONS),
    )


if __name__ == "__main__":
    for name in PRACTICE:
        (HERE / f"{name}.py").write_text(source(name), "utf-8", newline="\n")
