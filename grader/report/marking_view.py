"""What the marking server gives the templates as `marking`. In the static report that is None."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct


class MarkingView(Struct, frozen=True):
    """Students are named by the ids that the page is given, which are aliases if `hidden`."""

    marker: str
    root: str  # the path of index.html's folder, with both slashes
    hidden: bool = False
    reusable: Mapping[str, Any] = {}  # the reusable notes of all markers, by id
    shares: Mapping[str, str] = {}  # each student's marker; empty unless the class is shared out
    order: Sequence[str] = ()  # every student, with those of the same structure adjacent
    groups: Mapping[str, Sequence[str]] = {}  # for a student, all who have the same structure
    formats: Sequence[str] = ()  # of exports

    # The rest is only for a student's page.
    own: Any = None  # the marker's own `[student."ID"]` table, if there is one
    own_symptoms: Mapping[str, Any] = {}  # and their `[symptom."ID"]` tables
    uses: Mapping[str, int] = {}  # how many students have each reusable note
    versions: Mapping[str, str] = {}  # of this student's work, and of their group's
