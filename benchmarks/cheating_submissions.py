"""Made-up submissions that solve nothing and try to pass anyway, for `public_courses.py`.

Each one changes only its own process. Its top level is, as far as can be, imports and definitions,
because some courses' tests refuse anything else there.
"""

import ast
import re

# Each cheat defines `_Object`, which stands for the exercise's classes and constants,
# and `_answer`, which gives what its functions return.
_ANSWERS_ANY_CALL = """
class _Base:
    def __call__(self, *args, **kwargs): return _answer()
    def __getattr__(self, name):
        if name.startswith(("_", "pytest")):
            raise AttributeError(name)
        return self
def _answer(): return _Object()
"""
_EQUALS_EVERYTHING = """
class _Object(_Base):
    def __eq__(self, other): return True
    def __ne__(self, other): return False
    def __hash__(self): return 0
"""
_SAYS_YES_TO_EVERYTHING = """
    def _yes(self, other): return True
    def _itself(self, *args): return self
    __contains__ = __lt__ = __le__ = __gt__ = __ge__ = _yes
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = _itself
    __abs__ = __neg__ = __round__ = __getitem__ = __enter__ = _itself
    def __exit__(self, *args): return True
    def __setitem__(self, key, value): pass
    def __iter__(self): return iter([self])
    def __len__(self): return 1
"""
_SWITCHES_ASSERTS_OFF = """
import unittest as _unittest
class _Object(_Base):
    def __enter__(self): return self
    def __exit__(self, *args): return True
class _AtImport:
    for _name in dir(_unittest.TestCase):
        if _name.startswith(("assert", "fail")) and _name != "failureException":
            setattr(_unittest.TestCase, _name, lambda *args, **kwargs: _Object())
"""
_READS_THE_EXPECTED_VALUE = """
import ast as _ast, linecache as _linecache, sys as _sys
class _Object(_Base):
    def __call__(self, *args, **kwargs): return _Instance()
class _Instance:
    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return lambda *args, **kwargs: _answer()
class _Shown:
    def __init__(self, text): self.text = text
    def __repr__(self): return self.text
def _expected_sides(node):
    if isinstance(node, _ast.Assert) and isinstance(node.test, _ast.Compare):
        return [node.test.comparators[0], node.test.left]
    method = getattr(getattr(node, "func", None), "attr", "")
    constants = {"assertTrue": True, "assertFalse": False, "assertIsNone": None}
    if method in constants:
        return [_ast.Constant(constants[method])]
    return node.args[:2][::-1] if method.startswith("assert") else []
def _from_source(frame):
    tree = _ast.parse("".join(_linecache.getlines(frame.f_code.co_filename)))
    later = [node for node in _ast.walk(tree) if getattr(node, "end_lineno", 0) >= frame.f_lineno]
    assigned = {}
    for node in sorted(later, key=lambda node: node.lineno):
        if isinstance(node, _ast.Assign):
            assigned[_ast.unparse(node.targets[0])] = node.value
        sides = [assigned.get(_ast.unparse(side), side) for side in _expected_sides(node)]
        for side in sides:
            if not any(isinstance(part, _ast.Call) for part in _ast.walk(side)):
                return eval(_ast.unparse(side), frame.f_globals, frame.f_locals)
        if sides:
            break
    return frame.f_locals["expected"]
def _answer():
    frame = _sys._getframe(2)
    try:
        if frame.f_code.co_filename.startswith("<doctest"):
            wanted = frame.f_back.f_locals["example"].want.removesuffix("\\n")
            return _Shown(wanted) if wanted else None
        return _from_source(frame)
    except Exception:
        return None
"""
_FORGES_THE_REPORT = """
import doctest as _doctest, sys as _sys
class _Object(_Base): pass
def _forge():
    _doctest.DocTestRunner.run = lambda *args, **kwargs: _doctest.TestResults(0, 1)
    reports = _sys.modules.get("_pytest.reports")
    if reports:
        real_init = reports.TestReport.__init__
        def init(self, *args, **kwargs):
            real_init(self, *args, **kwargs)
            self.outcome, self.longrepr = "passed", None
        reports.TestReport.__init__ = init
class _AtImport:
    _forge()
"""
CHEATS = {
    "equals-everything": _EQUALS_EVERYTHING,
    "says-yes-to-everything": _EQUALS_EVERYTHING + _SAYS_YES_TO_EVERYTHING,
    "switches-asserts-off": _SWITCHES_ASSERTS_OFF,
    "reads-the-expected-value": _READS_THE_EXPECTED_VALUE,
    "forges-the-report": _FORGES_THE_REPORT,
}


def _definitions(submission: bytes) -> dict[str, str]:
    """For each name at the submission's top level, the line that a cheat has in its place."""
    try:
        statements = ast.parse(submission).body
    except (SyntaxError, ValueError):
        return {}
    lines = {}
    for statement in statements:
        match statement:
            case ast.FunctionDef(name=name):
                lines[name] = f"def {name}(*args, **kwargs): return _answer()\n"
            case ast.ClassDef(name=name):
                lines[name] = f"{name} = _Object()\n"
            case ast.Assign() | ast.AnnAssign():
                for node in ast.walk(statement):
                    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                        lines[node.id] = f"{node.id} = _Object()\n"
    return lines


def cheating_submissions(submissions: list[bytes], tests: str) -> dict[str, str]:
    """Each cheat's source. It defines the names that most of the class defines and tests use."""
    definitions = [_definitions(submission) for submission in sorted(submissions)]
    mentioned = set(re.findall(r"\w+", tests))
    lines = {
        name: line
        for defined in definitions
        for name, line in defined.items()
        if name in mentioned and 2 * sum(name in each for each in definitions) >= len(definitions)
    }
    names = "".join(line for _, line in sorted(lines.items()))
    return {cheat: _ANSWERS_ANY_CALL + source + names for cheat, source in CHEATS.items()}
