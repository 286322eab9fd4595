"""Guarded moves and their programs, and what the reducers of UML and of SCXML have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from casewright.core import expressions as exp
from casewright.core.expressions import Compare, Const, Expr, Var
from casewright.model.statecharts.diagrams import Region, Transition, Vertex
from casewright.model.statecharts.semantics import (
    Action,
    Assign,
    Cancel,
    DelayedSend,
    If,
    Output,
    Send,
    Stop,
)
from casewright.sources.statecharts.semantics.charts import STATE_KINDS, Chart, child_towards
from casewright.sources.statecharts.semantics.system import System

NO_STATE = "-"
"""The value of a region that is not active, or of a history that is empty."""


class GuardEvaluation(NamedTuple):
    """A transition, and the condition under which a step evaluates its guard."""

    transition: Transition
    when: Expr


@dataclass(frozen=True, slots=True, eq=False)
class GuardedChoice:
    """A choice of any one option whose guard holds. If none does, the whole step is blocked."""

    options: tuple[tuple[Expr, Program], ...]
    guard_reads: tuple[GuardEvaluation, ...] = ()


Command = Assign | Send | Output | Stop | GuardedChoice | Transition
Program = tuple[Command, ...]
"""Commands in order. A transition among them only records that the step takes it."""


@dataclass(frozen=True, slots=True, eq=False)
class Move:
    """A compound transition on one event, or on none, as a guard and a program."""

    event: str | None
    guard: Expr
    program: Program
    sources: tuple[Vertex, ...]
    transitions: tuple[Transition, ...]
    exit_regions: frozenset[str]
    """The variables of the regions that it may exit."""
    guard_reads: tuple[GuardEvaluation, ...]
    phases: tuple[Program, ...] = ()
    """In SCXML, the program in three parts: its exits, its content and its entries."""


class ReducedReception(NamedTuple):
    """The condition on which an event can be taken, and what comes before the moves on it."""

    possible: Expr = exp.TRUE
    program: Program = ()


@dataclass(frozen=True, slots=True)
class ReducedMachine:
    """One machine as its initial program and its moves."""

    start: Program
    moves: tuple[Move, ...]
    preempted_by: Mapping[Move, Sequence[Move]]
    defers: Mapping[str, Expr]
    """For each event, the condition under which it is deferred unless a move takes it."""
    queue: int
    outside: tuple[str, ...]
    receptions: Mapping[tuple[str | None, bool], ReducedReception] = field(default_factory=dict)
    """By the event, and whether it comes from outside."""
    simultaneous: Set[str | None] = frozenset()
    """In SCXML, the events on which several moves can be selected at once."""


def history_variable(region_variable: str, history: Vertex | None = None) -> str:
    """The variable that holds a region's last active state. In SCXML, each history has its own."""
    return f"{region_variable} history" + (f" {history.id}" if history else "")


def equals(variable: str, value: str) -> Expr:
    return Compare("=", Var(variable), Const(value))


def branch_among(
    options: Sequence[tuple[Expr, Program]], reads: Iterable[GuardEvaluation] = ()
) -> Program:
    """A program that chooses among `options`, with no test if the only one is unguarded."""
    is_plain = len(options) == 1 and options[0][0] == exp.TRUE
    return options[0][1] if is_plain else (GuardedChoice((*options,), (*dict.fromkeys(reads),)),)


class Reducer(ABC):
    """Writes one chart out as moves, given the variable of each of its regions."""

    def __init__(
        self,
        system: System,
        chart: Chart,
        variables: Mapping[Region, str],
        encoding: Mapping[Vertex, tuple[str, str]],
    ) -> None:
        self._system, self._chart = system, chart
        self._variables, self._encoding = variables, encoding
        self._tests = {name: self._active(state) for name, state in system.state_tests.items()}
        # Shared, so that the form stays as small as the drawing.
        self._exit_any, self._regions_in = cache(self._build_exit_any), cache(self._find_regions_in)

    def _active(self, state: Vertex) -> Expr:
        return equals(*self._encoding[state])

    @abstractmethod
    def machine(self) -> ReducedMachine: ...

    def _find_regions_in(self, region: Region) -> frozenset[str]:
        """The variables of a region and of all the regions inside it."""
        states, regions = self._chart.children[region], self._chart.regions
        nested = (self._regions_in(inner) for state in states for inner in regions.get(state, ()))
        return frozenset([self._variables[region]]).union(*nested)

    def _without_state_tests(self, expr: Expr) -> Expr:
        return exp.substituted(expr, self._tests) if self._tests else expr

    def _command(self, action: Action) -> Command:
        if isinstance(action, If):
            test = self._without_state_tests(action.test)
            then, otherwise = ((*map(self._command, p),) for p in (action.then, action.otherwise))
            return GuardedChoice(((test, then), (exp.Not(test), otherwise)))
        if isinstance(action, Assign):
            return Assign(action.variable, self._without_state_tests(action.value))
        if isinstance(action, DelayedSend | Cancel):
            program = (*map(self._command, self._system.clocks.actions_for(action)),)
            return GuardedChoice(((exp.TRUE, program),))
        return action

    def _receptions(self) -> Iterator[tuple[tuple[str | None, bool], ReducedReception]]:
        """What comes before the moves on an event: the end of its timer, and its receptions."""
        name, clocks = self._chart.name, self._system.clocks
        timed = (event for machine, event in clocks.arrivals if machine == name)
        for event in dict.fromkeys([*timed, *(r.event for r in self._chart.drawing.receptions)]):
            program = (*map(self._command, self._system.on_reception(name, event)),)
            expiry = map(self._command, clocks.on_expiry.get((name, event), ()))
            arrives = clocks.arrivals.get((name, event), exp.TRUE)
            yield (event, False), ReducedReception(exp.TRUE, program)
            yield (event, True), ReducedReception(arrives, (*expiry, *program))

    def _exit_region(self, region: Region, known: Sequence[Vertex]) -> Program:
        """Exits the active state of a region. The states around `known` vertices need no test."""
        if not (child := child_towards(region, known)):
            return self._exit_any(region)
        return self._exit_state(child, known) if child.kind in STATE_KINDS else ()

    def _build_exit_any(self, region: Region) -> Program:
        states = (child for child in self._chart.children[region] if child.kind in STATE_KINDS)
        options = [(self._active(state), self._exit_state(state, ())) for state in states]
        return branch_among([*options, (equals(self._variables[region], NO_STATE), ())])

    @abstractmethod
    def _exit_state(self, state: Vertex, known: Sequence[Vertex]) -> Program: ...
