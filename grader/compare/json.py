"""Compares JSON by value: any `.json` file and, with `json = true`, any text or string."""

import json

from msgspec.structs import replace

from grader.common.language import _
from grader.compare import text, value
from grader.compare.base import Context, Difference
from grader.compare.matching import Matcher
from grader.model.judgement import Cause
from grader.model.observed import Output


def handles(name: str, expected: Output, context: Context) -> bool:
    is_json_file = expected.form == "file" and name.lower().endswith(".json")
    may_hold_json = context.options.json and expected.form in ("value", "printed", "file")
    if not (is_json_file or may_hold_json):
        return False
    try:
        return isinstance(json.loads(_read(expected) or ""), dict | list) or is_json_file
    except ValueError:
        return False


def compare(expected: Output, got: Output, context: Context) -> Difference | None:
    problem = text.unreadable(expected, got)
    if problem:
        return problem
    content = _read(got)
    if content is None:  # The function should have returned a string.
        return value.compare(expected, got, context)
    try:
        wanted, found = json.loads(_read(expected) or ""), json.loads(content)
        matcher = Matcher(context.options, one_number_type=True, lenient=context.lenient)
        difference = value.describe(wanted, found, got.subject, matcher)
    except (ValueError, RecursionError) as error:
        message = _("{name} is not valid JSON: {error}").format(name=got.subject, error=error)
        return Difference(message, Cause.NOT_JSON)
    if difference and got.form != "value":
        return replace(difference, cause=text.cause(got))
    return difference


def _read(output: Output) -> str | None:
    if output.form == "value":
        return output.content if isinstance(output.content, str) else None
    return text.read(output)
