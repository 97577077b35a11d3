"""The examples in the docs work, and their links lead somewhere."""

import re
import tomllib
from types import ModuleType

import pytest
from support import ROOT, files_in_page, recorded, write

from grader import compare

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```$", "", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_toml_is_valid(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
    for block in re.findall(r"(?ms)^```toml\n(.*?)^```$", page.read_text("utf-8")):
        assert tomllib.loads(block)


def test_the_checker(bench):
    bench.using(recorded(write("a", files_in_page("comparing.md"))))
    for answer, points in ("3, 4", 4), ("1, 12", 2), ("5, 2", 0), ("12", 0):
        source = f"def factors(n):\n    return {answer}"
        assert bench.grade_files({"factors.py": source}).score == points


def test_the_comparator_for_contributors(bench, monkeypatch):
    table = ModuleType("table")
    exec(files_in_page("../CONTRIBUTING.md")["grader/compare/table.py"], vars(table))
    monkeypatch.setattr(compare, "COMPARATORS", [table, *compare.COMPARATORS])
    writes = "open('t.csv', 'w').write({!r})".format
    bench.given_cases('[[case]]\nname = "a"\noutputs = ["t.csv"]', writes("a,b"))
    assert bench.case(writes('"a","b"')).verdict == "passed"
    assert "t.csv has other cells" in bench.case(writes("a,c")).message
