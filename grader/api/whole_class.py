"""The steps of `api.grade`: read the submissions, run their cases, review, write the reports."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from datetime import datetime
from functools import partial
from itertools import starmap
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader.api.common import Reporter
from grader.common import text
from grader.common.errors import UsageError
from grader.intake import roster
from grader.intake.reading import read_class
from grader.intake.times import with_worksheet_times
from grader.model.late import LatePolicy
from grader.model.results import RosterFindings, SubmissionResult
from grader.model.submission import Submission
from grader.report import current, publish
from grader.report.overview import Overview
from grader.report.results_json import Results
from grader.review import lateness, overrides, remembered_options, unreviewed
from grader.review.decision_files import file_name
from grader.review.history import History, Move
from grader.review.overrides import Overrides
from grader.review.remembered_options import GradingOptions
from grader.review.reviewer import Reviewer
from grader.review.unreviewed import Unreviewed
from grader.run.cluster import ClusterWorkers
from grader.run.config import GradingConfig
from grader.run.grading import ClassRun
from grader.run.pool import LocalWorkers
from grader.sandbox import self_test
from grader.store import results_folder as store


class ClassGrading(Struct, frozen=True):
    """Holds the arguments of one `api.grade` call, and runs it."""

    config: GradingConfig
    source: Path
    out: Path
    given: Mapping[str, object]  # the options that a results folder remembers, apart from sheets
    sheets: Mapping[str, Path]  # the CSV files that this run was given, by option
    jobs: int | None
    scheduler: str | None
    require_isolation: bool
    fresh: bool
    forget_options: bool
    reporter: Reporter
    warnings: list[str] = []

    def run(self) -> tuple[Overview, list[Move], int]:
        """Returns the class's overview, the scores that moved, and how many cases were run."""
        out, assignment = self.out, self.config.assignment
        for warning in assignment.warnings:
            self._warn(warning)
        if out.resolve() == self.source.resolve():
            raise UsageError(f"--out must be a folder of its own, such as {out / 'results'}")
        if self.require_isolation and not self.scheduler:
            self_test.require(self.config.isolation)
        decisions = overrides.read(out)
        # Results written by an older release, which saved no options.
        legacy = None if (out / remembered_options.FILE).exists() else current.last_results(out)
        legacy_results = legacy.submissions if legacy else []
        options = self._options(legacy)
        submissions, findings = self._read_submissions(options, decisions)
        if not self.forget_options:
            remembered_options.require_legacy_options(
                legacy_results, submissions, decisions, options
            )
        misspelt = decisions.misspelt_ids(submissions)
        self._warn_of_likely_mistakes(submissions, decisions)

        with (
            self._start_workers(options) as workers,
            store.open_folder(out, publish.NAMES, self._warn) as folder,
        ):
            history = History(folder, workers.config, legacy_results)
            current.require_no_typed_grades(folder)
            (out / store.UNFINISHED).touch()
            if legacy:
                current.inherit_exports(folder, legacy)
            options = options.updated(
                assignment=remembered_options.relative_path(assignment.folder, out),
                source=remembered_options.relative_path(self.source, out),
            )
            remembered_options.save(folder, options, self.sheets)
            if self.fresh:
                folder.forget_results()
            reviewer = Reviewer(
                assignment.late,
                assignment.rubric,
                options,
                decisions,
                misspelt,
                last_reported=unreviewed.lazy_results(out),
                has_new_worksheet="times" in self.sheets,
                forgets_options=self.forget_options,
            )
            overview, cases_run = self._grade(
                workers, folder, submissions, findings, reviewer, history
            )
            overrides.write_template_if_missing(out)
            if moves := history.finish():
                with (out / publish.CHANGES).open("a", encoding="utf-8") as log:
                    print(f"{datetime.now():%Y-%m-%d %H:%M}", *moves, sep="\n  ", file=log)
            self._validate_symptom_ids(decisions, overview, history)
            (out / store.UNFINISHED).unlink()
        return overview, moves, cases_run

    def _grade(
        self,
        workers: ClusterWorkers | LocalWorkers,
        folder: store.ResultsFolder,
        submissions: Sequence[Submission],
        findings: RosterFindings | None,
        reviewer: Reviewer,
        history: History,
    ) -> tuple[Overview, int]:
        """Run the uncached cases, and write each student's pages as they finish."""
        config = workers.config  # A cluster has its own isolation and Python version.
        self._announce(config)
        grading = ClassRun(config, config.assignment.cases, folder, workers)
        plan = grading.plan(submissions)
        count = sum(len(names) for _work, names in plan)
        with (
            self.reporter.progress("Grading", count) as advance,
            closing(grading.results(submissions, plan, advance)) as results,
            folder.writing(unreviewed.FILE) as saved,
        ):
            header = unreviewed.Header.of(config, reviewer.overrides.picks, findings)
            saved.write(unreviewed.serialize(header))

            def review(result: SubmissionResult, submission: Submission) -> SubmissionResult:
                if findings and result.id in findings.duplicates:
                    result = replace(result, holds=(*result.holds, roster.DUPLICATE))
                student = Unreviewed.of(result, submission, history)
                result, now = reviewer.review(student)
                history.add(result, student.snapshot, now)
                saved.write(unreviewed.serialize(unreviewed.to_save(student, now)))
                return result

            reviewed = starmap(review, zip(results, submissions, strict=True))
            with_points = sorted(reviewer.overrides.symptoms_with_points)
            return publish.publish(folder, config, reviewed, with_points, findings), count

    def _options(self, legacy: Results | None) -> GradingOptions:
        """The options saved in the results folder, overridden by this run's options."""
        kept = GradingOptions()
        if not self.forget_options:
            kept = remembered_options.read(self.out) or kept
            if legacy:
                kept = kept.updated(time_scale=legacy.time_scale)
        sheets = {option: str(sheet) for option, sheet in self.sheets.items()}
        options = kept.updated(**self.given, **sheets)
        if same := [flag for flag in options.flags() if flag in kept.flags()]:
            self.reporter.say(f"As before: {text.listing(same)}. --forget-options clears that.")
        return options

    def _read_submissions(
        self, options: GradingOptions, decisions: Overrides
    ) -> tuple[Sequence[Submission], RosterFindings | None]:
        assignment = self.config.assignment
        if options.at_deadline and not assignment.late:
            raise UsageError(
                "--at-deadline needs a deadline: `due` under [late] in assignment.toml"
            )
        intake = read_class(
            self.source,
            assignment,
            decisions.picks,
            plain=bool(options.plain),
            out=self.out,
            pattern=options.path or "",
            push_times=self._sheet(options, "push_times"),
            deadline=partial(_last_on_time, assignment.late, decisions)
            if assignment.late
            else None,
            at_deadline=bool(options.at_deadline),
        )
        for warning in intake.warnings:
            self._warn(warning)
        if intake.ignored:
            self._warn(f"these files are no student's: {text.listing(intake.ignored, 5)}")
        submissions, findings = intake.submissions, None
        if sheet := self._sheet(options, "roster"):
            submissions, findings = roster.apply(submissions, sheet, assignment.name)
        if sheet := self._sheet(options, "times"):
            if not assignment.late:
                self._warn("the assignment has no [late] policy, so --times only finds the drafts")
            submissions = with_worksheet_times(submissions, sheet)
        return submissions, findings

    def _sheet(self, options: GradingOptions, option: str) -> Path | None:
        return self.sheets.get(option) or remembered_options.saved_sheet(self.out, options, option)

    def _start_workers(self, options: GradingOptions) -> ClusterWorkers | LocalWorkers:
        config = replace(self.config, time_scale=options.time_scale or 1)
        if self.scheduler:
            return ClusterWorkers(config, self.scheduler, self.require_isolation)
        return LocalWorkers(config, self.jobs)

    def _announce(self, config: GradingConfig) -> None:
        announcement = f"{config.assignment.title}. Isolation: {config.isolation}."
        if config.time_scale != 1:
            announcement += f" Time limits are scaled by {config.time_scale:g}."
        self.reporter.say(announcement)
        if gaps := config.isolation.gaps:
            self._warn(f"without full isolation, a submission can {'; and '.join(gaps)}")

    def _warn_of_likely_mistakes(
        self, submissions: Sequence[Submission], decisions: Overrides
    ) -> None:
        assignment = self.config.assignment
        if len(submissions) == 1 and submissions[0].doubts:
            self._warn(f"all of the source was taken for one student's: {submissions[0].id}")
        mistakes = defaultdict(list)
        for student, decision in decisions.student.items():
            if decision.score is not None and decision.score > assignment.max_score:
                mistakes["are above the maximum, which an LMS may refuse"].append(student)
            if (decision.due or decision.handed_in) and not assignment.late:
                mistakes["give a time, but the assignment has no [late] policy"].append(student)
        for mistake, students in mistakes.items():
            self._warn(f"these overrides {mistake}: {text.listing(students)}")

    def _validate_symptom_ids(
        self, decisions: Overrides, overview: Overview, history: History
    ) -> None:
        """An id that has never matched anyone is a typo, and some students lack its points."""
        unused = {
            name: file_name(marker)
            for name, tables in decisions.symptom.items()
            for marker, table in tables.items()
            if name not in overview.symptom_ids and not table.students
        }
        # The marking page writes `when`, and makes no typos.
        typed = {
            name for name in unused if not any(t.when for t in decisions.symptom[name].values())
        }
        if unknown := sorted(typed & decisions.symptoms_with_points - history.used_ids):
            raise UsageError(
                f"{unused[unknown[0]]} gives points for {text.listing(unknown)}, which no student "
                "has. Copy the id from the report again, or remove its table. Until then, nothing "
                "can be exported"
            )
        if unused:
            files, listed = text.listing(sorted(set(unused.values()))), text.listing(sorted(unused))
            self._warn(f"no student has these symptoms in {files}: {listed}")

    def _warn(self, words: str) -> None:
        self.warnings.append(words)
        self.reporter.warn(words)


def _last_on_time(policy: LatePolicy, decisions: Overrides, student: str) -> datetime:
    return lateness.last_on_time(policy, decisions.for_student(student).due)
