"""Runs the submission as a script that plays against the teacher's world. See docs/worlds.md."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from grader.assignment import schema, scripts
from grader.assignment.case_files import CaseFiles
from grader.common import pixels, text
from grader.common.errors import AssignmentError
from grader.common.language import _
from grader.explain import loops, running, uncalled
from grader.kinds import editing
from grader.kinds.base import Built, Kind, Scripted
from grader.model import values
from grader.model.assignment import Case
from grader.model.judgement import Cause, Judgement, Verdict
from grader.model.listing import Place
from grader.model.observed import Observed, Step
from grader.model.tables import Table
from grader.sandbox import Job, Session, Stopped
from grader.sandbox.outcomes import Stop
from grader.world import Lost, Refused, Settled

_MAX_TRACED_CALLS = 3000  # The start of an endless game shows its loop.


class WorldKeys(Table):
    """This kind's top-level keys in assignment.toml."""

    world: str | None = None


class WorldCase(schema.Case, kw_only=True):
    """This kind's keys in a [[case]] table."""

    input: str


class WorldDetails(Struct, frozen=True):
    """The file that the world is made from. The script never gets it."""

    path: str  # as the teacher wrote it
    name: str  # a key of `Case.inputs`


class _OverBudget(Settled):
    """The script has made more calls than the world allows."""

    verdict = Verdict.TIMEOUT


class World(Kind, Scripted):
    """The world itself decides the verdict, so a recording is needed only for hints."""

    name = "world"
    Keys = WorldKeys
    CaseKeys = WorldCase
    runs_as_main = True

    _game: "_Game"  # the latest one

    def script_files(self) -> dict[str, str]:
        return {"world": self.keys.world} if self.keys.world else {}

    def claims(self, table: Mapping[str, Any]) -> bool:
        return self.keys.world is not None

    def build(self, table: WorldCase, files: CaseFiles) -> Built:
        (name,) = files.place_arguments([{"input": table.input}])
        return Built(WorldDetails(table.input, str(name)), given=(name,), scripts=self._sources)

    @staticmethod
    def map_inputs(table: editing.CaseTable, rename: Callable[[str], str]) -> dict[str, Any]:
        return {"input": rename(table["input"])} if "input" in table else {}

    def validate_cases(self, cases: list[Case]) -> Iterator[str]:
        if self.exercise.accept:
            raise AssignmentError("`accept` can't be used with a world: it decides what passes")
        if len(self.exercise.kind_keys) > 1:
            others = text.listing([f"`{key}`" for key in self.exercise.kind_keys if key != "world"])
            raise AssignmentError(f"give either {others} or `world`")
        world_class = self._world_class()
        for name in "modules", "functions", "budget", "unfinished", *world_class.functions:
            getattr(world_class, name)
        for case in cases:
            try:
                world = self._new_world(case)
            except ValueError as error:
                raise AssignmentError(f"case {case.name!r}: {error}") from None
            for warning in world.warnings() if hasattr(world, "warnings") else ():
                yield f"case {case.name}: {warning}"

    def given_modules(self) -> Iterable[str]:
        return list(self._world_class().modules)

    def job(self, case: Case, default: Job) -> Job:
        inputs = {name: file for name, file in case.inputs.items() if name != case.details.name}
        return replace(default, inputs=inputs, decoded={}, charge_sleep=False)

    def observe(
        self, case: Case, session: Session, observed: Observed, expected: Observed | None
    ) -> None:
        game = self._game = _Game(self._new_world(case), self.scripts, session)
        command = _("{command}, in the world of {file}")
        command = command.format(command=f"python {self.exercise.file}", file=case.details.path)
        observed.steps.append(Step(f"$ {command}"))
        session.defer("install stubs", list(game.world.modules), list(game.methods))
        session.defer("skip sleeping")
        try:
            session.run_as_program(require_success=True, answer=game.answer)
        except Stopped:
            if not game.settled:
                raise
        settled = game.settled or game.unfinished()
        if settled.verdict is Verdict.PASSED:
            observed.judgement = Judgement(Verdict.PASSED, str(settled))
            return
        message = f"{settled}{running(session.stack, session.program.listing)}"
        place = session.stack[-1].place if session.stack else Place()
        if isinstance(settled, _OverBudget):
            place = loops.blamed(session.stack, session.program.listing)
        observed.judgement = Judgement(
            settled.verdict, message, Cause.WORLD, place, detail=settled.cause or "lost"
        )

    def explain(self, failure: Judgement, draw: bool) -> Judgement:
        world = self._game.world
        if failure.verdict in (Verdict.WRONG, Verdict.TIMEOUT):
            remark = uncalled.remark(self._game.listing, self._game.methods)
            failure = replace(failure, message=failure.message + remark)
        if not self._game.calls:
            return failure
        if hasattr(world, "describe"):
            failure = replace(failure, message=f"{failure.message}\n{world.describe()}".strip())
        if draw and hasattr(world, "picture"):
            failure = replace(failure, picture=pixels.encode(world.picture()))
        return failure

    def frames(self, case: Case) -> Iterator[Callable[[], Any]] | None:
        return self._play_again(case) if hasattr(self._game.world, "picture") else None

    def _play_again(self, case: Case) -> Iterator[Callable[[], Any]]:
        world = self._new_world(case)
        yield world.picture
        for question in self._game.questions:
            name, args, kwargs = self._game.parse_call(question)
            with suppress(Refused, Settled, TypeError):
                getattr(world, name)(*args, **kwargs)
            yield world.picture

    @cached_property
    def _sources(self) -> dict[str, str]:
        """The world and the modules that it imports, without the hooks."""
        return scripts.gather(self.exercise.folder / self.keys.world.replace("\\", "/"))

    def _world_class(self) -> Any:
        return self.scripts.module(PurePosixPath(self.keys.world.replace("\\", "/")).stem).World

    def _new_world(self, case: Case) -> Any:
        return self._world_class()(text.decode(case.inputs[case.details.name]))


class _Game:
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
        teachers_scripts.take_printed()

    def answer(self, question: object) -> tuple[object, str, str]:
        """Handle a call from the guest. Returns its result, the printed text and any refusal."""
        name, args, kwargs = self.parse_call(question)
        self.calls += 1
        if self._is_traced and self.calls <= self._budget:
            self.questions.append(question)
        try:
            if self.calls > self._budget and self._session.has_limits:
                message = _(
                    "made over {count:,} calls without finishing. Look for a loop that never ends."
                )
                raise _OverBudget(message.format(count=self.world.budget), cause="endless")
            return self._call(name, args, kwargs), self._scripts.take_printed(), ""
        except Refused as refusal:
            return None, "", f"{name}(): {refusal}"
        except Settled as settled:
            self.settled = settled
            if self._is_traced:  # Otherwise the guest is killed before it has saved its trace.
                self._session.request("finish", False)
            if settled.verdict is Verdict.PASSED:
                self._session.settle()
            self._session.stop(locate=True)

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
