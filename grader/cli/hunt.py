"""`grader hunt`: looks for a small input that a solution gets wrong."""

from pathlib import Path

from grader.api.common import configure
from grader.common.errors import UsageError
from grader.common.language import _, ngettext
from grader.intake.reading import read_one
from grader.loading import load as loading
from grader.probe import hunt as hunting
from grader.probe.hunt import Hunt
from grader.probe.trials import Budget
from grader.report.terminal import say, warn
from grader.sandbox import self_test
from grader.store import results_folder as store


def run(
    assignment: str,
    file: Path,
    out: Path,
    seed: int,
    seconds: float,
    time_scale: float,
    portable: bool,
    require_isolation: bool,
) -> int:
    loaded = loading.load_unrecorded(assignment)
    warn(*loaded.warnings)
    submission = read_one(file, loaded)
    pairs = zip(loaded.exercises, submission.work, strict=True)
    answered = [(exercise, work) for exercise, work in pairs if not work.problem]
    if not answered:
        raise UsageError(submission.work[0].problem)
    config = configure(loaded, portable, time_scale, (file, out))
    if require_isolation and not portable:
        self_test.require(config.isolation)
    budget = Budget(seconds / len(answered))
    hunts = []
    for exercise, work in answered:
        try:
            hunts.append(hunting.hunt(config, exercise, work, seed=seed, budget=budget))
        except hunting.NothingToVaryError as error:
            if exercise is answered[-1][0] and not hunts:
                raise
            warn(str(error))
        if hunts and hunts[-1].catch:
            break
    catch = hunts[-1].catch
    files = hunting.evidence(catch) if catch else {}
    with store.open_folder(out, sorted({name.partition("/")[0] for name in files}), warn) as folder:
        folder.replace_group("hunt", files)
    _show_hunts(hunts, seed, files, out)
    return 1 if catch else 0


def _show_hunts(hunts: list[Hunt], seed: int, files: dict[str, bytes], out: Path) -> None:
    """Print the outcome. There is one search per exercise; only the last can have a failure."""
    last, tried = hunts[-1], sum(each.tried for each in hunts)
    if not last.catch:
        sentence = ngettext(
            "No disagreement with the reference in {count} input (seed {seed}).",
            "No disagreement with the reference in {count} inputs (seed {seed}).",
            tried,
        )
        say(sentence.format(count=tried, seed=seed), "green")
        if any(each.inferred for each in hunts):
            say(_("Only inputs like those of the cases were tried."))
        return
    sentence = ngettext(
        "Tried {count} input, and found one that fails.",
        "Tried {count} inputs, and found one that fails.",
        tried,
    )
    how = _("It is the smallest that was found, though a smaller one may exist.")
    if not last.finished:
        how = _("Time ran out while shrinking it.")
    say(f"{sentence.format(count=tried)} {how}", "bold red")
    say(files["verdict.txt"].decode())
    if last.has_cut_files:
        say(_("Parts of its files were removed. Check that the statement allows what is left."))
    say(_("In {folder}: {files}").format(folder=out, files=", ".join(sorted(files))))
    if last.shows_a_hidden_case:
        warn("this input comes from a hidden case. Think twice before you pass it on")
