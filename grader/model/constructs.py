"""The names that `banned` and `required` accept: builtins, methods, statements and expressions."""

import ast
import builtins
import io
import math
from difflib import get_close_matches

from grader.common import text

# Each statement or expression, with its AST nodes. "slice" is taken, since it is a builtin.
SYNTAX: dict[str, tuple[type[ast.AST], ...]] = {
    "for": (ast.For, ast.AsyncFor),
    "while": (ast.While,),
    "loop": (ast.For, ast.AsyncFor, ast.While),
    "break": (ast.Break,),
    "continue": (ast.Continue,),
    "if": (ast.If,),
    "match": (ast.Match,),
    "try": (ast.Try, ast.TryStar),
    "raise": (ast.Raise,),
    "assert": (ast.Assert,),
    "with": (ast.With, ast.AsyncWith),
    "def": (ast.FunctionDef, ast.AsyncFunctionDef),
    "class": (ast.ClassDef,),
    "return": (ast.Return,),
    "yield": (ast.Yield, ast.YieldFrom),
    "import": (ast.Import, ast.ImportFrom),
    "global": (ast.Global,),
    "nonlocal": (ast.Nonlocal,),
    "del": (ast.Delete,),
    "lambda": (ast.Lambda,),
    "in": (ast.In, ast.NotIn),
    "comprehension": (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp),
    "list comprehension": (ast.ListComp,),
    "set comprehension": (ast.SetComp,),
    "dict comprehension": (ast.DictComp,),
    "generator expression": (ast.GeneratorExp,),
    "conditional expression": (ast.IfExp,),
    "slicing": (ast.Slice,),
    "f-string": (ast.JoinedStr,),
}
BUILTIN_TYPES = {each.__name__: each for each in (list, str, dict, set, tuple, int, float, bytes)}
BUILTIN_METHODS = frozenset(name for each in BUILTIN_TYPES.values() for name in dir(each))
# These resemble a builtin type's methods, as `sqrt` and `read` do, but are no misspellings.
_OTHER_KNOWN = frozenset([*dir(math), *dir(io.TextIOWrapper)])
# Words that a teacher may try, for which the closest spelling would be a bad suggestion.
_MEANT = {"slices": "slicing", "except": "try", "else": "if", "listcomp": "list comprehension"}


def is_builtin(name: str) -> bool:
    return hasattr(builtins, name) or name in ("exit", "quit", "help")


def construct(name: str) -> str:
    """A validator for an item of `banned` or `required`."""
    if name in SYNTAX or is_builtin(name):
        return name
    owner, dot, method = name.rpartition(".")
    if not (dot and method.isidentifier()):
        known = [*SYNTAX, *dir(builtins), *(f".{each}" for each in BUILTIN_METHODS)]
        first_word = name.partition(" ")[0]  # as in "while loop"
        word = first_word if first_word in SYNTAX else _MEANT.get(name, name)
        guess = text.did_you_mean(word, known)
        raise ValueError(
            f"{name!r} is not one of Python's builtins, a statement or a .method{guess}"
        )
    if owner in BUILTIN_TYPES and method not in (methods := dir(BUILTIN_TYPES[owner])):
        raise ValueError(f"{owner} has no method {method!r}{text.did_you_mean(method, methods)}")
    if not owner and method not in BUILTIN_METHODS | _OTHER_KNOWN:
        # It may be a library's, so refuse only what looks like a misspelling.
        for guess in get_close_matches(method, BUILTIN_METHODS, n=1, cutoff=0.75):
            raise ValueError(
                f"{name!r} is not a method of a builtin type. Did you mean '.{guess}'? "
                "If it is a library's, put its class or module first, as in 'DataFrame.reindex'"
            )
    return name
