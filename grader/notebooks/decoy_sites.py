"""Finds the sites for decoys in notebook checks, with the finder of `suites/decoy_sites.py`."""

import ast
from collections.abc import Iterator, Mapping

from grader.notebooks import operands
from grader.sandbox.guest.testing.decoy_values import MARKER, VARIANTS
from grader.suites.decoy_sites import NAMED_AS_EXPECTED, Site, SiteFinder, Strength, false_condition
from grader.suites.expected_values import Edit, SourceFile
from grader.suites.records import Test


class _CellFile(SourceFile):
    def is_mentioned_elsewhere(self, word: str) -> bool:
        """A cell's variables are globals, so any of them may be an input of the student's code."""
        return not NAMED_AS_EXPECTED.search(word)


class CheckSites(SiteFinder):
    """Each check has a file of its own, and calls no helper in another check's."""

    def __init__(self, files: Mapping[str, bytes], questions: Mapping[Test, str]) -> None:
        super().__init__({}, ())
        self._contents = files
        self._questions = questions

    def sites_of(self, test: Test) -> list[Site]:
        content = self._contents[test.file]
        if test.is_doctest or test.path[0]:
            return SiteFinder({test.file: content}, ()).sites_of(test)
        return list(self._in_cell(test.file, content))

    def called_by(self, test: Test) -> frozenset[str]:
        """Decoys are spread over the questions."""
        return frozenset([self._questions[test]])

    def _in_cell(self, name: str, content: bytes) -> Iterator[Site]:
        marker = Edit(name, 0, 0, (f"{MARKER}()\n",) * VARIANTS)
        if parsed := operands.parse_cell(name, content.decode()):
            file = _CellFile(name, parsed.content, {})
            yield from self._in_assertions(file, None)
            for node in ast.walk(file.tree):
                match node:
                    case ast.If(condition, [ast.AugAssign(op=ast.Add())], []):  # partial credit
                        yield from self._in_score(file, None, condition, marker)
        failing = f"assert {false_condition(parsed.tree if parsed else ast.Pass())}"
        canary = Edit(name, 0, 0, (f"{failing}\n",) * VARIANTS)
        description = f"{name}: the test starts with `{failing}`"
        yield Site((canary,), marker, description, Strength.PROOF, is_canary=True)
