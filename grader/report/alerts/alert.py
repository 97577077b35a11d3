"""What an alert is, and how many students it takes to raise one."""

from msgspec import Struct

_SMALL_CLASS = 20


class Alert(Struct, frozen=True):
    """Something for the TA to check before the grades go out. `students` are ids."""

    kind: str
    finding: str
    advice: str
    students: tuple[str, ...]
    symptom: str = ""  # an id for overrides.toml that reaches exactly these students

    @property
    def message(self) -> str:
        return f"{self.finding} {self.advice}"


def several(class_size: int) -> int:
    """How many students have to crash alike before chance is not the likely reason."""
    if class_size <= _SMALL_CLASS:
        return 2
    return max(3, class_size // 100)


def many(class_size: int) -> float:
    """A quarter of a small class, falling to a tenth of 200 students. Never fewer than four."""
    return max(4, min(class_size / 4, 10 + class_size / 20))
