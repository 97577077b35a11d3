"""The web pages. Each opens from disk, and asks nothing of the network."""

from base64 import b64encode
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from grader.common import text
from grader.common.results import SubmissionResult, total
from grader.engine.config import GradingConfig
from grader.report.overview import Overview, score_text, tally

_TEMPLATES = Path(__file__).with_name("templates")
_FEEDBACK_PICTURE_BYTES = 3 << 20
_SOURCE_LINES = 3000


@cache
def design_digest() -> str:
    """Changes whenever the same results would give other pages."""
    files = sorted([*_TEMPLATES.iterdir(), *_TEMPLATES.parent.glob("*.py")])
    return text.digest(*(file.read_bytes() for file in files))


def page_name(student: str) -> str:
    return f"{text.slug(student)}.html"


def class_page(config: GradingConfig, overview: Overview) -> bytes:
    return _render("class.html", config=config, assignment=config.assignment, overview=overview)


def student_page(config: GradingConfig, result: SubmissionResult) -> bytes:
    """For the TA: every case."""
    pictures = {case.picture: f"../pictures/{case.picture}" for case in result.cases}
    return _student(config, result, result, pictures, for_student=False)


def feedback_page(
    config: GradingConfig, result: SubmissionResult, picture: Callable[[str], bytes]
) -> bytes:
    """For the student: one file, whose template is given nothing of hidden cases but a score."""
    names = [case.picture for case in result.public if case.picture]
    pictures = dict(embedded(names, picture, _FEEDBACK_PICTURE_BYTES))
    shown = replace(result, cases=tuple(result.public))
    return _student(config, result, shown, pictures, for_student=True)


def embedded(
    names: list[str], picture: Callable[[str], bytes], budget: int
) -> Iterator[tuple[str, str]]:
    """The pictures as data URLs, leaving out those that the budget has no room for."""
    for name in names:
        url = "data:image/png;base64," + b64encode(picture(name)).decode()
        if len(url) <= budget:
            budget -= len(url)
            yield name, url


def _student(
    config: GradingConfig,
    whole: SubmissionResult,
    shown: SubmissionResult,
    pictures: dict[str, str],
    *,
    for_student: bool,
) -> bytes:
    hidden = replace(whole, cases=tuple(whole.hidden))
    marked = {case.line for case in shown.cases if case.line and not case.passed}
    lines = enumerate(text.printable(shown.source).removesuffix("\n").split("\n"), 1)
    return _render(
        "student.html",
        title=config.assignment.title,
        result=shown,
        score=whole.score,
        earned=whole.earned,
        max_score=whole.max_score,
        hidden=(total(hidden.cases), hidden.max_score) if hidden.cases else None,
        warnings=list(dict.fromkeys(w for case in shown.cases for w in case.warnings)),
        source=[(n, line[:500]) for n, line in lines if n <= _SOURCE_LINES or n in marked],
        marked=marked,
        pictures=pictures,
        for_student=for_student,
    )


def _render(template: str, **context: object) -> bytes:
    page: str = _environment().get_template(template).render(context)
    return text.printable(page).encode()


@cache
def _environment() -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(score=score_text, page=page_name, tally=tally, count=text.count)
    return environment
