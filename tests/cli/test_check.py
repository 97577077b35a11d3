"""How many processes `grader check` asks for."""

import pytest
from support import grader_here, make_assignment, numbered_cases

from grader.cli import check
from grader.engine.pool import LocalWorkers


@pytest.mark.parametrize(
    ("cases", "options", "jobs"),
    [(4, [], 1), (5, [], None), (2, ["--jobs", "2"], 2), (1, ["--jobs", "2"], 1)],
)
def test_a_few_cases_need_no_workers(tmp_path, monkeypatch, cases, options, jobs):
    asked = []

    def one_worker(config, jobs):
        asked.append(jobs)
        return LocalWorkers(config, 1)

    monkeypatch.setattr(check, "LocalWorkers", one_worker)
    monkeypatch.chdir(make_assignment(tmp_path, cases=numbered_cases(cases)))
    status, said = grader_here(["check", ".", "solution.py", *options])
    assert status == 0, said
    assert asked == [jobs]
