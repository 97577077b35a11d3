"""Runs the submission as a script that plays against the teacher's world. See docs/worlds.md."""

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
from grader.kinds.game import Game, OverBudget
from grader.model.assignment import Case
from grader.model.judgement import Cause, Judgement, Verdict
from grader.model.listing import Place
from grader.model.observed import Observed, Step
from grader.model.tables import Table
from grader.sandbox import Job, Session, Stopped
from grader.world import Refused, Settled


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


class World(Kind, Scripted):
    """The world itself decides the verdict, so a recording is needed only for hints."""

    name = "world"
    Keys = WorldKeys
    CaseKeys = WorldCase
    runs_as_main = True

    _game: Game  # the latest one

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
        game = self._game = Game(self._new_world(case), self.scripts, session)
        command = _("{command}, in the world of {file}")
        command = command.format(command=f"python {self.exercise.file}", file=case.details.path)
        observed.steps.append(Step(f"$ {command}"))
        session.defer("install stubs", list(game.world.modules), list(game.methods))
        session.defer("skip sleeping")
        try:
            session.run_as_program(require_success=True, answer=game.answer)
        except Stopped:
            game.validate_ending()
            if not game.settled:
                raise
        game.validate_ending()
        settled = game.settled or game.unfinished()
        if settled.verdict is Verdict.PASSED:
            observed.judgement = Judgement(Verdict.PASSED, str(settled))
            return
        message = f"{settled}{running(session.stack, session.program.listing)}"
        place = session.stack[-1].place if session.stack else Place()
        if isinstance(settled, OverBudget):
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
