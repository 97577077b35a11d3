"""The inputs that an exercise's cases evidently allow: how to draw new ones, and simpler ones."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from random import Random
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from grader.assignment import schema
from grader.authoring import record
from grader.loading import load as loading
from grader.model.assignment import Exercise
from grader.probe.inference.forms import Form, Table, forms_of
from grader.probe.inference.learn import Learner
from grader.probe.inference.shapes import Record, size

_PATIENCE = 2000  # After so many draws in a row that give nothing new, there is taken to be none.
_LARGEST_VARIED = 20_000  # characters; a case that is longer to write is only tried as it is


class Variant(Struct, frozen=True):
    """A case's form, with its own values or with others."""

    form: Form
    values: tuple[Any, ...]

    @property
    def table(self) -> Table:
        return self.form.filled(self.values)

    @property
    def key(self) -> str:
        return self.form.layout + repr(self.values)

    @property
    def shows_a_hidden_case(self) -> bool:
        """Whether it has all of a hidden case's values, or a file of one that is not varied."""
        is_unchanged = self.values == self.form.values or self.form.has_fixed_files
        return bool(self.form.table.get("hidden")) and is_unchanged


class Domain:
    """`cases` are the teacher's own, with the public and the small ones first."""

    def __init__(self, exercise: Exercise) -> None:
        tables = schema.read_toml(exercise.folder / loading.CONFIG).get("case", [])
        forms = forms_of(tables, exercise.folder, exercise.kind_keys.get("function", ""))
        forms.sort(key=lambda form: (bool(form.table.get("hidden")), size(form.values)))
        self.cases = [Variant(form, form.values) for form in forms]
        source = record.reference_work(exercise).source
        self._searched = _shapes(forms, Learner(source, shrinking=False))
        self._shrunk = _shapes(forms, Learner(source, shrinking=True))

    def draws(self, rng: Random) -> Iterator[Variant]:
        """New inputs, each once. Each is a few changes from a case, or from an earlier draw."""
        cases = [case for case in self.cases if len(case.key) <= _LARGEST_VARIED]
        known = list(cases)
        seen = {case.key for case in self.cases}
        misses = 0
        while cases and misses < _PATIENCE:
            variant = rng.choice(rng.choice([cases, known]))
            for _ in range(rng.randint(1, 6)):
                variant = self._varied(variant, rng)
            misses += 1
            if variant.key not in seen:
                misses = 0
                seen.add(variant.key)
                known.append(variant)
                yield variant

    def simpler(self, variant: Variant) -> Iterator[Variant]:
        """Inputs that are each one step simpler."""
        shape = self._shrunk[variant.form.layout]
        for values in shape.simpler(variant.values):
            if size(values) < size(variant.values) and shape.admits(values):
                yield replace(variant, values=values)

    def _varied(self, variant: Variant, rng: Random) -> Variant:
        shape = self._searched[variant.form.layout]
        values = shape.vary(variant.values, rng)
        if rng.random() < 0.2:
            # A step of shrinking keeps in line what has to be, such as the rows of a square.
            values = rng.choice([values, *islice(shape.simpler(variant.values), 30)])
        return replace(variant, values=values) if shape.admits(values) else variant


def _shapes(forms: Sequence[Form], learner: Learner) -> dict[str, Record]:
    """The shape of each layout's values. Each place learns from every case that has it."""
    by_place = defaultdict(list)
    by_layout = defaultdict(list)
    for form in forms:
        by_layout[form.layout].append(form)
        for place, value in zip(form.places, form.values, strict=True):
            by_place[place].append(value)
    fields = {place: learner.shape_of(values) for place, values in by_place.items()}
    return {
        layout: Record([form.values for form in alike], [fields[each] for each in alike[0].places])
        for layout, alike in by_layout.items()
    }
