"""The workloads that `speed.py` measures, by name. Each value builds one when it is called."""

from collections.abc import Callable
from functools import partial

from workloads import images, recorded, teachers_tests, worlds
from workloads.model import Workload

WORKLOADS: dict[str, Callable[[], Workload]] = {
    "calls": partial(recorded.calls, 20),
    "many-calls": partial(recorded.calls, 200),
    "wrong-calls": partial(recorded.calls, 20, is_right=False),
    "imports": partial(recorded.calls, 20, with_imports=True),
    "large-results": partial(recorded.large_results, 5, 10_000),
    "tests": partial(teachers_tests.functions, 20),
    "many-tests": partial(teachers_tests.functions, 200),
    "failing-tests": partial(teachers_tests.functions, 20, is_right=False),
    "parametrized": partial(teachers_tests.parametrized, 20),
    "unittest": partial(teachers_tests.methods, 20),
    "long-test": partial(teachers_tests.many_calls, 5000),
    "boards": partial(images.boards, 5, 600, 30),
    "full-boards": partial(images.boards, 5, 600, 225),
    "wrong-boards": partial(images.boards, 5, 600, 30, is_right=False),
    "photographs": partial(images.photographs, 5, 400, 300),
    "plots": recorded.plots,
    "programs": partial(recorded.programs, 20, 5),
    "long-programs": partial(recorded.programs, 5, 2000),
    "worlds": partial(worlds.games, 20, 20),
    "long-worlds": partial(worlds.games, 5, 2000),
    "homework": partial(recorded.homework, 3, 20),
    "notebook": partial(recorded.notebook, 10, 20),
    "long-notebook": partial(recorded.notebook, 100, 20),
}
