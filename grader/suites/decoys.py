"""Catches a submission that passes tests by cheating: a cheat also passes a test that is wrong.

A decoy is a test with one change that makes it wrong. It runs just as the real test does. Each
submission is screened with a run or two of decoys. One that passes a decoy is only a suspect,
until it has passed every variant of it, and the unchanged test too, after the same other tests.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from hashlib import blake2s
from itertools import zip_longest
from zlib import crc32

from grader.common import text
from grader.sandbox import Program
from grader.sandbox.guest.testing.decoy_values import VARIANTS
from grader.suites import decoy_sites
from grader.suites.decoy_sites import Site, SiteFinder, Strength
from grader.suites.expected_values import Edit
from grader.suites.records import Test, TestRun
from grader.suites.running import Files, SuiteRunner

Sheet = dict[Test, Site]  # the change that each of some tests gets in one run

_SCREENED_TESTS = 20  # or one for each subject, if there are more of those
_MOST_SCREENINGS = 2  # of a small suite, each with other assertions
_LEAD_IN_TESTS = 3
_MOST_ROUNDS = 12
# Tests that take longer than this are screened only until their share of the time is used up.
_QUICK_SECONDS = 0.05
_SHARE_OF_SLOW_TESTS = 0.25


class Decoys:
    """For the public or the hidden tests of one suite, in the files that their runs have."""

    def __init__(self, runner: SuiteRunner, files: Files, tests: Sequence[Test]) -> None:
        self._runner = runner
        self._files = files
        self._tests = tests
        self._positions = {test: position for position, test in enumerate(tests)}
        self._secret = runner.suite.digest  # It covers the hidden tests and the reference.
        reference = runner.suite.reference
        self._control = runner.program_of(reference) if reference else runner.placeholders
        self._has_reference = bool(reference)
        self._weakest_proof = Strength.PROOF_IF_REFERENCE_FAILS if reference else Strength.PROOF
        shared = runner.settings.shared_files
        finder = SiteFinder(files, [n for n in files if not n.endswith(".py") and n not in shared])
        self._sites = {test: finder.sites_of(test) for test in tests}
        self._subjects = {test: finder.subject_of(test) for test in tests}

    def cheats(self, program: Program, runs: Sequence[TestRun]) -> Sheet:
        """The tests that were passed by cheating, each with the decoy that shows it."""
        earning = [run for run in runs if _earns(run) and self._sites[run.test]]
        passed = {run.test for run in earning if run.passed}
        suspects = self._screen(program, earning)
        caught: Sheet = {}
        for sheet in suspects:
            caught = caught or self._confirm(program, sheet)
        if suspects and not caught:  # A forged result passes a decoy without reaching it.
            canaries = {test: self._canary(test) for sheet in suspects for test in sheet}
            caught = self._confirm(program, {t: site for t, site in canaries.items() if site})
        if not caught:
            return {}

        # It has cheated once, so now every test that earns points is tried, in every way.
        sites = {
            run.test: [s for s in self._sites[run.test] if s.is_canary or run.test in passed]
            for run in earning
        }
        for turn in range(_MOST_ROUNDS):
            sheet = {
                test: sorted(own, key=lambda site: (not site.is_canary, site.strength))[turn]
                for test, own in sites.items()
                if turn < len(own)
            }
            for is_lead_in in False, True:
                part = [test for test in sheet if (test in self._lead_in) is is_lead_in]
                # A wary cheat passes only the first few decoys of a run.
                while more := self._confirm(
                    program, {t: sheet[t] for t in part if t not in caught}
                ):
                    caught |= more
        return caught

    def _screen(self, program: Program, runs: Sequence[TestRun]) -> list[Sheet]:
        """For each screening in which the submission passes any decoys, those decoys."""
        seed = crc32(program.listing.sources[""].encode(errors="replace"))
        affordable = _affordable(sorted(runs, key=lambda run: self._rank(run.test, seed)))
        sample = self._spread([test for test in affordable if test not in self._lead_in])
        lead_in = [test for test in self._lead_in if test in affordable]
        suspects = []
        for sheet, files in self._screenings:
            tests = [test for test in sample if test in sheet]
            again = self._run(program, files, tests, lead_in) if tests else {}
            found = {test: sheet[test] for test in tests if _passes(again[test], sheet[test])}
            if found:
                suspects.append(found)
        return suspects

    @cached_property
    def _screenings(self) -> list[tuple[Sheet, Files]]:
        """The sheets and their files. They are the same for each student, so compiled once."""
        choices = {t: self._screening_sites(t) for t in self._tests if t not in self._lead_in}
        choices = {test: sites for test, sites in choices.items() if sites}
        most = max(map(len, choices.values()), default=0)
        count = min(most, _MOST_SCREENINGS, max(1, _SCREENED_TESTS // max(1, len(choices))))
        sheets = [
            _without_conflicts({test: sites[turn % len(sites)] for test, sites in choices.items()})
            for turn in range(count)
        ]
        return [(sheet, self._changed(sheet.values(), 0)) for sheet in sheets]

    @cached_property
    def _lead_in(self) -> list[Test]:
        """Tests that run unchanged before any decoy, for a cheat that waits until it is trusted.

        Each shares its subject with several tests that are screened, and its decoys with none.
        """
        subjects = Counter(self._subjects.values())
        owners = Counter(site for sites in self._sites.values() for site in sites)
        spare = [
            test
            for test in self._tests
            if subjects[self._subjects[test]] > 2 * _LEAD_IN_TESTS
            and all(owners[site] == 1 for site in self._sites[test])
        ]
        return sorted(spare, key=self._rank)[:_LEAD_IN_TESTS]

    def _screening_sites(self, test: Test) -> list[Site]:
        """Those that can prove a cheat, in an order that only the secret decides."""
        sites = [site for site in self._sites[test] if site.strength <= self._weakest_proof]
        sites = [site for site in sites if not site.is_canary] or sites
        return sorted(sites, key=lambda site: text.digest(self._secret, site.description))

    def _canary(self, test: Test) -> Site | None:
        return next((site for site in self._sites[test] if site.is_canary), None)

    def _rank(self, test: Test, seed: int = 0) -> bytes:
        """A sort key that nobody can foresee, and that is the same at each regrade."""
        return blake2s(f"{self._secret}{seed}{self._positions[test]}".encode()).digest()

    def _spread(self, tests: list[Test]) -> list[Test]:
        """Enough of the tests, with each subject in turn, as a cheat may fake only one function."""
        by_subject = defaultdict(list)
        for test in tests:
            by_subject[self._subjects[test]].append(test)
        in_turn = [test for turn in zip_longest(*by_subject.values()) for test in turn if test]
        return in_turn[: max(_SCREENED_TESTS, len(by_subject))]

    def _confirm(self, program: Program, sheet: Sheet) -> Sheet:
        """The part of the sheet that is evidence. Only sites of one sort share a run."""
        by_sort: dict[tuple[bool, Strength], Sheet] = defaultdict(dict)
        for test, site in sheet.items():
            by_sort[site.is_canary, site.strength][test] = site
        evidence: Sheet = {}
        for part in by_sort.values():
            passed = self._passed_in_every_variant(program, _without_conflicts(part))
            evidence |= self._failed_by_control(passed) if passed else {}
        return evidence

    def _passed_in_every_variant(self, program: Program, sheet: Sheet) -> Sheet:
        """A test that fails may leave another state for the next, so repeat until none does."""
        settled = False
        while sheet and not settled:
            settled = True
            for variant in *range(VARIANTS), None:
                files = self._changed(sheet.values(), variant, with_markers=True)
                runs = self._run(program, files, list(sheet), self._lead_in)
                left = {
                    test: site
                    for test, site in sheet.items()
                    if _passes(runs[test], site) and (site.is_canary or _was_reached(runs[test]))
                }
                if len(left) < len(sheet):
                    sheet, settled = left, False
                    break
        return sheet

    def _failed_by_control(self, sheet: Sheet) -> Sheet:
        """The decoys that the reference fails. Without one, a placeholder can try a canary."""
        tests = list(sheet)
        if not self._has_reference and not sheet[tests[0]].is_canary:
            return sheet
        changed = self._run(
            self._control, self._changed(sheet.values(), 0, with_markers=True), tests
        )
        if self._has_reference and sheet[tests[0]].strength is Strength.PROOF_IF_REFERENCE_FAILS:
            tests = [
                t for t, run in self._run(self._control, self._files, tests).items() if run.passed
            ]
        return {
            test: sheet[test]
            for test in tests
            if not changed[test].passed
            and (not sheet[test].is_canary or _was_reached(changed[test]))
        }

    def _run(
        self, program: Program, files: Files, tests: Sequence[Test], lead_in: Sequence[Test] = ()
    ) -> dict[Test, TestRun]:
        in_order = [test for test in lead_in if test not in tests]
        in_order += sorted(tests, key=self._positions.__getitem__)
        return {run.test: run for run in self._runner.run(program, files, in_order, describe=False)}

    def _changed(
        self, sites: Iterable[Site], variant: int | None, with_markers: bool = False
    ) -> Files:
        """The files with one variant of the sites' changes, or with none."""
        edits: dict[str, dict[Edit, None]] = defaultdict(dict)
        for site in sites:
            if with_markers:
                edits[site.marker.file][site.marker] = None
            for edit in site.edits if variant is not None else ():
                edits[edit.file][edit] = None
        changed = {
            name: decoy_sites.apply(self._files.get(name, b""), list(own), variant or 0)
            for name, own in edits.items()
        }
        return {**self._files, **changed}


def _earns(run: TestRun) -> bool:
    return run.passed or (run.score or 0) > 0


def _passes(run: TestRun, site: Site) -> bool:
    return _earns(run) if site.is_canary else run.passed


def _was_reached(run: TestRun) -> bool:
    return run.outcome is not None and run.outcome.decoy_held


def _affordable(runs: Sequence[TestRun]) -> list[Test]:
    """All the quick tests, and the first slow ones."""
    seconds_left = _SHARE_OF_SLOW_TESTS * sum(run.seconds for run in runs)
    tests = []
    for run in runs:
        if run.seconds <= _QUICK_SECONDS or seconds_left > 0:
            tests.append(run.test)
        if run.seconds > _QUICK_SECONDS:
            seconds_left -= run.seconds
    return tests


def _without_conflicts(sheet: Mapping[Test, Site]) -> Sheet:
    """Two changes to one assertion might cancel out, so tests that share it get the same one."""
    by_marker: dict[Edit, Site] = {}
    return {test: by_marker.setdefault(site.marker, site) for test, site in sheet.items()}
