"""How the workers on this machine share its cores."""

import os

import pytest
from support import needs_linux, numbered_cases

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
def test_a_worker_keeps_to_one_core_only_if_each_core_has_one(bench, two_cores, jobs, cores):
    result = bench.given(cases=numbered_cases(6)).grade(PRINTS_ITS_CORES, jobs=jobs)
    assert {case.output for case in result.cases} == {f"{cores}\n"}
    assert len(os.sched_getaffinity(0)) == 2
