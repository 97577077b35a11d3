"""How many processes `grader check` starts."""

from support import grader_here, make_assignment, numbered_cases

from grader.run import processes


def test_quick_cases_need_no_workers(tmp_path, monkeypatch):
    monkeypatch.delattr(processes, "WorkerProcesses")
    monkeypatch.chdir(make_assignment(tmp_path, cases=numbered_cases(12)))
    status, said = grader_here(["check", ".", "solution.py", "--jobs", "2"])
    assert status == 0, said
