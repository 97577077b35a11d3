"""Gives a notebook's code `display` and `clear_output`, which it would get from IPython."""

import builtins


def add_builtins() -> None:
    """Call it before the guard takes its copy of the builtins."""
    vars(builtins)["display"] = _display
    vars(builtins)["clear_output"] = lambda wait=False: None


def _display(*objects: object, **_options: object) -> None:
    """Print each object, as IPython does where it can't draw."""
    for each in objects:
        print(repr(each))
