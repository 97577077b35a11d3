"""Renders the web pages: a TA's page for each student, and each student's feedback.

Each opens from disk and makes no network requests. `publish` writes them for a class, and
`grader check` writes one feedback page. Their text is in the folder `templates`.
"""

import shutil
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from gettext import NullTranslations
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING
from unicodedata import category, normalize

from msgspec.structs import replace

from grader import kinds
from grader.common import language, shell, text
from grader.model.assignment import Assignment
from grader.model.judgement import Verdict
from grader.model.results import SubmissionResult
from grader.report import formatting, page_parts, self_check, wording
from grader.report.overview import concerns, percent, score_text, tally

if TYPE_CHECKING:
    import jinja2

    from grader.report.marking_view import MarkingView

_TEMPLATES = Path(__file__).with_name("templates")
_FEEDBACK_PICTURE_BYTES = 3 << 20
_NAME_LENGTH = 50  # characters; even at four bytes each, every file system takes that many

PictureReader = Callable[[str], bytes]  # from a picture's name to its PNG file


@cache
def design_digest() -> str:
    """A hash of the templates and the report code, used to invalidate cached pages."""
    files = sorted([*_TEMPLATES.iterdir(), *_TEMPLATES.parent.rglob("*.py")])
    return text.digest(*(file.read_bytes() for file in files))


def page_name(student: str) -> str:
    """A portable file name that is unique to the student and keeps non-ASCII letters."""
    if student.isascii():
        return f"{text.slug(student)}.html"
    letters = normalize("NFKC", student).lower()
    # Letters, their accents and digits stay. Anything else separates words.
    spaced = "".join(each if category(each)[0] in "LMN" else " " for each in letters)
    return f"{'-'.join(spaced.split())[:_NAME_LENGTH]}_{text.digest(student)[:8]}.html"


def notebook_name(student: str, exercise: str) -> str:
    """The name of the copy of a handed-in notebook, which lies beside the TA's page."""
    stem = page_name(student).removesuffix(".html")
    return f"{stem}.{text.slug(exercise)}.ipynb" if exercise else f"{stem}.ipynb"


def copy_first_release_feedback(folder: Path, student: str) -> None:
    """The first release left accented letters out of file names. Exports look for `page_name`."""
    old = folder / "feedback" / f"{text.slug(student)}.html"
    new = old.with_name(page_name(student))
    if old.is_file() and not new.exists():
        shutil.copy(old, new)


def student_page(
    assignment: Assignment,
    result: SubmissionResult,
    picture: PictureReader,
    marking: "MarkingView | None" = None,
) -> bytes:
    """For the TA: every case, hidden ones included. With `marking`, the page can change marks."""
    failed = [case for case in result.cases if not case.passed]
    sources = page_parts.sources(result)
    return render(
        "student.html",
        title=assignment.title,
        marking=marking,
        answers=page_parts.written_answers(assignment.rubric, result, sources),
        result=result,
        passed=[case for case in result.cases if case.passed],
        concerns=concerns(result),
        scores=page_parts.Scores.of(result),
        failures=page_parts.group_failures(failed),
        comparisons={case.name: case.comparison for case in assignment.cases},
        sources=sources,
        notes=page_parts.notes_by_anchor(result, sources),
        pictures=page_parts.picture_links(result.cases, "../pictures"),
        zooms=page_parts.zooms(failed, picture),
    )


def feedback_page(
    assignment: Assignment,
    result: SubmissionResult,
    picture: PictureReader,
    arguments: Sequence[str] = (),
) -> bytes:
    """For the student: one file, whose template is given nothing of hidden cases but a score.

    With `arguments`, `grader check` finds the assignment and the file. In a kit it needs none.
    """
    public = replace(result, cases=tuple(result.public), symptoms=())
    failures = [[*shown, *others] for shown, others in self_check.grouped(public.cases)]
    sources = page_parts.sources(public)
    # Each failure's first case comes first, so that its pictures fit in the page.
    examples = [alike[0] for alike in failures]
    examples += [case for alike in failures for case in alike[1:] if case.verdict is Verdict.WRONG]
    pictures = dict(embedded(page_parts.picture_names(examples), picture, _FEEDBACK_PICTURE_BYTES))
    return render(
        "feedback.html",
        student_language=assignment.language,
        title=assignment.title,
        result=public,
        passed=[case for case in public.cases if case.passed],
        has_replay=any(case.replay for case in public.cases),
        command=shell.command("grader", "check", *arguments),
        not_runnable=() if arguments else _left_out_of_kit(assignment),
        can_hunt=any(exercise.reference for exercise in assignment.exercises),
        scores=page_parts.Scores.of(result),
        failures=failures,
        comparisons={case.name: case.comparison for case in assignment.cases},
        opened=page_parts.initially_expanded(failures),
        sources=sources,
        notes=page_parts.notes_by_anchor(public, sources),
        pictures=pictures,
        zooms=page_parts.zooms([case for case in examples if case.picture in pictures], picture),
    )


def _left_out_of_kit(assignment: Assignment) -> set[str]:
    """The cases that a kit lacks: the mistakes that students' tests are to catch."""
    tested = [exercise for exercise in assignment.exercises if kinds.tested_module(exercise)]
    return {case.name for exercise in tested for case in exercise.cases[1:]}


def embedded(
    names: Iterable[str], picture: PictureReader, budget: int
) -> Iterator[tuple[str, str]]:
    """The pictures as data URLs, skipping any that would exceed `budget` bytes in total."""
    for name in names:
        url = "data:image/png;base64," + b64encode(picture(name)).decode()
        if len(url) <= budget:
            budget -= len(url)
            yield name, url


def render(template: str, student_language: str = "", **context: object) -> bytes:
    """Render a template. Without `student_language`, it is a TA's page, in English."""
    found = _environment(translated=bool(student_language)).get_template(template)
    return text.printable(found.render(context, language=student_language or "en")).encode()


@cache
def _environment(translated: bool) -> "jinja2.Environment":
    import jinja2

    from grader.report.template_cache import TemplateCache

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        extensions=["jinja2.ext.i18n"],
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=TemplateCache(Path(__file__)),
    )
    if translated:
        environment.globals.update(
            _=language._, ngettext=language.ngettext, verdict_name=wording.verdict_name
        )
    else:
        english = NullTranslations()
        environment.globals.update(
            _=english.gettext, ngettext=english.ngettext, verdict_name=str, percent=percent
        )
    environment.globals.update(formatting=formatting)
    environment.filters.update(
        score=score_text,
        marked=formatting.marked,
        prose=formatting.prose,
        base64=lambda data: b64encode(data).decode(),
        sha256=lambda script: sha256(script.encode()).digest(),
        page=page_name,
        count=text.count,
        tally=tally,
        argument=shell.quote,
    )
    return environment
