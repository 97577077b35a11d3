"""`Game` passes one script's calls to a teacher's world. `world.py` is the kind that uses it."""

import inspect
import itertools
import marshal
from typing import Any, NoReturn

from grader.assignment import scripts
from grader.common.errors import GraderError
from grader.common.language import _
from grader.kinds.cycles import CycleFinder, Exchange
from grader.model import values
from grader.model.judgement import Verdict
from grader.sandbox import Session
from grader.sandbox.guest.stubs import serialize
from grader.sandbox.outcomes import Stop
from grader.world import Lost, Refused, Settled

_MAX_TRACED_CALLS = 3000  # The start of an endless game shows its loop.
_MAX_PREDICTED_CALLS = 2000  # at a time
_MAX_SHARE_OF_TIME = 0.8


class OverBudget(Settled):
    """The script has made more calls than the world allows."""

    verdict = Verdict.TIMEOUT


class Game:
    """One script's game. The first win or loss is final."""

    def __init__(self, world: Any, teachers_scripts: scripts.Scripts, session: Session) -> None:
        self.world = world
        self.methods = {name: getattr(world, name) for name in world.functions}
        self.listing = session.program.listing
        self.calls = 0
        self.questions: list[object] = []  # in a traced run: the calls, as the guest sent them
        self._is_traced = session.job.is_traced
        self._budget = min(world.budget, _MAX_TRACED_CALLS) if self._is_traced else world.budget
        self.settled: Settled | None = None
        self._scripts = teachers_scripts
        self._session = session
        self._cycles = CycleFinder()
        self._cycle: list[Exchange] = []  # what the guest is answering from
        self._predicted = 0  # how many calls it may answer so
        teachers_scripts.take_printed()

    def answer(self, question: object) -> object:
        """Handle a call from the guest. The reply may add a cycle, and how many calls it is for."""
        if self._cycle:
            if type(question) is not int or not 0 <= question <= self._predicted:
                self._session.stop(Stop.PROTOCOL_ERROR)
            self._play_cycle(question)
            return None
        try:
            answer = self._play(question)
        except Settled as settled:
            self.settled = settled
            if self._is_traced:  # Otherwise the guest is killed before it has saved its trace.
                self._session.request("finish", False)
            if settled.verdict is Verdict.PASSED:
                self._session.settle()
            self._session.stop(locate=True)
        if self._session.job.may_predict and self._session.has_limits:
            cycle = self._cycles.find()
            # A timeout in a cycle would void the run, so the last part of the time has none.
            if cycle and self._session.share_of_time_used() < _MAX_SHARE_OF_TIME:
                self._cycle = cycle
            self._predicted = min(_MAX_PREDICTED_CALLS, self._budget - self.calls)
        return answer, self._cycle, self._predicted

    def validate_ending(self) -> None:
        """If a script ends while it is answered from a cycle, it is not known how far it got."""
        if self._cycle:
            self._void_the_run()

    def _play(self, question: object) -> bytes:
        """Make one call. Returns its result, the printed text and any refusal, serialized."""
        name, args, kwargs = self.parse_call(question)
        self.calls += 1
        if self._is_traced and self.calls <= self._budget:
            self.questions.append(question)
        if self.calls > self._budget and self._session.has_limits:
            message = _(
                "made over {count:,} calls without finishing. Look for a loop that never ends."
            )
            raise OverBudget(message.format(count=self.world.budget), cause="endless")
        answer: Any
        try:
            answer = self._call(name, args, kwargs), self._scripts.take_printed(), ""
        except Refused as refusal:
            answer = None, "", f"{name}(): {refusal}"
        try:
            exchange = serialize(question), marshal.dumps(answer)
        except ValueError:
            raise GraderError("only plain data can be sent to a submission") from None
        self._cycles.add(exchange)
        return exchange[1]

    def _play_cycle(self, calls: int) -> None:
        """Make the calls that the guest has answered for itself, and check those answers."""
        cycle, self._cycle = self._cycle, []
        for question, answer in itertools.islice(itertools.cycle(cycle), calls):
            try:
                is_confirmed = self._play(marshal.loads(question)) == answer
            except Settled:
                is_confirmed = False
            if not is_confirmed:
                self._void_the_run()

    def _void_the_run(self) -> NoReturn:
        self._cycle = []
        self._session.ending = Stop.MISPREDICTED
        self._session.stop(Stop.MISPREDICTED)

    def unfinished(self) -> Settled:
        """The world's verdict on a script that ended before the game did."""
        try:
            self.world.unfinished()
        except Settled as settled:
            return settled
        return Lost(_("the script ended before the game did"), cause="unfinished")

    def parse_call(self, question: object) -> tuple[str, list[Any], dict[str, Any]]:
        match question:
            case [str(name)] if name in self.methods:
                return name, [], {}
            case [str(name), encoded_args, encoded_kwargs] if name in self.methods:
                try:
                    args = values.decode(encoded_args)
                    kwargs = values.decode(encoded_kwargs) if encoded_kwargs else {}
                except ValueError:
                    args = kwargs = None
                if isinstance(args, list) and isinstance(kwargs, dict):
                    return name, args, kwargs
        return self._session.stop(Stop.PROTOCOL_ERROR)

    def _call(self, name: str, args: list[Any], kwargs: dict[str, Any]) -> object:
        method = self.methods[name]
        try:
            return method(*args, **kwargs)
        except TypeError:
            try:  # Was it the script's call that was wrong, or the world?
                inspect.signature(method).bind(*args, **kwargs)
            except TypeError as mismatch:
                raise Refused(mismatch) from None
            raise
