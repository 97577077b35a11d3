"""Gives `grader hunt` its forests, which are all fair."""

from typing import Any


def strategy() -> Any:
    import growing

    return growing.fair_forests().map(
        lambda text: {"input": "forest.json", "files": {"forest.json": text}}
    )
