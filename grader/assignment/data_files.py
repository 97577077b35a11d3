"""Static analysis: finds the data files that a teacher's scripts locate through `__file__`.

`loading/hook_data.py` observes what the scripts open. This adds the files of branches that such a
run doesn't reach, and a world's recording has a hash of its result. Each expression that builds a
path is read as a glob pattern, with `*` for any part that isn't written out.
"""

import ast
import posixpath
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

_ROOT = "\0root"  # In a pattern, this stands for the folder that the scripts are in.
_UNKNOWN = "*"
_JOINING_FUNCTIONS = {"Path", "PurePath", "join", "str", "fspath", "abspath", "realpath"}
_JOINING_METHODS = {"joinpath", "glob", "resolve", "absolute"}


def find(folder: Path, trees: Mapping[str, ast.Module]) -> dict[str, dict[str, bytes]]:
    """For each script, the files that it names, by their paths in `folder`.

    The keys of `trees` are the scripts' paths in `folder`, without `.py`.
    """
    nodes = [node for tree in trees.values() for node in ast.walk(tree)]
    if not any(isinstance(node, ast.Name) and node.id == "__file__" for node in nodes):
        return {name: {} for name in trees}
    texts = {n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)}
    variables: dict[str, str] = {}
    patterns: dict[str, list[str]] = {}
    # The second pass resolves variables that one script imports from another.
    for name in [*trees, *trees]:
        patterns[name] = list(_PathReader(name, variables).patterns_in(trees[name]))
    return {name: _read(folder, patterns[name], texts) for name in trees}


def _read(folder: Path, patterns: list[str], texts: set[str]) -> dict[str, bytes]:
    """The files that match. `texts` are all the strings in the scripts."""
    paths: list[Path] = []
    for pattern in patterns:
        relative = posixpath.normpath(pattern).removeprefix(f"{_ROOT}/")
        if relative == _UNKNOWN:
            # `HERE / name` can't mean every file. It means one whose name is written somewhere.
            paths += [path for path in folder.rglob("*.*") if _name(path, folder) in texts]
        elif pattern.startswith(f"{_ROOT}/") and _is_inside(pattern):
            for match in folder.glob(relative):
                paths += [match, *match.rglob("*")]
    files = [path for path in paths if path.is_file() and "__pycache__" not in path.parts]
    return {_name(path, folder): path.read_bytes() for path in sorted(files)}


def _name(path: Path, folder: Path) -> str:
    return path.relative_to(folder).as_posix()


def _is_inside(pattern: str) -> bool:
    """Whether the pattern names something below the scripts' folder, not that folder itself."""
    return posixpath.normpath(pattern).startswith(f"{_ROOT}/") and pattern.count(_ROOT) == 1


class _PathReader:
    """Converts one script's path expressions to globs. Assignments go into `variables`."""

    def __init__(self, script: str, variables: dict[str, str]) -> None:
        self._file = f"{_ROOT}/{script}.py"
        self._variables = variables

    def patterns_in(self, node: ast.AST) -> Iterator[str]:
        """The pattern of each whole path that is built from `__file__`, and then used."""
        match node:
            case ast.If(test=ast.Compare(left=ast.Name(id="__name__"), ops=[ast.Eq()])):
                return  # The grader never runs a script as the main program.
            case (
                ast.Assign(targets=[target], value=value)
                | ast.AnnAssign(target=target, value=ast.expr() as value)
            ) if isinstance(target, ast.Name | ast.Attribute):
                pattern = self._pattern(value)
                if pattern != _UNKNOWN:
                    self._variables[ast.unparse(target).rpartition(".")[2]] = pattern
                if pattern.startswith(_ROOT):
                    return
            case ast.expr() if self._pattern(node).startswith(_ROOT):
                if self._pattern(node) != self._file:
                    yield self._pattern(node)
                return
        for child in ast.iter_child_nodes(node):
            yield from self.patterns_in(child)

    def _pattern(self, node: ast.expr) -> str:
        match node:
            case ast.Name(id="__file__"):
                return self._file
            case ast.Constant(value=str(literal)):
                return literal.replace("\\", "/")
            case ast.Attribute(value=path, attr="parent"):
                return self._parent(path)
            case ast.Subscript(ast.Attribute(path, "parents"), ast.Constant(int(steps))):
                return self._pattern(path) + "/.." * (steps + 1)
            case ast.Name(id=variable) | ast.Attribute(attr=variable):
                return self._variables.get(variable, _UNKNOWN)
            case ast.BinOp(left=left, op=ast.Div(), right=right):
                return self._joined([left, right])
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                return self._concatenated([left, right])
            case ast.JoinedStr(values=parts):
                return self._concatenated(parts)
            case ast.FormattedValue(value=value):
                return self._pattern(value)
            case ast.Call():
                return self._call(node)
        return _UNKNOWN

    def _call(self, call: ast.Call) -> str:
        function = ast.unparse(call.func).rpartition(".")[2]
        if function == "dirname" and call.args:
            return self._parent(call.args[0])
        if function in _JOINING_FUNCTIONS and call.args:
            return self._joined(call.args)
        if not isinstance(call.func, ast.Attribute):
            return _UNKNOWN
        path = call.func.value
        if function in _JOINING_METHODS:
            return self._joined([path, *call.args])
        if function == "with_name" and call.args:
            return f"{self._parent(path)}/{self._pattern(call.args[0])}"
        if function == "with_suffix" and call.args:
            return posixpath.splitext(self._pattern(path))[0] + self._pattern(call.args[0])
        return _UNKNOWN

    def _parent(self, path: ast.expr) -> str:
        return str(PurePosixPath(self._pattern(path)).parent)

    def _joined(self, parts: list[ast.expr]) -> str:
        return "/".join(self._pattern(part) for part in parts)

    def _concatenated(self, parts: list[ast.expr]) -> str:
        pattern = ""
        for part in map(self._pattern, parts):
            if pattern.endswith(_UNKNOWN):
                pattern += part.lstrip(_UNKNOWN)  # In a glob, two stars mean something else.
            else:
                pattern += part
        return pattern
