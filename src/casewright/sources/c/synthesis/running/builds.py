"""The builds of a unit, each with the server that runs it."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property

from casewright.runtime.workspace import Workspace
from casewright.sources.c.building.unit import Unit
from casewright.sources.c.synthesis.running.compilation import (
    PATTERN,
    TRAPS,
    Compilers,
    Recipe,
    Unrunnable,
)
from casewright.sources.c.synthesis.running.confinement import write_filters
from casewright.sources.c.synthesis.running.glue import Glue
from casewright.sources.c.synthesis.running.measurement import MeasuredText
from casewright.sources.c.synthesis.running.server_process import ServerProcess

_COMPARISONS, _BLOCKS = "-fsanitize-coverage=trace-cmp", "-fsanitize-coverage=trace-pc"
_CANARIES = "-fstack-protector-strong"


class Builds:
    """Each is made when it is first needed."""

    def __init__(
        self, unit: Unit, glue: Glue, measured: MeasuredText, *, allow_side_effects: bool
    ) -> None:
        if sys.platform != "linux":
            raise Unrunnable("tests of C can be generated only on Linux")
        self._glue = glue
        self._text = glue.around(measured.text, measured.flag_count, measured.support)
        self._resources = ExitStack()
        self._workspace = self._resources.enter_context(Workspace())
        self._compilers = Compilers(unit, self._workspace)
        self._filters = write_filters(
            self._workspace.folder,
            unit.program.data_model.pointer_size,
            allow_side_effects=allow_side_effects,
        )
        self._recipes: dict[ServerProcess, Recipe] = {}

    def close(self) -> None:
        self._resources.close()

    @cached_property
    def quick(self) -> ServerProcess:
        """It reports comparisons, and its uninitialised variables hold a pattern."""
        options = _COMPARISONS, *TRAPS, _CANARIES
        return self._started(
            self._text, self._compilers.recipes([*options, PATTERN], options, TRAPS)
        )

    @cached_property
    def without_pattern(self) -> ServerProcess:
        """The same, but that uninitialised variables hold whatever the stack does."""
        compiler, options = self._recipes[self.quick]
        if PATTERN not in options:
            return self.quick
        return self._started(self._text, [Recipe(compiler, options[: options.index(PATTERN)])])

    @cached_property
    def sanitized(self) -> ServerProcess:
        """It is the quick one if no compiler has the sanitizers."""
        try:
            return self._started(self._text, self._compilers.sanitizing_recipes())
        except Unrunnable:
            return self.quick

    def variant(self, text: str) -> ServerProcess:
        """A build of another text of the unit, without probes."""
        recipes = self._compilers.recipes([_BLOCKS, _CANARIES, PATTERN], [_BLOCKS, _CANARIES])
        return self._started(self._glue.around(text, 0), recipes)

    def _started(self, text: str, recipes: Sequence[Recipe]) -> ServerProcess:
        """The server for the first recipe that works."""
        problem = Unrunnable("there is no way to build it")
        for recipe in recipes:
            try:
                library = self._compilers.library(text, recipe, self._glue.stub_numbers)
                program = self._compilers.server(recipe)
                server = ServerProcess(program, library, self._workspace, self._filters)
            except Unrunnable as error:
                problem = error
            else:
                self._resources.callback(server.close)
                self._recipes[server] = recipe
                return server
        raise problem
