"""Detects cheating with decoys: a submission that cheats also passes a test that is wrong.

A decoy is a test with one mutation, from `decoy_sites.py`. It runs exactly as the real test does.

1. Screen: run one or two samples of decoys. An honest submission fails them, and that is the end.
2. Confirm: a suspect must pass every variant of the decoy, and the unchanged test too.
3. After one confirmed cheat, try every decoy of every test that earned points.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from hashlib import blake2s
from itertools import zip_longest
from zlib import crc32

from msgspec import Struct

from grader.common import text
from grader.sandbox import Program
from grader.sandbox.guest.testing.decoy_values import VARIANTS
from grader.suites import decoy_sites
from grader.suites.decoy_sites import Site, SiteFinder, Strength
from grader.suites.expected_values import Edit
from grader.suites.records import Test, TestRun
from grader.suites.running import Files

RunTests = Callable[[Program, Files, Sequence[Test]], Iterable[TestRun]]
SiteByTest = dict[Test, Site]  # the decoy that each test is replaced with, in one run

_SCREENED_TESTS = 20  # or one for each target (a set of called functions), if that is more
_MAX_SCREENINGS = 2  # A small suite is screened twice, on different assertions.
_WARM_UP_TESTS = 3
_MAX_ROUNDS = 12
# Slower tests are screened only until they use up this share of the submission's own time.
_QUICK_SECONDS = 0.05
_SHARE_OF_SLOW_TESTS = 0.25


class Control(Struct, frozen=True):
    """Code that is known not to cheat: the reference, or else code that does nothing."""

    program: Program
    is_reference: bool


class Decoys:
    """The decoys for the public or the hidden tests. `files` are those of their run.

    Students must not be able to predict `secret`.
    """

    def __init__(
        self,
        run: RunTests,
        files: Files,
        tests: Sequence[Test],
        *,
        finder: SiteFinder,
        control: Control,
        secret: str,
        max_screenings: int = _MAX_SCREENINGS,
    ) -> None:
        self._run_tests = run
        self._files = files
        self._tests = tests
        self._positions = {test: position for position, test in enumerate(tests)}
        self._secret = secret
        self._max_screenings = max_screenings
        self._control = control.program
        self._has_reference = control.is_reference
        self._weakest_proof = Strength.NEEDS_REFERENCE if control.is_reference else Strength.PROOF
        self._sites = {test: finder.sites_of(test) for test in tests}
        self._targets = {test: finder.called_by(test) for test in tests}

    def cheats(self, program: Program, runs: Sequence[TestRun]) -> SiteByTest:
        """The tests that were passed by cheating, each with the decoy that shows it."""
        earning = [run for run in runs if _earns_points(run) and self._sites[run.test]]
        passed = {run.test for run in earning if run.passed}
        suspects = self._screen(program, earning)
        caught: SiteByTest = {}
        for decoys in suspects:
            caught = caught or self._confirm(program, decoys)
        if suspects and not caught:  # A forged result passes a decoy without reaching it.
            canaries = {test: self._canary(test) for decoys in suspects for test in decoys}
            caught = self._confirm(program, {t: site for t, site in canaries.items() if site})
        if not caught:
            return {}

        # Cheating is proven, so try every site of every test that earns points.
        sites = {
            run.test: [s for s in self._sites[run.test] if s.is_canary or run.test in passed]
            for run in earning
        }
        for turn in range(_MAX_ROUNDS):
            decoys = {
                test: sorted(own, key=lambda site: (not site.is_canary, site.strength))[turn]
                for test, own in sites.items()
                if turn < len(own)
            }
            for is_warm_up in False, True:
                part = [test for test in decoys if (test in self._warm_up) is is_warm_up]
                # Repeat, because a careful cheat may pass only the first few decoys of a run.
                while more := self._confirm(
                    program, {t: decoys[t] for t in part if t not in caught}
                ):
                    caught |= more
        return caught

    def _screen(self, program: Program, runs: Sequence[TestRun]) -> list[SiteByTest]:
        """The decoys that the submission passes, grouped by screening run."""
        seed = crc32(program.listing.sources[""].encode(errors="replace"))
        affordable = _within_time_budget(sorted(runs, key=lambda run: self._rank(run.test, seed)))
        sample = self._sample([test for test in affordable if test not in self._warm_up])
        warm_up = [test for test in self._warm_up if test in affordable]
        suspects = []
        for decoys, files in self._screenings:
            tests = [test for test in sample if test in decoys]
            again = self._run(program, files, tests, warm_up) if tests else {}
            found = {test: decoys[test] for test in tests if _passes(again[test], decoys[test])}
            if found:
                suspects.append(found)
        return suspects

    @cached_property
    def _screenings(self) -> list[tuple[SiteByTest, Files]]:
        """Each screening's decoys and files. All students share them, so they compile once."""
        choices = {t: self._screening_sites(t) for t in self._tests if t not in self._warm_up}
        choices = {test: sites for test, sites in choices.items() if sites}
        most = max(map(len, choices.values()), default=0)
        count = min(most, self._max_screenings, max(1, _SCREENED_TESTS // max(1, len(choices))))
        screenings = [
            _without_conflicts({test: sites[turn % len(sites)] for test, sites in choices.items()})
            for turn in range(count)
        ]
        return [(decoys, self._mutated_files(decoys.values(), 0)) for decoys in screenings]

    @cached_property
    def _warm_up(self) -> list[Test]:
        """Tests that run unchanged before any decoy, in case a cheat starts out honest.

        Each has the same target as several screened tests, and shares no site with another test.
        """
        targets = Counter(self._targets.values())
        owners = Counter(site for sites in self._sites.values() for site in sites)
        spare = [
            test
            for test in self._tests
            if targets[self._targets[test]] > 2 * _WARM_UP_TESTS
            and all(owners[site] == 1 for site in self._sites[test])
        ]
        return sorted(spare, key=self._rank)[:_WARM_UP_TESTS]

    def _screening_sites(self, test: Test) -> list[Site]:
        """The test's sites that can prove cheating, shuffled by the secret."""
        sites = [site for site in self._sites[test] if site.strength <= self._weakest_proof]
        sites = [site for site in sites if not site.is_canary] or sites
        return sorted(sites, key=lambda site: text.digest(self._secret, site.description))

    def _canary(self, test: Test) -> Site | None:
        return next((site for site in self._sites[test] if site.is_canary), None)

    def _rank(self, test: Test, seed: int = 0) -> bytes:
        """A sort key that students can't predict, and that is the same on a regrade."""
        return blake2s(f"{self._secret}{seed}{self._positions[test]}".encode()).digest()

    def _sample(self, tests: list[Test]) -> list[Test]:
        """Pick tests round-robin from each target, as a cheat may fake only one function."""
        by_target = defaultdict(list)
        for test in tests:
            by_target[self._targets[test]].append(test)
        in_turn = [test for turn in zip_longest(*by_target.values()) for test in turn if test]
        return in_turn[: max(_SCREENED_TESTS, len(by_target))]

    def _confirm(self, program: Program, decoys: SiteByTest) -> SiteByTest:
        """The decoys that are evidence of cheating. Each kind of site has its own runs."""
        by_kind: dict[tuple[bool, Strength], SiteByTest] = defaultdict(dict)
        for test, site in decoys.items():
            by_kind[site.is_canary, site.strength][test] = site
        evidence: SiteByTest = {}
        for part in by_kind.values():
            passed = self._passed_in_every_variant(program, _without_conflicts(part))
            evidence |= self._failed_by_control(passed) if passed else {}
        return evidence

    def _passed_in_every_variant(self, program: Program, decoys: SiteByTest) -> SiteByTest:
        """Drop failing decoys until none fails, since a failure can affect the tests after it."""
        settled = False
        while decoys and not settled:
            settled = True
            for variant in *range(VARIANTS), None:
                files = self._mutated_files(decoys.values(), variant, with_markers=True)
                runs = self._run(program, files, list(decoys), self._warm_up)
                left = {
                    test: site
                    for test, site in decoys.items()
                    if _passes(runs[test], site) and (site.is_canary or _was_reached(runs[test]))
                }
                if len(left) < len(decoys):
                    decoys, settled = left, False
                    break
        return decoys

    def _failed_by_control(self, decoys: SiteByTest) -> SiteByTest:
        """The decoys that the reference fails. With no reference, placeholders check canaries."""
        tests = list(decoys)
        if not self._has_reference and not decoys[tests[0]].is_canary:
            return decoys
        changed = self._run(
            self._control, self._mutated_files(decoys.values(), 0, with_markers=True), tests
        )
        if self._has_reference and decoys[tests[0]].strength is Strength.NEEDS_REFERENCE:
            tests = [
                t for t, run in self._run(self._control, self._files, tests).items() if run.passed
            ]
        return {
            test: decoys[test]
            for test in tests
            if not changed[test].passed
            and (not decoys[test].is_canary or _was_reached(changed[test]))
        }

    def _run(
        self, program: Program, files: Files, tests: Sequence[Test], warm_up: Sequence[Test] = ()
    ) -> dict[Test, TestRun]:
        in_order = [test for test in warm_up if test not in tests]
        in_order += sorted(tests, key=self._positions.__getitem__)
        return {run.test: run for run in self._run_tests(program, files, in_order)}

    def _mutated_files(
        self, sites: Iterable[Site], variant: int | None, with_markers: bool = False
    ) -> Files:
        """The files with one variant of the sites' edits applied. None applies no variant."""
        edits: dict[str, dict[Edit, None]] = defaultdict(dict)
        for site in dict.fromkeys(sites):  # Many tests may share a site that has many edits.
            if with_markers:
                edits[site.marker.file][site.marker] = None
            for edit in site.edits if variant is not None else ():
                edits[edit.file][edit] = None
        changed = {
            name: decoy_sites.apply(self._files.get(name, b""), list(own), variant or 0)
            for name, own in edits.items()
        }
        return {**self._files, **changed}


def _earns_points(run: TestRun) -> bool:
    return run.passed or (run.score or 0) > 0


def _passes(run: TestRun, site: Site) -> bool:
    return _earns_points(run) if site.is_canary else run.passed


def _was_reached(run: TestRun) -> bool:
    return run.outcome is not None and run.outcome.marker_reached


def _within_time_budget(runs: Sequence[TestRun]) -> list[Test]:
    """All the quick tests, and slow ones until their time budget is spent."""
    seconds_left = _SHARE_OF_SLOW_TESTS * sum(run.seconds for run in runs)
    tests = []
    for run in runs:
        if run.seconds <= _QUICK_SECONDS or seconds_left > 0:
            tests.append(run.test)
        if run.seconds > _QUICK_SECONDS:
            seconds_left -= run.seconds
    return tests


def _without_conflicts(decoys: Mapping[Test, Site]) -> SiteByTest:
    """Two edits to one assertion might cancel out, so tests that share it get the same site."""
    by_marker: dict[Edit, Site] = {}
    return {test: by_marker.setdefault(site.marker, site) for test, site in decoys.items()}
