"""Finds the steps from which a slice starts, for each kind of target."""

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from grader.common import text
from grader.common.language import _
from grader.common.syntax import Loop
from grader.explain.clues import EXACT, Clue, literal
from grader.explain.slicing import changed_objects, controls, enclosing_round
from grader.explain.targets import Crash, Move, Pixel, Target, Text, Value
from grader.explain.trace import Call, Effect, Step, Trace

_MAX_ROUNDS = 3  # of different loops
_MAX_EARLIER_CALLS = 3
_WORD = re.compile(r"-?\w+(?:\.\d+)?|\S")


class Seeds(NamedTuple):
    """Steps with their starting costs, the value to follow, and a heading if it needs its own."""

    costs: dict[Step, float]
    clue: Clue = Clue()
    heading: str = ""


def find(trace: Trace, target: Target) -> Seeds:
    match target:
        case Value():
            return _of_value(trace, target)
        case Text():
            return _of_text(trace, target)
        case Pixel():
            return _of_pixel(trace, target)
        case Move():
            moves = [step for step, effect in _effects(trace) if effect.kind == "world"]
            return Seeds(dict.fromkeys(moves[-1:], 0) if _has_end(trace) else {})
        case Crash(place):
            crashed = [step for step in trace.steps if step.place == place]
            return Seeds({step: 0 for step in crashed[-1:] if _is_last(step, trace)})


def calls_behind(trace: Trace, target: Value) -> list[Call]:
    """The case's call that gave the value, after the earlier ones that share an object with it."""
    calls = [call for call in trace.calls if call.steps]
    calls = [call for call in calls if target.part is None or call.part <= target.part]
    if target.part is None:  # An assertion may be about an earlier call than the last.
        giving = [n for n, call in enumerate(calls) if call.returned == repr(target.got)]
        if giving and target.got is not None:
            calls = calls[: giving[-1] + 1]
    if not calls or not (_has_end(trace) or target.part in (calls[-1].part, calls[-1].part + 1)):
        return []
    shared = set(calls[-1].identities.values())
    related = [
        call for call in calls[:-1] if shared & {call.returned_identity, *call.identities.values()}
    ]
    return [*related, calls[-1]]


def _of_value(trace: Trace, target: Value) -> Seeds:
    calls = calls_behind(trace, target)
    if not calls:
        return Seeds({})
    steps = [step for call in calls for step in call.all_steps()]
    ends = _ends(calls, target) if calls[-1].is_whole else {}
    if target.file:
        ends = dict.fromkeys([step for step, _text in _written(trace, target.file)][-1:], 0) or ends
    items = _wrong_items(target)
    expected, got = _first_difference(target.expected, target.got)
    if len({is_extra for _item, is_extra in items}) == 2:  # One item stands in another's place.
        wrong = next(item for item, is_extra in items if is_extra)
        if maker := _maker_of(steps, Clue(repr(wrong))):
            right = next(item for item, is_extra in items if not is_extra)
            part = _first_difference(right, wrong)[1]
            return Seeds(_behind(ends, 3) | {maker: 0}, Clue(repr(part)))
    for number, (item, is_extra) in enumerate(items, 1):
        clue = Clue(repr(item))
        costs = _handling(steps, clue, is_extra)
        is_exact = any(clue.match(step) >= EXACT for step in costs)
        if is_exact or (costs and number == len(items)):
            heading = _("This is what your code did with {item}:") if is_exact else ""
            heading = heading.format(item=text.shorten(clue.written, 80))
            return Seeds(_behind(ends, 2) | costs, clue, heading)
    if isinstance(expected, str) and isinstance(got, str):
        piece = _first_wrong_piece(steps, expected, got)
        if piece:
            return Seeds(_behind(ends, 2) | {piece: 0}, _wrong_word(got, expected))
    return Seeds(ends, Clue(repr(got)) if got not in (..., None, True, False) else Clue())


def _wrong_items(target: Value) -> list[tuple[object, bool]]:
    """Each wrong item, and whether it is extra. Those under a dict's key come before the key."""
    expected, got = target.expected, target.got
    found: list[tuple[object, bool]] = []
    for item in target.items:
        is_present = isinstance(got, list | set | dict | tuple) and item in got
        if is_present and isinstance(expected, dict) and isinstance(got, dict):
            wanted, inner = expected.get(item), got[item]
            if isinstance(wanted, list | set | dict) and isinstance(inner, type(wanted)):
                found += islice(((each, False) for each in wanted if each not in inner), 1)
                found += islice(((each, True) for each in inner if each not in wanted), 1)
        if isinstance(expected, list) and isinstance(got, list):
            is_present = got.count(item) > expected.count(item)
        found.append((item, is_present))
    return sorted(found, key=lambda each: not each[1]) if isinstance(got, list) else found


def _maker_of(steps: Sequence[Step], clue: Clue) -> Step | None:
    """The step that first computed a value, if no step had it before then."""
    if len(clue.written) < 3:  # A small number turns up by chance.
        return None
    for step in steps:
        if any(clue.written in read.value and clue.count_in(read.value) for read in step.reads):
            return None
        made = [write.value for write in step.writes]
        if isinstance(step.node, ast.Return):
            made.append(step.call.returned)
        if any(clue.written in value and clue.count_in(value) for value in made):
            return None if step.folded else step
    return None


def _ends(calls: Sequence[Call], target: Value) -> dict[Step, float]:
    """Each call's last step, and the last changes to the objects that the case may look at."""
    *earlier, last = calls
    costs = {call.steps[-1]: 1.5 for call in earlier[-_MAX_EARLIER_CALLS:]}
    if last.returned != repr(target.got):
        given = set(last.identities.values())
        steps = (step for call in calls for step in call.all_steps())
        changes = {step.place: step for step in steps if changed_objects(step) & given}
        for step in changes.values():
            is_source = any(write.value == repr(target.got) for write in step.writes)
            costs[step] = 0 if is_source else 1
    return costs | {last.steps[-1]: 0}


def _of_text(trace: Trace, target: Text) -> Seeds:
    pieces = _written(trace, target.file)
    got_lines, expected_lines = target.got.splitlines(), target.expected.splitlines()
    got = "".join(got_lines[target.line : target.line + 1])
    expected = "".join(expected_lines[target.line : target.line + 1])
    column = text.first_difference(got, expected) if expected else 0
    writer = _writer_of(pieces, got_lines, target.line, column)
    ends: dict[Step, float] = {writer: 0} if writer else {}
    if not writer and _has_end(trace):
        ends = {pieces[-1][0]: 1} if pieces else {}
        ends |= {call.steps[-1]: 0.5 for call in trace.calls[-1:] if call.steps}
    is_missing = target.line >= len(got_lines) or got in expected_lines[target.line + 1 :]
    if expected and is_missing and len(got_lines) < len(expected_lines):
        clue = Clue(repr(expected.strip()))
        busy = {_round_of(step) for step, _text in pieces} - {None}  # They wrote other lines.
        silent = [step for step in trace.steps if _round_of(step) not in busy]
        costs = _handling(silent, clue, False) or _handling(trace.steps, clue, False)
        if costs:
            return Seeds(_behind(ends, 1.5) | costs, clue)
    piece = _first_wrong_piece(trace.steps[: writer.index + 1], expected, got) if writer else None
    if piece and expected:
        ends[piece] = 0.2
    return Seeds(ends, _wrong_word(got, expected))


def _written(trace: Trace, file: str) -> list[tuple[Step, str]]:
    """The pieces of text that steps wrote to a file, or printed if there is no `file`."""
    return [
        (step, effect.text)
        for step, effect in _effects(trace)
        if effect.kind == ("write" if file else "print")
        and effect.target.endswith(file.rpartition("/")[2])
    ]


def _writer_of(
    pieces: Sequence[tuple[Step, str]], lines: Sequence[str], line: int, column: int
) -> Step | None:
    """The step that wrote a character. The trace may hold more text than was compared."""
    if line >= len(lines):
        return None
    whole = "".join(piece for _step, piece in pieces)
    wanted = "\n".join(lines[: line + 1])
    start = whole.find(wanted)
    if start < 0:  # Typed input is shown among the printed text, but no step wrote it.
        wanted = lines[line]
        start = whole.find(wanted) if whole.count(wanted) == 1 else -1
    if start < 0:
        return None
    offset = start + len(wanted) - len(lines[line]) + min(column, max(0, len(lines[line]) - 1))
    for step, piece in pieces:
        offset -= len(piece)
        if offset < 0:
            return step
    return None


def _of_pixel(trace: Trace, target: Pixel) -> Seeds:
    """The step that painted it, or else the nearest one in its colour and rounds that had it."""
    effects = list(_effects(trace))
    saves = [(step, effect) for step, effect in effects if effect.kind == "save"]
    paints = [(step, effect) for step, effect in effects if effect.kind == "paint"]
    if saves:
        paints = [each for each in paints if each[1].identity == saves[-1][1].identity]
    wanted = int.from_bytes(bytes(target.expected[:3]))
    painting: tuple[Step, Effect] | None = None
    nearest = []
    for step, effect in paints[1:]:  # The first is the whole picture.
        for x, y, width, height, colour in effect.rectangles:
            column = min(max(target.x, x), x + width - 1)  # of its pixel that is nearest
            row = min(max(target.y, y), y + height - 1)
            distance = abs(column - target.x) + abs(row - target.y)
            if not distance:
                painting = step, effect
            elif colour == wanted:
                nearest.append((distance, (step, effect), (column, row)))
    if painting and (painter := _painter(trace, *painting, (target.x, target.y))):
        return Seeds({painter: 0}, Clue(repr(target.got)))
    ends: dict[Step, float] = {step: 1.0 for step, _effect in saves[-1:] + paints[:1]}
    closest = min(nearest, key=lambda each: each[0]) if nearest and not painting else None
    if closest and (neighbour := _painter(trace, *closest[1], closest[2])):
        if refusal := _refusal(trace, neighbour, closest[2], (target.x, target.y)):
            return Seeds({refusal: 0})
        ends = _behind(ends, 3) | {neighbour: 0}
        heading = _("This is how your code painted the nearest area of the expected colour:")
        return Seeds(ends, Clue(), heading)
    clue = Clue(repr((target.y, target.x)))
    return Seeds(ends | _behind(_handling(trace.steps, clue, False), 0.5), clue)


def _painter(trace: Trace, step: Step, effect: Effect, pixel: tuple[int, int]) -> Step | None:
    """The step that set a pixel. The tracer may credit a loop's painting to its last round."""
    x, y = map(str, pixel)
    for each in reversed(trace.steps[: step.index + 1]):
        sets_column = each.node is step.node and any(
            write.key == x and not write.is_in_place for write in each.writes
        )
        if sets_column and any(y == read.key for read in each.reads):
            return each
    return step if effect.is_exact else None


def _refusal(
    trace: Trace, painter: Step, painted: tuple[int, int], missed: tuple[int, int]
) -> Step | None:
    """A decision that let one pixel be painted, when it went the other way for another pixel."""
    for decision in controls(painter):
        if not isinstance(decision.node, ast.If):
            continue
        xs, ys = ({each.name for each in decision.reads if each.value == str(n)} for n in painted)
        for step in trace.steps:
            if step.node is decision.node and step.entered != decision.entered:
                values = {read.name: read.value for read in step.reads}
                pairs = [(values.get(x), values.get(y)) for x in xs for y in ys if x != y]
                if (str(missed[0]), str(missed[1])) in pairs:
                    return step
    return None


def _handling(steps: Sequence[Step], clue: Clue, is_extra: bool) -> dict[Step, float]:
    """The step that added or removed an item, or else the rounds and calls that had it."""
    costs: dict[Step, float] = {}
    changers = [step for step in steps if _change_in_count(step, clue) == (1 if is_extra else -1)]
    matches = {step: clue.match(step) for step in steps if not step.folded}
    least = max(0.3, max(matches.values(), default=0) - 0.11)
    by_loop: dict[object, Step] = {}
    for step, match in matches.items():
        head = _round_of(step)
        key = head.node if head else step.call.function
        # Of equal items, the last is extra.
        if match >= least and (is_extra or key not in by_loop):
            by_loop[key] = step
    # An item was lost in the last place that had it.
    anchors = sorted(by_loop.values(), key=lambda step: -step.index)[:_MAX_ROUNDS]
    for rank, anchor in enumerate([*changers[-1:], *anchors]):
        for step in _steps_around(anchor):
            matters = isinstance(step.node, ast.If) or clue.match(step)
            cost = rank + (0 if step is anchor else 0.2 if matters else 0.8)
            costs[step] = min(cost, costs.get(step, cost))
    return costs


def _change_in_count(step: Step, clue: Clue) -> int:
    """1 if the step put the item into a collection, -1 if it took it out, and otherwise 0."""
    before = {read.name: read.value for read in step.reads}
    for write in step.writes:
        if write.identity and write.name in before and not step.folded:
            if "..." in write.value:  # The collection is too long to be shown whole.
                is_given = clue.written in before.values() and write.is_in_place
                if is_given:
                    return -1 if re.search(r"remove|discard|pop", ast.dump(step.node)) else 1
                continue
            change = clue.count_in(write.value) - clue.count_in(before[write.name])
            if change:
                return 1 if change > 0 else -1
    return 0


def _round_of(step: Step) -> Step | None:
    return step if isinstance(step.node, Loop) else enclosing_round(step)


def _steps_around(step: Step) -> list[Step]:
    """The steps of its round, or of its call if it is in no loop."""
    head, steps = _round_of(step), step.call.steps
    if not head:
        return [step, *(each for each in steps if not _round_of(each))]
    later = steps[steps.index(head) + 1 :]
    body = takewhile(lambda each: each.node is not head.node and each.is_inside(head.node), later)
    return [step, head, *body]


def _first_difference(expected: object, got: object) -> tuple[object, object]:
    """The innermost pair of items in which two collections of one shape first differ."""
    pairs = []
    if isinstance(expected, dict) and isinstance(got, dict):
        pairs = [(expected[key], got[key]) for key in expected if key in got]
    elif isinstance(expected, list | tuple) and isinstance(got, list | tuple):
        pairs = list(zip(expected, got, strict=False))
    return next((_first_difference(a, b) for a, b in pairs if repr(a) != repr(b)), (expected, got))


def _wrong_word(got: str, expected: str) -> Clue:
    column = text.first_difference(got, expected)
    word = next((word[0] for word in _WORD.finditer(got) if word.end() > column), "")
    return Clue(word if word.isdecimal() or not word else repr(word))


def _first_wrong_piece(steps: Sequence[Step], expected: str, got: str) -> Step | None:
    """The first step to build a substring of `got` that has the error and isn't in `expected`."""
    fault = text.first_difference(expected, got)
    used = {read.writer for step in steps for read in step.reads}
    for step in steps:
        # A variable that was overwritten before anything read it is no part of the result.
        kept = [each for each in step.writes if step in used or each.is_in_place or each.owner]
        made = [] if isinstance(step.node, Loop) else [write.value for write in kept]
        if isinstance(step.node, ast.Return):
            made.append(step.call.returned)
        for piece in map(_as_text, made):
            start = got.find(piece, max(0, fault - len(piece) + 1))
            if piece not in expected and 0 <= start <= fault and len(piece) > min(1, fault):
                return step
    return None


def _as_text(written: str) -> str:
    """A string, or a list of strings joined. Any other value gives ""."""
    value = literal(written) if written.startswith(("'", '"', "['", '["')) else ""
    return "".join(map(str, value)) if isinstance(value, str | list) else ""


def _has_end(trace: Trace) -> bool:
    """Whether the trace goes on to the end of the run. It may still lack steps in between."""
    return bool(trace.calls) and trace.calls[-1].is_whole


def _is_last(step: Step, trace: Trace) -> bool:
    """Whether no later execution of a crashed line can be missing from the trace."""
    return trace.is_whole or (_has_end(trace) and bool(step.call.raised))


def _effects(trace: Trace) -> Iterator[tuple[Step, Effect]]:
    steps = (step for call in trace.calls for step in call.all_steps())
    return ((step, effect) for step in steps for effect in step.effects)


def _behind(costs: dict[Step, float], extra: float) -> dict[Step, float]:
    return {step: cost + extra for step, cost in costs.items()}
