"""How the workers on this machine share its cores."""

import os

import pytest
from support import grader, make_assignment, needs_linux, numbered_cases, results, write

pytestmark = needs_linux

PRINTS_ITS_CORES = "import os\ndef f(x):\n    print(len(os.sched_getaffinity(0)))\n    return x\n"


@pytest.fixture
def two_cores():
    usual = os.sched_getaffinity(0)
    if len(usual) < 2:
        pytest.skip("this machine has one core")
    os.sched_setaffinity(0, sorted(usual)[:2])
    yield
    os.sched_setaffinity(0, usual)


@pytest.mark.parametrize(("jobs", "cores"), [(1, 2), (2, 1), (3, 2)])
def test_a_worker_keeps_to_one_core_only_if_each_core_has_one(tmp_path, two_cores, jobs, cores):
    make_assignment(tmp_path / "a", cases=numbered_cases(2))
    write(tmp_path / "class", {f"{n}/answer.py": f"{PRINTS_ITS_CORES}N = {n}" for n in range(3)})
    grader("grade", "a", "class", "--out", "out", "--jobs", jobs)
    outputs = {case["output"] for each in results("out").values() for case in each["cases"]}
    assert outputs == {f"{cores}\n"}
