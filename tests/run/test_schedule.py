"""One queue feeds the workers, whatever stage each submission has reached."""

from support import make_assignment, numbered_cases, write

from grader import api
from grader.run import schedule, tasks
from grader.run.tasks import Backlog


def test_a_backlog_gives_the_lowest_rank_first_and_can_grow_after_it_was_empty():
    backlog = Backlog()
    for task, rank in ("late", (1, 0)), ("early", (0, 5)), ("urgent", ()):
        backlog.add(task, rank)
    assert list(backlog) == ["urgent", "early", "late"]
    backlog.add("more")
    assert list(backlog) == ["more"]


def test_a_student_is_explained_before_the_next_is_graded(monkeypatch, tmp_path):
    order = []
    perform = tasks.Task.perform

    def noting(task, runner):
        order.append(type(task).__name__)
        return perform(task, runner)

    assignment = make_assignment(tmp_path / "a", cases=numbered_cases(2))
    write("class", {f"s{n}/answer.py": f"def f(x):\n    return {n} + 5\n" for n in range(2)})
    monkeypatch.setattr(tasks.Task, "perform", noting)
    api.grade(assignment, "class", "out", jobs=1)
    assert order == ["Grade", "Explain", "Grade", "Explain"]


def test_results_do_not_depend_on_how_the_cases_were_split(monkeypatch, tmp_path):
    assignment = make_assignment(tmp_path / "a", cases=numbered_cases(7, hidden=(2, 5)))
    write("class", {f"s{n}/answer.py": f"def f(x):\n    return x % {n + 3}\n" for n in range(3)})

    def messages(out, jobs):
        api.grade(assignment, "class", out, jobs=jobs)
        return [[(c.verdict, c.message) for c in each.cases] for each in api.read_results(out)]

    whole = messages("whole", 1)
    monkeypatch.setattr(schedule, "_TASK_SECONDS", 0)
    assert messages("split", 2) == whole
