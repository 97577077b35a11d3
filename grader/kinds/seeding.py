"""Keeps a trial call at the top of a file from shifting the random numbers that a case draws."""

from collections.abc import Iterator
from contextlib import contextmanager

from grader.model.observed import Observed
from grader.sandbox import Session


@contextmanager
def afresh(session: Session, observed: Observed, expected: Observed | None) -> Iterator[None]:
    """Run what follows the import with the generators seeded as they were for the reference."""
    if expected is None:
        how = session.request("undo draws", None)
        yield
        observed.reseeded = str(how) if session.request("has drawn") else ""
    else:
        if expected.reseeded:
            session.request("undo draws", expected.reseeded)
        observed.reseeded = expected.reseeded
        yield
