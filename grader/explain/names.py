"""Advice on an undefined name: where it is assigned, or which name it is a typo for."""

import ast
import builtins
import math
import re
import sys
from collections.abc import Iterable
from difflib import get_close_matches

from grader.common.language import _, listed
from grader.model.listing import Listing, Place
from grader.sandbox.outcomes import Raised

_PYTHON_2_NAMES = {"xrange": "range", "raw_input": "input", "unicode": "str", "long": "int"}
_CONSTANTS = {"true": "True", "false": "False", "none": "None", "null": "None"}
_MIN_TYPO_LENGTH = 3  # Any shorter name is close to too many others.


def advice(error: Raised, listing: Listing) -> list[str]:
    """At most one sentence. A suggestion is always a name that the line could have used."""
    quoted = re.search(r"'(\w+)'", error.text)
    sentence = ""
    if error.type == "NameError" and error.missing:
        sentence = _undefined(error.missing, error, listing)
    elif error.type == "UnboundLocalError" and quoted:
        sentence = _unbound_local(quoted[1], error, listing)
    elif error.type == "AttributeError":
        sentence = _did_you_mean(error.missing, error.members)
    elif error.type == "ImportError" and quoted:
        sentence = _did_you_mean(quoted[1], error.members)
    return [sentence] if sentence else []


def _undefined(name: str, error: Raised, listing: Listing) -> str:
    line = listing.quote(error.place)
    is_called = bool(re.search(rf"\b{re.escape(name)}\s*\(", line))
    set_at = _assignment_lines(name, listing.tree(error.place.file))
    if set_at:
        message = _(
            "{name} is set at {places}, which had not run yet or belongs to another function."
        )
        return message.format(name=name, places=_line_names(set_at, error.place, listing))
    if name in _PYTHON_2_NAMES:
        message = _("{old} is from Python 2. In Python 3 it is {new}.")
        return message.format(old=name, new=_PYTHON_2_NAMES[name])
    if name.lower() in _CONSTANTS:
        return _("Did you mean {name}?").format(name=_CONSTANTS[name.lower()])
    if name in sys.stdlib_module_names and f"{name}." in line:
        return _("The file has no `{statement}`.").format(statement=f"import {name}")
    if is_called and hasattr(math, name):
        return _("The file has no `{statement}`.").format(statement=f"from math import {name}")
    usable = [each.name for each in error.variables if each.is_callable or not is_called]
    if is_called:
        usable += [builtin for builtin in dir(builtins) if builtin.islower()]
    return _did_you_mean(name, usable)


def _unbound_local(name: str, error: Raised, listing: Listing) -> str:
    place = error.place
    functions = [node for node in listing.enclosing(place) if isinstance(node, ast.FunctionDef)]
    set_at = _assignment_lines(name, functions[-1]) if functions else []
    if not set_at:
        return ""
    is_global = len(_assignment_lines(name, listing.tree(place.file))) > len(set_at)
    suggestion = _did_you_mean(
        name, [each.name for each in error.variables if not each.is_callable]
    )
    if suggestion and set_at == [place.line] and not is_global:
        return suggestion
    message = _("In {function}, {name} gets a value only at {places}, and had none yet.")
    places = _line_names(set_at, place, listing)
    return message.format(function=functions[-1].name, name=name, places=places)


def _assignment_lines(name: str, scope: ast.AST) -> list[int]:
    lines = set()
    for node in ast.walk(scope):
        match node:
            case ast.Name(found, ast.Store()) | ast.arg(found) if found == name:
                lines.add(node.lineno)
            case ast.FunctionDef(found) | ast.ClassDef(found) if found == name:
                if node is not scope:
                    lines.add(node.lineno)
    return sorted(lines)


def _line_names(lines: list[int], beside: Place, listing: Listing) -> str:
    return listed([listing.name(Place(line, beside.file)) for line in lines], 4)


def _did_you_mean(name: str, candidates: Iterable[str]) -> str:
    """A suggestion, if one of the candidates is much like the name."""
    if len(name) < _MIN_TYPO_LENGTH:
        return ""
    by_lower_case = {each.lower(): each for each in candidates if each != name}
    close = get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.78)
    return _("Did you mean {name}?").format(name=by_lower_case[close[0]]) if close else ""
