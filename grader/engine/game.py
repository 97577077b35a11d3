"""One script's game against the assignment's world."""

import inspect
import math
from collections.abc import Sequence
from typing import Any

from grader.assignment.model import Case
from grader.assignment.scripts import Scripts
from grader.common import pixels, text
from grader.common.results import Verdict
from grader.judge.failures import Failures
from grader.judge.judgement import Judgement
from grader.sandbox import Reply
from grader.sandbox.endings import Run, Stop
from grader.world import Lost, Refused, Settled


class _OverBudget(Settled):
    verdict = Verdict.TIMEOUT


class Game:
    """The sandbox's referee. The first thing that settles the game is final."""

    def __init__(self, scripts: Scripts, module: str, case: Case, *, budgeted: bool = True) -> None:
        self._scripts = scripts
        self._world = scripts.module(module).World(text.decode(*case.inputs.values()))
        self.modules: Sequence[str] = tuple(self._world.modules)
        self.functions: Sequence[str] = tuple(self._world.functions)
        self._methods = {name: getattr(self._world, name) for name in self.functions}
        self._calls = 0
        self._budget = self._world.budget if budgeted else math.inf
        self.settled: Settled | None = None
        scripts.take_printed()

    def answer(self, name: str, args: list[Any], kwargs: dict[str, Any]) -> Reply | None:
        self._calls += 1
        try:
            if self._calls > self._budget:
                calls = f"made over {self._world.budget:,} calls without finishing"
                raise _OverBudget(f"{calls}. Look for a loop that never ends.", cause="endless")
            return Reply(self._call(name, args, kwargs), self._scripts.take_printed())
        except Refused as refusal:
            return Reply(refusal=f"{name}(): {refusal}")
        except Settled as settled:
            self.settled = settled
            return None

    def _call(self, name: str, args: list[Any], kwargs: dict[str, Any]) -> object:
        method = self._methods[name]
        try:
            return method(*args, **kwargs)
        except TypeError:
            try:  # Was it the script's call that was wrong, or the world?
                inspect.signature(method).bind(*args, **kwargs)
            except TypeError as mismatch:
                raise Refused(mismatch) from None
            raise

    def judge(self, run: Run, failures: Failures, *, draw: bool) -> Judgement:
        if run.ending is Stop.SETTLED and self.settled:
            judgement = _from_world(self.settled, failures.running(run.line), run.line)
        elif run.ending is Stop.ENDED:
            judgement = _from_world(self._unfinished(), "", 0)
        else:
            judgement = failures.judge(run)
        if judgement.verdict is Verdict.PASSED or not self._calls:
            return judgement
        story = self._world.describe() if hasattr(self._world, "describe") else ""
        drawn = draw and hasattr(self._world, "picture")
        return Judgement(
            judgement.verdict,
            f"{judgement.message}\n{story}".strip(),
            judgement.cause,
            judgement.line,
            picture=pixels.encode(self._world.picture()) if drawn else None,
        )

    def _unfinished(self) -> Settled:
        try:
            self._world.unfinished()
        except Settled as settled:
            return settled
        return Lost("the script ended before the game did", cause="unfinished")


def _from_world(settled: Settled, running: str, line: int) -> Judgement:
    if settled.verdict is Verdict.PASSED:
        return Judgement(Verdict.PASSED, str(settled))
    return Judgement(settled.verdict, f"{settled}{running}", settled.cause or "lost", line)
