"""Takes a student's name out of their result, for marking with names hidden.

This guards a marker against bias. It is no secret from them: the results folder has every name.
"""

import json
import re
from collections import Counter
from collections.abc import Collection
from typing import Any

from msgspec.structs import replace

from grader.common import text
from grader.model.results import CaseResult, ExerciseResult, Origin, SubmissionResult

MASK = "XXX"
_MIN_WORD = 3  # letters. Shorter parts of a name, such as "de", are also ordinary words.
_COMMENT_OR_STRING = re.compile(
    r"""#.*|"{3}(?s:.*?)"{3}|'{3}(?s:.*?)'{3}|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
)


def aliases(students: Collection[str]) -> dict[str, str]:
    """Each student's alias. It is the same for every marker, and when more students come."""
    digests = {student: text.digest("alias", student) for student in students}
    counts = Counter(digest[:8] for digest in digests.values())
    return {
        student: f"student-{digest[:8] if counts[digest[:8]] == 1 else digest}"
        for student, digest in digests.items()
    }


class NameMask:
    """Replaces one student's id, numbers and name, and each word of those, wherever they occur."""

    def __init__(self, result: SubmissionResult) -> None:
        whole = [result.id, result.name, result.origin.id, *result.origin.numbers]
        for member in result.origin.members or ():
            whole += member.number, member.login, member.email.partition("@")[0]
        words = {word for each in whole for word in [each, *re.split(r"[\W_]+", each)]}
        self._words = {word.casefold() for word in words if len(word) >= _MIN_WORD}

    def prose(self, words: str) -> str:
        folded = words.casefold()
        found = sorted((word for word in self._words if word in folded), key=len, reverse=True)
        if not found:  # The usual case, which compiles no pattern.
            return words
        pattern = rf"(?<![^\W_])(?:{'|'.join(map(re.escape, found))})(?![^\W\d_])"
        return re.sub(pattern, MASK, words, flags=re.IGNORECASE)

    def code(self, source: str) -> str:
        """Only in comments and strings, so that a student named Max can still call `max`."""
        if self.prose(source) == source:
            return source
        return _COMMENT_OR_STRING.sub(lambda match: self.prose(match[0]), source)

    def notebook(self, content: str) -> str:
        if self.prose(content) == content and "\\" not in content:
            return content
        try:
            return json.dumps(self._in_json(json.loads(content)))
        except (ValueError, RecursionError):
            return self.prose(content)

    def _in_json(self, value: Any, is_code: bool = False) -> Any:
        match value:
            case str():
                return self.code(value) if is_code else self.prose(value)
            case [*lines] if lines and all(isinstance(line, str) for line in lines):
                return self._in_json("".join(lines), is_code).splitlines(keepends=True)
            case list():
                return [self._in_json(each) for each in value]
            case dict():
                is_code_cell = value.get("cell_type") == "code"
                return {
                    key: each
                    if key.startswith("image/") or key.endswith(("_type", "id"))
                    else self._in_json(each, is_code_cell and key == "source")
                    for key, each in value.items()
                }
        return value


def anonymize(result: SubmissionResult, alias: str) -> SubmissionResult:
    mask = NameMask(result)

    def each_of(lines: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(map(mask.prose, lines))

    return replace(
        result,
        id=alias,
        name="",
        origin=Origin(),
        commit=result.commit and replace(result.commit, id=""),  # A search for it finds its author.
        notes=each_of(result.notes),
        doubts=each_of(result.doubts),
        holds=each_of(result.holds),
        exercises=tuple(_anonymize_exercise(each, mask) for each in result.exercises),
        marker_notes=tuple(replace(n, quote=mask.code(n.quote)) for n in result.marker_notes),
        symptoms=tuple(replace(each, words=mask.prose(each.words)) for each in result.symptoms),
        cases=tuple(_anonymize_case(case, mask) for case in result.cases),
    )


def _anonymize_exercise(exercise: ExerciseResult, mask: NameMask) -> ExerciseResult:
    return replace(
        exercise,
        file=mask.prose(exercise.file),
        source=mask.code(exercise.source),
        modules={name: mask.code(code) for name, code in exercise.modules.items()},
        notebook=mask.notebook(exercise.notebook),
    )


def _anonymize_case(case: CaseResult, mask: NameMask) -> CaseResult:
    """A message may quote the file's name or a line, and the program may print its author."""
    fields = {name: getattr(case, name) for name in ("message", "output", "summary", "got")}
    masked = {name: mask.prose(words) for name, words in fields.items() if words}
    crash = case.crash and replace(case.crash, text=mask.prose(case.crash.text))
    return replace(case, **masked, crash=crash, warnings=tuple(map(mask.prose, case.warnings)))
