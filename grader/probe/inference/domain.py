"""The inputs that an exercise's cases evidently allow. It generates new ones, and shrinks them."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import cached_property, partial
from itertools import islice
from pathlib import Path, PurePosixPath
from random import Random
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from grader.assignment import schema
from grader.assignment.case_files import file_argument, read_input
from grader.authoring import bundle, case_tables, record
from grader.kinds import Kinds
from grader.kinds.editing import CaseTable, HasSlots, Slots
from grader.loading import load as loading
from grader.model.assignment import Exercise
from grader.probe.inference import file_cuts, text_inputs
from grader.probe.inference.shapes import Learner, Record, size

_LABEL_KEYS = "name", "about", "points", "hidden", "group"  # They don't change what is run.
_MAX_MISSES = 2000  # Generation ends after this many draws in a row that give nothing new.
_MAX_VARIED_SIZE = 20_000  # characters; a longer case or text file is only tried as it is


class Variant(Struct, frozen=True):
    """A case, with its own values in its slots or with others."""

    original: CaseTable
    has_fixed_files: bool
    layout: str  # Cases with the same layout differ only in their values.
    slots: list[Slots]
    values: tuple[Any, ...]
    cut_files: dict[str, bytes] = {}  # by path. They replace the case's own, and what slots give.

    @property
    def table(self) -> dict[str, Any]:
        """The variant as an example, in the form that a teacher's strategy gives."""
        table = {key: deepcopy(x) for key, x in self.original.items() if key not in _LABEL_KEYS}
        values = iter(self.values)
        for slots in self.slots:
            slots.fill(table, list(islice(values, len(slots.values))))
        if self.cut_files:
            table["files"] = table.get("files", {}) | self.cut_files
        return table

    @property
    def key(self) -> str:
        return self.layout + repr(self.values)

    @property
    def shows_a_hidden_case(self) -> bool:
        """Whether it has all of a hidden case's values, or all or part of an unvaried file."""
        is_unchanged = self.values == _values(self.slots) or self.has_fixed_files
        return bool(self.original.get("hidden") and (is_unchanged or self.cut_files))


class Domain:
    """`cases` are the teacher's own, with the public and the small ones first."""

    def __init__(self, exercise: Exercise) -> None:
        self._folder = exercise.folder
        self.cases, self._shrunk_by_slots = _parse_cases(exercise)
        file_sizes = {
            case.short_name: sum(map(len, case.inputs.values())) for case in exercise.cases
        }
        self.cases.sort(
            key=lambda case: (
                bool(case.original.get("hidden")),
                file_sizes[case.original["name"]],
                size(case.values),
            )
        )
        constants = _constants(record.as_python(record.reference_work(exercise)))
        self._for_drawing = _shapes(self.cases, Learner(constants, shrinking=False))
        self._for_shrinking = _shapes(self.cases, Learner(constants, shrinking=True))

    def draws(self, rng: Random) -> Iterator[Variant]:
        """Distinct new inputs. Each is a few mutations away from a case or an earlier draw."""
        cases = [case for case in self.cases if len(case.key) <= _MAX_VARIED_SIZE]
        corpus = list(cases)
        seen = {case.key for case in self.cases}
        misses = 0
        while cases and misses < _MAX_MISSES:
            variant = rng.choice(rng.choice([cases, corpus]))
            for _ in range(rng.randint(1, 6)):
                variant = self._mutate(variant, rng)
            misses += 1
            if variant.key not in seen:
                misses = 0
                seen.add(variant.key)
                corpus.append(variant)
                yield variant

    def shrink(self, variant: Variant) -> Iterator[Variant]:
        """Inputs that are each one step smaller."""
        shape = self._for_shrinking[variant.layout]
        for values in shape.shrink(variant.values):
            if size(values) < size(variant.values) and shape.admits(values):
                yield replace(variant, values=values)

    def cut(self, variant: Variant) -> Iterator[Variant]:
        """Inputs that each have a part removed from one file, which `shrink` can't shorten."""
        if not variant.slots:
            return  # Its kind, such as a world, doesn't let cases be varied.
        made = variant.table.get("files", {})
        numbers = [int(digits) for digits in re.findall(r"\d{1,9}", repr(variant.values))]
        files = self._files[variant.original["name"]]
        for (position, path), original in files.items():
            if path in self._shrunk_by_slots:
                continue
            content = made.get(path, original)
            content = content.encode() if isinstance(content, str) else content
            # A folder that is given in `files` replaces the one on the disk, so give all of it.
            beside = {name: each for (at, name), each in files.items() if at == position}
            for smaller in file_cuts.cuts(path, content, self._samples(position, path), numbers):
                yield replace(variant, cut_files=beside | variant.cut_files | {path: smaller})

    def _samples(self, position: int, path: str) -> list[bytes]:
        """The distinct files of this type that the cases have in this position."""
        samples = {
            content
            for files in self._files.values()
            for (at, name), content in files.items()
            if at == position and Path(name).suffix == Path(path).suffix and not name.endswith("/")
        }
        return sorted(samples)

    @cached_property
    def _files(self) -> dict[str, dict[tuple[int, str], bytes]]:
        """Each case's files, by the position of the input that they belong to, and their path."""
        return {
            case.original["name"]: {
                (position, path + inside): content
                for position, path in enumerate(case_tables.inputs(case.original))
                if not bundle.is_outside(path)
                for inside, content in read_input(self._folder / path).items()
            }
            for case in self.cases
        }

    def _mutate(self, variant: Variant, rng: Random) -> Variant:
        shape = self._for_drawing[variant.layout]
        values = shape.mutate(variant.values, rng)
        if rng.random() < 0.2:
            # A shrinking step can change several parts together, such as the rows of a square.
            values = rng.choice([values, *islice(shape.shrink(variant.values), 30)])
        return replace(variant, values=values) if shape.admits(values) else variant


def _parse_cases(exercise: Exercise) -> tuple[list[Variant], set[str]]:
    """The cases, and the paths of the text files whose lines are one slot, which can be shrunk."""
    kinds = Kinds(exercise)
    kind_of = {case.short_name: kinds[case.kind] for case in exercise.cases}
    parsed: list[tuple[CaseTable, bool, str, list[Slots]]] = []
    # Texts in the same role are parsed together. An entry is (the case's slots, path, text).
    roles: dict[str, list[tuple[list[Slots], str, str]]] = defaultdict(list)
    for table in schema.read_toml(exercise.folder / loading.CONFIG).get("case", []):
        kind, is_file = kind_of[table["name"]], partial(_names_a_file, table)
        if not isinstance(kind, HasSlots):
            parsed.append((table, True, table["name"], []))
            continue
        files = _text_files(table, exercise.folder)
        fixed = [path for path in case_tables.inputs(table) if path not in files]
        # Which values are valid depends on these, as a pixel's coordinates do on the picture.
        context = repr([table.get("raises"), table.get("compare"), fixed])
        slots = [kind.slots(table, is_file), text_inputs.argv_slots(table.get("argv", []), is_file)]
        slots = [replace(each, names=[context + name for name in each.names]) for each in slots]
        if "stdin" in table:
            roles[f"{_layout(context, slots)} stdin"].append((slots, "", table["stdin"]))
        for number, (path, text) in enumerate(files.items()):
            roles[f"{_layout(context, slots)} file {number}"].append((slots, path, text))
        parsed.append((table, bool(fixed), context, slots))
    shrunk_by_slots: set[str] = set()
    for role, uses in roles.items():
        if text_inputs.vary_in_length([text for _, _, text in uses]):
            shrunk_by_slots.update(path for _, path, _ in uses)
        found = text_inputs.text_slots(role, [(path, text) for _, path, text in uses])
        for (slots, _, _), text_slots in zip(uses, found, strict=True):
            slots.append(text_slots)
    cases = [
        Variant(table, has_fixed_files, _layout(context, slots), slots, _values(slots))
        for table, has_fixed_files, context, slots in parsed
    ]
    return cases, shrunk_by_slots


def _layout(context: str, slots: list[Slots]) -> str:
    return context + "".join(each.layout for each in slots)


def _values(slots: list[Slots]) -> tuple[Any, ...]:
    return tuple(value for each in slots for value in each.values)


def _shapes(cases: Sequence[Variant], learner: Learner) -> dict[str, Record]:
    """The shape of each layout's values. A slot learns from every case that has it."""
    names: dict[str, list[str]] = {}
    by_slot, by_layout = defaultdict(list), defaultdict(list)
    for case in cases:
        names[case.layout] = [name for slots in case.slots for name in slots.names]
        by_layout[case.layout].append(case.values)
        for name, value in zip(names[case.layout], case.values, strict=True):
            by_slot[name].append(value)
    shapes = {name: learner.shape_of(values) for name, values in by_slot.items()}
    return {
        layout: Record(samples, [shapes[name] for name in names[layout]])
        for layout, samples in by_layout.items()
    }


def _constants(source: str) -> list[Any]:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return []  # Running the reference will report the error.
    return [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]


def _names_a_file(table: CaseTable, value: object) -> bool:
    if isinstance(value, list):
        return any(_names_a_file(table, item) for item in value)
    if not isinstance(value, str):
        return bool(file_argument(value))
    names = [PurePosixPath(path).name for path in case_tables.inputs(table)]
    return any(f"{value}/".startswith(f"{name}/") for name in names + table.get("outputs", []))


def _text_files(table: CaseTable, folder: Path) -> dict[str, str]:
    """The case's small .txt files with Unix line ends. Any other file may have a format."""
    texts = {}
    for name in case_tables.inputs(table):
        path = folder / name
        if path.suffix == ".txt" and not bundle.is_outside(name) and path.is_file():
            content = path.read_bytes()
            text = content.decode(errors="replace")
            if len(content) <= _MAX_VARIED_SIZE and text.encode() == content and "\r" not in text:
                texts[name] = text
    return texts
