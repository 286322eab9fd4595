"""Executes code so that no undefined or uncertain value is relied on, and lists what it meets."""

from abc import ABC
from itertools import count
from typing import NamedTuple, cast

from casewright.model.c_types import FloatType, IntegerType
from casewright.solve.smt.intervals import IntervalBuilder
from casewright.solve.smt.terms import Term
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.proofs.events import Assumption, Defined, Event, Operands, Test
from casewright.sources.c.proofs.facts import UnitFacts
from casewright.sources.c.proofs.float_model import FloatModel
from casewright.sources.c.proofs.places import padding_of
from casewright.sources.c.symbolic.contents import Cell, Stored
from casewright.sources.c.symbolic.evaluator import Frame
from casewright.sources.c.symbolic.executor import Executor
from casewright.sources.c.symbolic.operators import Require
from casewright.sources.c.symbolic.state import Memory, State
from casewright.sources.c.symbolic.trace import Arrival
from casewright.sources.c.symbolic.values import Contents, Pointer, Slice, Value
from casewright.sources.c.syntax.tree import Span

_MOST_UNBOUNDED_OFFSETS = 32


class Gap(NamedTuple):
    """How far apart the greatest values are that the operands of a comparison can have."""

    size: int
    is_exact: bool


class Recorder(Executor, ABC):
    def __init__(self, facts: UnitFacts, smt: IntervalBuilder) -> None:
        super().__init__(facts.unit.program, smt)
        self.access.most_unbounded_offsets = _MOST_UNBOUNDED_OFFSETS
        self.facts, self.events = facts, list[Event]()
        self.steps = 0
        self.executed: set[int] = set()
        """The identities of the instructions that some state has reached."""
        self.gaps: dict[int, Gap] = {}
        """The latest of each comparison or other test of an integer, by its identity."""
        self._operands: Operands | None = None
        self._latest: dict[tuple[Frame, int], Test] = {}
        self._evaluations = count(1)

    def requirer(self, span: Span, state: State) -> Require:
        def require(holds: Term, failure: str, *, may_be_assumed: bool = True) -> None:
            if may_be_assumed and (holds := self.branching.under(state.guard, holds)) is not True:
                premise = Defined(self.site(span), failure)
                self.events.append(Assumption(premise, state.guard, holds))

        return require

    def initial(self, declared: ir.Variable | ir.Procedure) -> Contents:
        """No run evaluates an initialiser, so one that overflows rules no run out."""
        start, contents = len(self.events), super().initial(declared)
        del self.events[start:]
        return contents

    def read(self, place: ir.Load, pointer: Pointer, memory: Memory) -> Value:
        """A copy of a struct need not have its padding."""
        value = super().read(place, pointer, memory)
        if not isinstance(value, Slice) or not (gaps := padding_of(place.type)):
            return value
        anything, start = self.scalars.any_contents(), value.offset
        cells = [Cell(start + a, start + b, Slice(anything, a), None) for a, b in gaps]
        return Slice(Stored(self.scalars, value.contents, cells), start)

    def value(self, expression: ir.Expression, state: State) -> Value:
        """The value, which is arbitrary where it is undefined. So a proof names what it assumes."""
        start, type = len(self.events), expression.type
        value = super().value(expression, state)
        if isinstance(type, FloatType) and self._is_uncertain(expression):
            return self.access.any_value(type)
        if len(self.events) == start or not isinstance(type, IntegerType):
            return value
        span = getattr(expression, "span", None)
        defined = self.smt.all_(
            each.holds
            for each in cast(list[Assumption], self.events[start:])
            if isinstance(each.premise, Defined) and each.premise.site.span == span
            if "null" not in each.premise.failure
        )
        if defined is True:
            return value
        return self.smt.ite(defined, cast(Term, value), cast(Term, self.access.any_value(type)))

    def _is_uncertain(self, expression: ir.Expression) -> bool:
        is_sum = isinstance(expression, ir.Arithmetic) and expression.operator in ("+", "-")
        model = self.facts.float_model
        return model is FloatModel.LOOSE or (model is FloatModel.CONTRACTED and is_sum)

    def binary(self, node: ir.Arithmetic | ir.Compare, a: Value, b: Value, state: State) -> Value:
        result = super().binary(node, a, b, state)
        if isinstance(node, ir.Compare) and isinstance(node.left.type, IntegerType):
            x, y = (self.smt.interval(cast(Term, each)) for each in (a, b))
            self.gaps[id(node)] = Gap(abs(x.high - y.high), is_exact=not (x.stride or y.stride))
            self._operands = Operands(node, x, y) if isinstance(result, int) else None
        elif isinstance(a, Pointer) and isinstance(b, Pointer):
            is_one_object = len({*a.targets, *b.targets}) == 1
            if is_one_object and isinstance(distance := self.scalars.distance(a, b), int):
                self.gaps[id(node)] = Gap(abs(distance), is_exact=True)
        return result

    def execute(self, instruction: ir.Instruction, state: State) -> State | None:
        self.steps += 1
        self.executed.add(id(instruction))
        match instruction:
            case ir.ConditionProbe():
                self._note_test(instruction, state)
            case ir.StatementProbe():
                self.events.append(Arrival(self.frames[-1].procedure, instruction, state.guard))
            case ir.Jump(_, ir.Compare(span=span) as differs) if label := self.case_label(span):
                matches = self.smt.not_(self.truth(differs, state))
                self.events.append(Test(self.site(label), state.guard, matches))
                return super().execute(instruction, state)
            case _:
                return super().execute(instruction, state)
        return state

    def case_label(self, span: Span) -> Span | None:
        return self.facts.case_labels(self.frames[-1].procedure).get(span.start)

    def _note_test(self, probe: ir.ConditionProbe, state: State) -> None:
        frame = self.frames[-1]
        span = self.facts.decisions(frame.procedure)[probe.decision].conditions[probe.position]
        latest = self._latest.get((frame, probe.decision))
        if latest and latest.probe and latest.probe.position < probe.position:
            evaluation = latest.evaluation
        else:
            evaluation = next(self._evaluations)
        operands, self._operands = self._operands, None
        if operands and operands.comparison.span != span:
            operands = None
        truth = self.truth(probe.value, state)
        if isinstance(probe.value.type, IntegerType):
            interval = self.smt.interval(cast(Term, self.value(probe.value, state)))
            if interval.magnitude > 1:
                self.gaps[id(probe)] = Gap(interval.magnitude, is_exact=not interval.stride)
        test = Test(self.site(span), state.guard, truth, probe, evaluation, operands)
        self.events.append(test)
        self._latest[frame, probe.decision] = test
