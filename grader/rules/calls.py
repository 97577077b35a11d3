"""A static call graph, which finds the helpers of a function and the functions of a case."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from grader.common.syntax import last_name
from grader.rules.uses import defined_names
from grader.rules.walking import FUNCTIONS, Node

Definition = tuple[str, str]  # a file, and a name in it such as "median" or "Account.withdraw"


class CallGraph:
    """The top-level functions, classes, methods and variables of a submission's files."""

    def __init__(self, files: Mapping[str, list[Node]]) -> None:
        self._scopes = {node: scopes for nodes in files.values() for node, scopes in nodes}
        self._statements: dict[Definition, list[ast.AST]] = defaultdict(list)
        self._imported: dict[Definition, str] = {}  # an imported name's original name
        self._methods: dict[Definition, set[str]] = defaultdict(set)  # by class
        self._files = list(files)
        for file, nodes in files.items():
            top_level = set(ast.iter_child_nodes(nodes[0].syntax))
            statements = [n for n, scopes in nodes if len(scopes) == 1 and isinstance(n, ast.stmt)]
            for node in sorted(statements, key=lambda node: node.lineno):
                self._add(file, node, replaces=node in top_level)

    def _add(self, file: str, node: ast.AST, replaces: bool, prefix: str = "") -> None:
        for name in defined_names(node):
            if replaces and isinstance(node, FUNCTIONS) and not _has_decorator(node):
                self._statements.pop((file, prefix + name), None)  # The last `def` is what runs.
            self._statements[file, prefix + name].append(node)
        if isinstance(node, ast.ClassDef):
            for member in node.body:
                self._add(file, member, replaces, f"{prefix}{node.name}.")
                self._methods[file, prefix + node.name].update(defined_names(member))
        elif isinstance(node, ast.Import | ast.ImportFrom):
            self._imported |= {(file, each.asname or each.name): each.name for each in node.names}

    def find(self, name: str, file: str = "") -> list[Definition]:
        """What a name means in a file: its own definition, or else another file's."""
        if (file, name) in self._statements:
            return [(file, name)]
        original = self._imported.get((file, name), name)
        return [(each, original) for each in self._files if (each, original) in self._statements]

    def find_ruled(self, name: str) -> list[Definition]:
        """What a rule's name means. `Stack.total` may be inherited from the student's own class."""
        owner, _dot, method = name.rpartition(".")
        classes = self.find(owner)
        for file, each in classes:  # The list grows as base classes are found.
            if method in self._methods.get((file, each), ()):
                return [(file, f"{each}.{method}")]
            for base in getattr(self._statements[file, each][-1], "bases", ()):
                classes += [c for c in self.find(last_name(base), file) if c not in classes]
        return self.find(name)

    def line(self, definition: Definition) -> int:
        return getattr(self._statements[definition][0], "lineno", 0)

    def with_helpers(self, name: str) -> dict[str, list[Node]]:
        """The nodes, by file, of a function or a class and of the student's code that it calls."""
        start = self.find_ruled(name)
        start += [each for each in self._statements if each[1].startswith(f"{name}.")]
        found: dict[str, list[Node]] = defaultdict(list)
        for definition in self._reach(start, (), through_data=False):
            nodes = [Node(node, self._scopes[node]) for node in self._nodes(definition)]
            # A rule is about what is inside the function, so its own `def` is not a use.
            found[definition[0]] += nodes[1:] if definition in start else nodes
        return found

    def may_run(self, words: Collection[str], name: str) -> bool:
        """Whether a case's code, which has these words, may run the function that a rule names."""
        start = [each for word in words for each in self.find(word)]
        reached = self._reach(start, words, through_data=True)
        is_named = all(part in words for part in name.split("."))
        return is_named or not reached.isdisjoint(self.find_ruled(name))

    def _reach(
        self, start: Iterable[Definition], words: Iterable[str], through_data: bool
    ) -> set[Definition]:
        """A method counts once its class is reached and some attribute has its name."""
        reached: set[Definition] = set()
        classes: set[Definition] = set()
        attributes, pending = set(words), set(start)
        while pending:
            reached |= pending
            found: set[Definition] = set()
            for definition in pending:
                file, name = definition
                found.add((file, f"{name}.__init__"))
                classes |= {(file, name.partition(".")[0])} & self._methods.keys()
                for node in self._nodes(definition):
                    found.update(self._referred_to(node, file))
                    if isinstance(node, ast.Attribute):
                        attributes.add(node.attr)
            for file, owner in classes:
                for method in self._methods[file, owner]:
                    is_implicit = through_data and method.startswith("__")  # as by an operator
                    if method in attributes or is_implicit:
                        found.add((file, f"{owner}.{method}"))
            found = {each for each in found - reached if each in self._statements}
            pending = {each for each in found if through_data or self._is_code(each)}
        return reached

    def _referred_to(self, node: ast.AST, file: str) -> list[Definition]:
        match node:
            case ast.Name(name, ast.Load()):
                if not any(name in scope for scope in self._scopes[node][1:]):
                    return self.find(name, file)
            case ast.Attribute(ast.Name(owner), name) if (file, owner) in self._imported:
                module = self._imported[file, owner].rpartition(".")[2]
                return [(f, name) for f in self._files if f.rpartition("/")[2] == f"{module}.py"]
        return []

    def _nodes(self, definition: Definition) -> Iterator[ast.AST]:
        """Parents come first. A class's members are left out, as each is a definition itself."""
        pending = list(reversed(self._statements[definition]))
        while pending:
            node = pending.pop()
            if node in self._scopes:
                yield node
                if isinstance(node, ast.ClassDef) and len(self._scopes[node]) == 1:
                    pending += node.bases
                else:
                    pending += ast.iter_child_nodes(node)

    def _is_code(self, definition: Definition) -> bool:
        """Whether it is a function, a class or an alias. Reading a global's data calls nothing."""
        values = (getattr(node, "value", None) for node in self._statements[definition])
        return any(isinstance(v, ast.Name | ast.Attribute | ast.Lambda | None) for v in values)


def _has_decorator(node: ast.AST) -> bool:
    """A decorated `def`, such as a property's setter, may add to an earlier one."""
    return bool(getattr(node, "decorator_list", None))
