"""Skumleskogen: its rules, its forests and its reference."""

import json
import random
import shutil
import sys
from types import ModuleType
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from support import ROOT, run, teachers_module

from grader.loading import load as loading
from grader.world import Won

world, growing, generator = (
    teachers_module("skumleskogen", n) for n in ("world", "growing", "generator")
)
FOLDER = ROOT / "testcases/skumleskogen"
REFERENCE = ROOT / "reference/skumleskogen/oving10.py"
START = "from skumleskogen import *\n"
WIN = "gaa_hoyre(); gaa_venstre(); gaa_hoyre(); gaa_ut()\n"  # in first-steps


def forest(*nodes):
    """Each node is (kind, left, right), and is numbered by its place."""
    padded = [(*node, None, None)[:3] for node in nodes]
    records = [
        {"number": n, "kind": k, "left": left, "right": right}
        for n, (k, left, right) in enumerate(padded)
    ]
    return json.dumps({"nodes": records})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (forest(("entrance", 1), ("exit", 0)), "node 1 makes a cycle"),
        (forest(("entrance", 1, 2), ("exit",), ("exit",)), "nodes 1 and 2"),
        (forest(("entrance", 1, 7), ("exit",)), "node 0 has the child 7, which is missing"),
        (forest(("entrance", 1), ("exit",), ("plain", 2)), "node 2 can't be reached"),
        (forest(("entrance", 1), ("bear",)), "node 1 is of the unknown kind"),
        ('{"nodes": [{"number": 0, "kind": "key"}, {"number": 0, "kind": "key"}]}', "number 0"),
        ("[1, 2", "JSON"),
    ],
)
def test_a_malformed_forest_is_refused_with_the_nodes_number(text, words):
    with pytest.raises(ValueError, match=words):
        world.World(text)


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        (
            [("entrance", 1, 2), ("exit",), ("rabbit",)],
            "rule 2: no stench warns of the rabbit at node 2",
        ),
        ([("entrance", 1, 2), ("exit",), ("stench",)], "rule 2: the stench at node 2"),
        ([("entrance", 1), ("stench", 2, 3), ("rabbit",), ("exit",)], "rule 3: the exit"),
        ([("entrance", 1), ("key", 2), ("superlock", 3), ("exit",)], "rule 3: too few keys"),
        (
            [
                ("entrance", 1),
                ("key", 2, 3),
                ("lock", 4),
                ("lock", 5),
                ("exit",),
                ("key", 6),
                ("lock",),
            ],
            "rule 4: opening the locks at 3, then 6 strands",
        ),
    ],
)
def test_unfairness_is_named(nodes, words):
    (warning,) = world.World(forest(*nodes)).warnings()
    assert words in warning


def test_the_framework(capsys):
    nodes = [("entrance", 1), ("key", None, 2), ("superlock", 3), ("exit",)]
    walk = world.World(forest(*nodes))
    assert not any(
        [walk.gaa_tilbake(), walk.gaa_hoyre(), walk.er_vanlig(), walk.gaa_ut(), walk.laas_opp()]
    )
    assert [walk.gaa_venstre(), walk.label(1), walk.plukk_opp(), walk.plukk_opp()] == [
        True,
        "N",
        True,
        False,
    ]
    assert [walk.er_vanlig(), walk.label(1), walk.gaa_hoyre()] == [True, None, True]
    assert [walk.er_laas(), walk.er_superlaas(), walk.laas_opp(), walk.keys] == [
        True,
        True,
        False,
        1,
    ]
    assert [walk.gaa_venstre(), walk.gaa_tilbake(), walk.nummer()] == [False, True, 1]


def escapes(text):
    walk, stubs = world.World(text), ModuleType("skumleskogen")
    vars(stubs).update({name: getattr(walk, name) for name in walk.functions})
    with patch.dict(sys.modules, skumleskogen=stubs), pytest.raises(Won):
        exec(REFERENCE.read_text(), {})
    return not walk.warnings()


@settings(max_examples=200)
@given(growing.fair_forests(40))
def test_the_reference_escapes_every_fair_forest(text):
    assert escapes(text)


@pytest.mark.parametrize("group", generator.GROUPS)
def test_the_generator_is_seeded_and_fair(group):
    first, again, other = (generator.fair_forest(random.Random(seed), group) for seed in (1, 1, 2))
    assert first == again != other
    assert escapes(first)
    nodes = json.loads(first)["nodes"]
    general = any(node["left"] is None and node["right"] is not None for node in nodes)
    in_order = [node["number"] for node in nodes] == list(range(len(nodes)))
    assert general == (group == "general") != in_order


def test_every_bundled_forest_is_fair_and_both_groups_are_public_and_hidden():
    bundled = loading.load("skumleskogen")
    assert bundled.warnings == ()
    assert len({(case.group, case.hidden) for case in bundled.cases}) == 4


@pytest.mark.parametrize("module", ["skumleskogen", "skumleskogen2"])
def test_a_script_runs_under_plain_python(tmp_path, module):
    fresh = run(
        sys.executable, "-c", f"import standalone; print(standalone.source({module!r}))", cwd=FOLDER
    )
    assert (FOLDER / f"{module}.py").read_text().strip() == fresh.strip()
    shutil.copy(FOLDER / f"{module}.py", tmp_path)
    (tmp_path / "oving10.py").write_text(REFERENCE.read_text().replace("skumleskogen", module))
    assert "You are out of the forest" in run(sys.executable, "-S", "oving10.py")


@pytest.mark.parametrize(
    ("case", "script", "verdict", "words"),
    [
        ("first-steps", WIN, "passed", "escaped in 3 moves"),
        ("first-steps", WIN + "input(); exit(1)", "passed", ""),
        (
            "first-steps",
            "import time; time.sleep(30); assert gaa_ut.__name__ == 'gaa_ut'\n" + WIN,
            "passed",
            "",
        ),
        (
            "first-steps",
            "import skumleskogen2 as s; s.gaa_hoyre(); s.gaa_tilbake()\n" + WIN,
            "passed",
            "",
        ),
        (
            "first-steps",
            f"import threading\ndef go(): {WIN}threading.Timer(0.05, go).start()",
            "passed",
            "",
        ),
        (
            "first-steps",
            WIN.replace("gaa_ut()", "print('escaped')"),
            "wrong",
            "never called gaa_ut()",
        ),
        (
            "first-steps",
            "import threading\nthreading.Thread(target=lambda: 1 / 0).start()",
            "crashed",
            "line 3",
        ),
        ("first-steps", "exit()", "wrong", "never left the entrance"),
        ("first-steps", "gaa_hoyre(1)", "crashed", "too many positional arguments"),
        ("first-steps", "label([])", "forbidden", "has not visited"),
        ("first-steps", "try: label(8)\nexcept: pass\n" + WIN, "forbidden", "label(8)"),
        ("first-steps", "if __name__ == '__main__':\n    import socket", "forbidden", "socket"),
        ("key-and-lock", "gaa_venstre(); gaa_venstre(); plukk_opp()", "wrong", "with 1 key unused"),
        (
            "stench",
            "try: gaa_venstre(); gaa_venstre()\nexcept BaseException: gaa_tilbake()",
            "wrong",
            "eaten at node 3 after ignoring the stench at 1",
        ),
    ],
)
def test_the_world_decides_the_verdict(any_bench, case, script, verdict, words):
    result = any_bench.using("skumleskogen").case(START + script, case)
    assert result.verdict == verdict
    assert words in result.message


@pytest.mark.slow
def test_a_loop_runs_out_of_calls_and_is_shown_where_it_stood(bench):
    script = START + "gaa_hoyre()\nfor _ in range(10**6): nummer()"
    case = bench.using("skumleskogen").case(script, "first-steps")
    assert (case.verdict, case.line) == ("timeout", 3)
    assert "50,000 calls" in case.message
    assert "stood at node 2" in case.message
    assert bench.pictures[case.picture].startswith(b"\x89PNG")
