"""The pytest items of a grading session. The verdicts come from the same engine as all others."""

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest
from msgspec.structs import replace

from grader import api
from grader.api.common import configure
from grader.common import text
from grader.common.errors import GraderError, UsageError
from grader.common.language import _
from grader.intake.reading import read_class
from grader.model.assignment import Assignment, Case
from grader.model.results import CaseResult, SubmissionResult
from grader.model.submission import Submission
from grader.report import local, self_check, terminal, wording
from grader.report.wording import verdict_name
from grader.run.grading import ClassRun
from grader.run.one_submission import MemoryStore, grade_one
from grader.run.pool import LocalWorkers
from grader.sandbox import self_test


class CaseFailedError(Exception):
    """A case didn't pass. The message is all that pytest shows, with no traceback."""

    summary = ""  # its one line in pytest's short summary


class GradingSession:
    """The plugin that `pytest_plugin` registers when pytest is asked to grade."""

    def __init__(self, config: pytest.Config, assignment: str, source: Path) -> None:
        scale = config.getoption("grader_time_scale")
        portable = config.getoption("grader_portable")
        is_waived = portable or config.getoption("grader_no_require_isolation")
        try:
            loaded = api.load(assignment)
            self.grading_config = configure(loaded, portable, scale, [source])
            self.submissions = read_class(source, loaded).submissions
            if not is_waived and not _is_self_check(loaded, source, len(self.submissions)):
                self_test.require(
                    self.grading_config.isolation, "pass --grader-no-require-isolation"
                )
        except (UsageError, GraderError) as error:
            raise pytest.UsageError(text.printable(str(error))) from None
        self.source = source.resolve()
        self.pictures = local.prepare(None)
        self._assignment = assignment
        self._workers = LocalWorkers(self.grading_config)
        self._store = MemoryStore()
        self._class_results: Generator[SubmissionResult, None, None] | None = None
        # These are all by the submission's id.
        self._selected: dict[str, list[Case]] = {}
        self._ahead: dict[str, SubmissionResult | None] = {}  # those in `_class_results`
        self._results: dict[str, SubmissionResult | None] = {}
        self._cases: dict[str, dict[str, CaseResult]] = {}
        self._groups: dict[str, dict[str, self_check.Group]] = {}
        self._repeats: set[str] = set()  # the ids of items that failed as an earlier one did
        self._failed_reports: list[pytest.TestReport] = []

    def outcome(self, item: "CaseItem") -> CaseResult:
        """A submission's first item waits for all its selected cases."""
        submission = item.submission
        if submission.id not in self._results:
            self._results[submission.id] = None
            self._results[submission.id] = result = self._grade(submission)
            self._cases[submission.id] = {case.name: case for case in result.cases}
            groups = self_check.grouped(result.cases)
            self._groups[submission.id] = {
                case.name: group for group in groups for case in (*group.shown, *group.others)
            }
        if submission.id not in self._cases:
            raise RuntimeError("grading this submission was cut short")
        return self._cases[submission.id][item.case.name]

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        for item in session.items:
            if isinstance(item, CaseItem):
                self._selected.setdefault(item.submission.id, []).append(item.case)
        everything = self.grading_config.assignment.cases
        by_id = {each.id: each for each in self.submissions}
        # They are graded in the order of their first items, which options such as --ff change.
        whole = [by_id[name] for name, own in self._selected.items() if len(own) == len(everything)]
        if len(whole) > 1 and not hasattr(session.config, "workerinput"):  # That is pytest-xdist's.
            config = replace(self.grading_config, keeps_results=False)
            run = ClassRun(config, everything, self._store, self._workers)
            self._ahead = dict.fromkeys(each.id for each in whole)
            self._class_results = run.results(whole, run.plan(whole), lambda _count: None)

    def _grade(self, submission: Submission) -> SubmissionResult:
        """The workers grade a class ahead of its items, so that every core is in use."""
        is_awaited = submission.id in self._ahead and self._ahead[submission.id] is None
        if self._class_results and is_awaited:
            for result in self._class_results:
                self._ahead[result.id] = result
                if result.id == submission.id:
                    break
        if graded := self._ahead.get(submission.id):
            pictures = self._store.pictures_of(graded)
        else:
            graded, pictures = grade_one(submission, self._selected[submission.id], self._workers)
        local.write(self.pictures, pictures)
        return graded

    def explanation(self, submission: Submission, case: CaseResult) -> str:
        """Why a case failed. One that fails just as an earlier one did only refers to it."""
        setting = self_check.Setting(self.pictures, self._check_arguments(submission))
        if self_check.has_general_cause(case):
            return self_check.explanation(case, setting)
        shown, others = self._groups[submission.id][case.name]
        if case not in shown:
            self._repeats.add(f"{_node_name(submission)}::{case.name}")
            return self_check.same_as(shown[0], case, setting)
        if others:
            return f"{self_check.explanation(case, setting)}\n{self_check.more(others)}"
        return self_check.explanation(case, setting)

    def _check_arguments(self, submission: Submission) -> list[str] | None:
        """What `grader check` needs to find this work. None if it lies in a download."""
        assignment = self.grading_config.assignment
        path = self.source / submission.id
        if not path.exists():
            if len(self.submissions) > 1:
                return None
            path = self.source
        arguments = [_relative_to_cwd(self._assignment), _relative_to_cwd(str(path))]
        if arguments == ["assignment", assignment.hand_in]:  # This is a kit.
            return []
        return arguments

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> pytest.CollectReport | None:
        """Replaces normal collection, which would import student files outside the sandbox."""
        if not isinstance(collector, pytest.Session):
            return None
        found: list[pytest.Item | pytest.Collector] = []
        for submission in self.submissions:
            name = _node_name(submission)
            found.append(
                SubmissionNode.from_parent(
                    collector, name=name, nodeid=name, grading=self, submission=submission
                )
            )
        return pytest.CollectReport(collector.nodeid, "passed", None, found)

    def pytest_report_header(self) -> list[str]:
        warnings = [f"warning: {warning}" for warning in self.grading_config.assignment.warnings]
        config = self.grading_config
        return [f"grader: {config.assignment.title}. Isolation: {config.isolation}", *warnings]

    @pytest.hookimpl(specname="pytest_terminal_summary", wrapper=True, tryfirst=True)
    def pytest_hide_repeats(self, terminalreporter: Any) -> Generator[None, None, None]:
        """Hide duplicate failures from FAILURES. They are restored before the totals print."""
        self._failed_reports = terminalreporter.stats.get("failed", [])
        if self._repeats:
            terminalreporter.stats["failed"] = [
                report for report in self._failed_reports if report.nodeid not in self._repeats
            ]
        return (yield)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._repeats:
            terminalreporter.stats["failed"] = self._failed_reports
        for result in self._results.values():
            if not result:
                continue
            remarks = [*result.notes]
            for warning in result.public_warnings:
                remarks.append(_("Warning: {warning}").format(warning=warning))
            if result.hint:
                remarks.append(_("Hint: {hint}").format(hint=result.hint))
            if self_check.fails_only_hidden(result):
                remarks.append(self_check.hidden_advice())
            for remark in remarks:
                terminalreporter.write_line(terminal.safe(f"{text.one_line(result.id)}: {remark}"))
        if by_hand := wording.points_by_hand(self.grading_config.assignment):
            terminalreporter.write_line(by_hand)

    def pytest_unconfigure(self) -> None:
        if self._class_results:
            self._class_results.close()
        self._workers.close()


class SubmissionNode(pytest.Collector):
    """One submission in pytest's tree. It collects an item for each case."""

    def __init__(self, *, grading: GradingSession, submission: Submission, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.grading = grading
        self.submission = submission

    def collect(self) -> Iterator["CaseItem"]:
        config = self.grading.grading_config
        # The engine stops each case. This timeout is for the engine, and counts wall time.
        timeout = config.limits.hard_timeout + 10 * config.limits.seconds * len(
            config.assignment.cases
        )
        for case in config.assignment.cases:
            item = CaseItem.from_parent(self, name=case.name, case=case, node=self)
            item.add_marker(pytest.mark.timeout(max(60, timeout)))
            yield item


class CaseItem(pytest.Item):
    """One case of one submission, as a test that pytest runs and reports."""

    def __init__(self, *, case: Case, node: SubmissionNode, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.case = case
        self.submission = node.submission
        self._grading = node.grading

    def runtest(self) -> None:
        result = self._grading.outcome(self)
        self.user_properties.append(("verdict", result.verdict.value))
        if not result.passed:
            verdict = verdict_name(result.verdict)
            explained = self._grading.explanation(self.submission, result)
            failure = CaseFailedError(f"{verdict}:\n{explained}")
            failure.summary = terminal.safe(f"{verdict}: {result.message}").partition("\n")[0]
            raise failure

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, CaseFailedError):
            shown = excinfo.getrepr(style="value")
            assert shown.reprcrash
            shown.reprcrash.message = excinfo.value.summary
            return shown
        message = _("the grader failed, through no fault of the submission: {why}")
        return terminal.safe("error: " + message.format(why=excinfo.value))

    def reportinfo(self) -> tuple[Path, None, str]:
        return self._grading.source, None, self.nodeid.replace("::", ": ")


def _is_self_check(assignment: Assignment, source: Path, submissions: int) -> bool:
    """Whether this is a student's check of their own work: one file, or one hand-in in a kit."""
    has_secrets = any(case.hidden for case in assignment.cases) or any(
        exercise.reference for exercise in assignment.exercises
    )
    return submissions == 1 and (source.suffix.lower() in (".py", ".ipynb") or not has_secrets)


def _node_name(submission: Submission) -> str:
    return terminal.safe(text.one_line(submission.id)).replace("::", ": :")


def _relative_to_cwd(path: str) -> str:
    """The path relative to the current folder, if it is inside it."""
    if Path(path).is_relative_to(Path.cwd()):
        return str(Path(path).relative_to(Path.cwd()))
    return path
