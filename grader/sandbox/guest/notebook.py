"""Gives a notebook's code the one builtin that Jupyter adds to Python's and that students use."""

import builtins


def add_builtins() -> None:
    """Call it before the guard takes its copy of the builtins."""
    vars(builtins)["display"] = _display


def _display(*objects: object, **_options: object) -> None:
    """Print each object, as IPython does where it can't draw."""
    for each in objects:
        print(repr(each))
