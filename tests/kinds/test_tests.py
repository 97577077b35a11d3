"""A teacher's own test files, run against a confined submission."""

import shutil

from support import ROOT

FEATURES = ROOT / "tests" / "kinds" / "suites" / "features"


def test_what_passes_under_plain_pytest_passes_confined(bench, tmp_path):
    bench.using(shutil.copytree(FEATURES, tmp_path / "features"))
    result = bench.grade((FEATURES / "src" / "shop.py").read_text())
    assert len(result.cases) == 20
    assert [(case.name, case.message) for case in result.cases if case.verdict != "passed"] == []
