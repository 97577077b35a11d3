"""Serializes a trace for the step-by-step player in the feedback page (`templates/replay.js`).

A replay is gzipped JSON. It holds only the student's own source and what one public case did.
"""

import gzip
from collections.abc import Iterator, Sequence
from functools import cache

import msgspec
from msgspec import Struct

from grader.common import text
from grader.common.language import _
from grader.explain import frames as pictures
from grader.explain import moments as timeline
from grader.explain.moments import Moment, Variable
from grader.explain.trace import Call, Step, Trace
from grader.model.listing import Listing

MAX_BYTES = 72_000  # A page holds it as base64, which is a third longer.
_WINDOW_SIZES = 6000, 2000, 800, 300, 100, 30  # in moments
_MAX_OUTPUT = 2000  # characters for one moment
_LINES_AROUND = 200  # Of a long file, only the lines this close to one that ran are kept.
_LINE_WIDTH = 300


class _File(Struct):
    name: str
    lines: list[tuple[int, str, str]]  # the line's number, its label in the margin, and its text


class _Call(Struct):
    title: str
    file: int
    caller: int | None
    called_at: int  # a line of the caller's file


# The scope, the name and the value. A scope is a call's index, or -1 - index for a file's globals.
_Binding = tuple[int, str, str]


class _Moment(Struct, omit_defaults=True):
    call: int
    line: int
    event: str
    variables: list[_Binding] = []  # those that changed
    output: str = ""
    patch: pictures.Patch | None = None


class _Replay(Struct):
    files: list[_File]
    calls: list[_Call]
    moments: list[_Moment]
    start: int  # an index of `moments`
    skipped: int  # how many earlier moments were left out
    total: int
    variables: list[_Binding]  # as the skipped moments left them
    output: str  # of the skipped moments
    remark: str


def build(
    trace: Trace,
    start: int | None,
    listing: Listing,
    frames: pictures.WorldFrames | None = None,
) -> bytes:
    """A replay that opens at the step `start`, or at the end. It is empty if nothing ran.

    A run that doesn't fit in `MAX_BYTES` keeps the moments around the start.
    """
    moments = timeline.of(trace, listing)
    if not moments:
        return b""
    first = _index_of(None if start is None else trace.steps[start], moments)
    world = pictures.of_world(moments, frames, first) if frames else None
    for with_picture in True, False:  # One frame of a photograph may take all the room.
        for kept in _windows(first, len(moments)):
            drawn = (world or pictures.of_image(moments, kept)) if with_picture else ()
            patches = pictures.patches(drawn, kept)
            replay = _Serializer(listing).replay(moments, kept, first, patches, trace.is_whole)
            data = gzip.compress(msgspec.json.encode(replay), 6, mtime=0)
            if len(data) <= MAX_BYTES:
                return data
    return b""


def _windows(start: int, total: int) -> Iterator[range]:
    """Ever fewer moments around the start. Most are before it, where a mistake's cause is."""
    for count in sorted({min(count, total) for count in _WINDOW_SIZES}, reverse=True):
        low = max(0, min(start - count * 3 // 4, total - count))
        yield range(low, low + count)


def _index_of(step: Step | None, moments: Sequence[Moment]) -> int:
    """The step's moment. If it has none, the next step's, or else the last."""
    later = [
        (moment.step.index, index)
        for index, moment in enumerate(moments)
        if step and moment.step and moment.step.index >= step.index
    ]
    return min(later)[1] if later else len(moments) - 1


def _output(moments: Sequence[Moment]) -> str:
    effects = (effect for moment in moments for effect in moment.effects)
    printed = "".join(effect.text for effect in effects if effect.kind == "print")
    return text.printable(printed if len(printed) <= _MAX_OUTPUT else f"…{printed[-_MAX_OUTPUT:]}")


class _Serializer:
    """Numbers the calls and files that the kept moments refer to."""

    def __init__(self, listing: Listing) -> None:
        self._listing = listing
        self._numbers: dict[Call, int] = {}
        self._calls: list[_Call] = []
        self._files = list(listing.sources)
        self._name = cache(listing.name)

    def replay(
        self,
        moments: Sequence[Moment],
        kept: range,
        start: int,
        patches: dict[int, pictures.Patch],
        is_whole: bool,
    ) -> _Replay:
        shown = [self._moment(moments[index], patches.get(index)) for index in kept]
        skipped = moments[: kept.start]
        earlier = {name: value for moment in skipped for name, value in moment.changes.items()}
        remarks = []
        if len(kept) < len(moments):
            remark = _("This run is long, so only steps {first} to {last} are shown.")
            remarks.append(remark.format(first=kept.start + 1, last=kept.stop))
        if not is_whole:
            remarks.append(_("Not every step of this run was recorded."))
        return _Replay(
            files=[self._file(file, moments[kept.start : kept.stop]) for file in self._files],
            calls=self._calls,
            moments=shown,
            start=start - kept.start,
            skipped=kept.start,
            total=len(moments),
            variables=self._bindings(earlier),
            output=_output(skipped),
            remark=" ".join(remarks),
        )

    def _moment(self, moment: Moment, patch: pictures.Patch | None) -> _Moment:
        call = self._number(moment.call)
        event = text.printable(timeline.describe(moment, self._name))
        output = _output([moment]) if moment.effects else ""
        return _Moment(
            call, moment.place.line, event, self._bindings(moment.changes), output, patch
        )

    def _number(self, innermost: Call) -> int:
        new = []
        call: Call | None = innermost
        while call and call not in self._numbers:
            new.append(call)
            call = call.caller.call if call.caller else None
        for call in reversed(new):
            self._numbers[call] = len(self._calls)
            self._calls.append(
                _Call(
                    title=text.printable(timeline.title(call)),
                    file=self._files.index(call.steps[0].place.file),
                    caller=self._numbers[call.caller.call] if call.caller else None,
                    called_at=call.caller.place.line if call.caller else 0,
                )
            )
        return self._numbers[innermost]

    def _bindings(self, values: dict[Variable, str]) -> list[_Binding]:
        """Leaves out the variables of calls that no kept moment is in."""
        return [
            (self._scope(scope), text.printable(name), text.printable(value))
            for (scope, name), value in values.items()
            if isinstance(scope, str) or scope in self._numbers
        ]

    def _scope(self, scope: Call | str) -> int:
        return -1 - self._files.index(scope) if isinstance(scope, str) else self._numbers[scope]

    def _file(self, file: str, moments: Sequence[Moment]) -> _File:
        ran = {moment.place.line for moment in moments if moment.place.file == file}
        near = {line + away for line in ran for away in range(-_LINES_AROUND, _LINES_AROUND)}
        # A notebook's lines are numbered within their cell.
        cells = self._listing.code_cells if not file else []
        labels = {
            cell.first_line + offset: f"{cell.number}:{offset + 1}"
            for cell in cells
            if cell.number
            for offset in range(cell.source.count("\n"))
        }
        lines = [
            (number, labels.get(number, str(number)), text.shorten(line, _LINE_WIDTH))
            for number, line in enumerate(map(text.printable, self._listing.lines(file)), 1)
            if number in near
        ]
        return _File(file or _("Your code"), lines)
