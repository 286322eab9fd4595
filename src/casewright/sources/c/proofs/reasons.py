"""Writes the reason for a proof: the conflict, what was proved on the way, and what is assumed."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from casewright.core.values import listed
from casewright.runtime.deadline import Deadline
from casewright.solve.smt.incremental import Core
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.instructions import Procedure, Variable
from casewright.sources.c.program.operands import named_callee
from casewright.sources.c.proofs.abstract_run import AbstractRun
from casewright.sources.c.proofs.conflicts import ConflictFinder, Outcome, support_of
from casewright.sources.c.proofs.events import Inductive, LoopBound, Premise
from casewright.sources.c.proofs.facts import UnitFacts
from casewright.sources.c.proofs.goals import Goal, Outcomes, probes_of
from casewright.sources.c.proofs.invariants import places_of
from casewright.sources.c.proofs.wording import Wording
from casewright.sources.c.symbolic.trace import Site

NO_PATH = "no path of the control flow leads there"


class Refutation(NamedTuple):
    """That a goal is not met in one run."""

    run: AbstractRun
    core: Core


def unreached(goal: Goal, causes: Iterable[str]) -> str:
    """The words for a goal to which no run comes. They are empty if there is no cause."""
    text = "; ".join(dict.fromkeys(causes))
    return f"no run gets that far, since {text}" if text and isinstance(goal, Outcomes) else text


class Reason:
    """Gathers the words for the refutations that together cover every call of a function."""

    def __init__(
        self,
        facts: UnitFacts,
        wording: Wording,
        writers: Sequence[AbstractRun],
        deadline: Deadline,
    ) -> None:
        self._facts, self._wording = facts, wording
        self._writers, self._deadline = writers, deadline
        self._premises: dict[Premise, None] = {}
        self._bounds: dict[LoopBound, None] = {}
        self._unchanged: dict[Variable, None] = {}
        self._not_calling_back: dict[str, None] = {}

    def against(self, goal: Goal, refutations: Sequence[Refutation]) -> str:
        contexts: dict[str, list[str]] = {}
        for run, core in refutations:
            if conflict := self._conflict(run, goal, core):
                contexts.setdefault(conflict, []).append(f"`{run.executor.root.name}`")
                self._note_context(run)
        if all(run.executor.root is goal.procedure for run, _ in refutations):
            text = "; ".join(contexts)
        else:
            told = [f"in a call of {' or '.join(names)}, {c}" for c, names in contexts.items()]
            text = "; ".join(told)
        return self._with_premises(text or f"no call of `{goal.procedure.name}` is reached")

    def _with_premises(self, text: str) -> str:
        wording = self._wording
        proved = [*wording.invariants(self._premises), *map(wording.bound, self._bounds)]
        if names := [f"`{each.name}`" for each in self._unchanged]:
            proved.append(f"nothing changes {' or '.join(names)}")
        assumed = [*dict.fromkeys(wording.assumptions(self._premises))]
        if names := [f"`{each}`" for each in self._not_calling_back]:
            assumed.append(
                f"{listed(names)} will not re-enter or `longjmp` out of a running function"
            )
        if any(isinstance(each, Inductive) and not each.scope for each in self._premises):
            assumed.append("no call interrupts another")
        return "; ".join(
            [text, *proved, *([f"assuming that {listed(assumed)}"] if assumed else [])]
        )

    def _note_context(self, run: AbstractRun) -> None:
        executor = run.executor
        if executor.knows_statics:
            unchanged = (v for v in executor.objects if v in self._facts.graph.unchanged)
            self._unchanged |= {each: None for each in unchanged if isinstance(each, Variable)}
        for names in executor.kept.values():
            self._not_calling_back |= names

    def _add(self, run: AbstractRun, premises: Sequence[Premise]) -> None:
        """Note some premises, and those on which their own proofs rest."""
        for premise in premises:
            if premise in self._premises:
                continue
            self._premises[premise] = None
            if isinstance(premise, Inductive):
                for keeper in [run] if premise.scope else self._writers:
                    keeper.smt.deadline = self._deadline
                    self._add(keeper, support_of(keeper, premise, self._deadline))
                    for place in places_of([premise.invariant]):
                        self._not_calling_back |= keeper.executor.kept.get(
                            place.extent.variable, {}
                        )

    def _conflict(self, run: AbstractRun, goal: Goal, core: Core) -> str:
        """Empty if the run never enters the goal's function."""
        if not (occurrences := run.occurrences(goal)):
            return unreached(goal, self._unreached(run, goal))
        outcomes, premises = ConflictFinder(run, occurrences).conflict(
            core.assumptions, self._deadline
        )
        self._add(run, premises)
        before = run.events[: occurrences[-1].time]
        self._bounds |= {each: None for each in before if isinstance(each, LoopBound)}
        tests = [
            t for each in occurrences for t, v in each.tests if (Outcome.of(t, v),) == outcomes
        ]
        operands = [each.operands for each in tests if each.operands]
        return self._wording.conflict(outcomes, operands if len(operands) == len(tests) else ())

    def _unreached(self, run: AbstractRun, goal: Goal) -> Iterator[str]:
        """Why no state gets to a goal's probes, if any enters its function."""
        procedure, executed = goal.procedure, run.executor.executed
        body = procedure.body or []
        if not any(id(each) in executed for each in ir.walk(body)):
            return
        wanted = dict(goal.values) if isinstance(goal, Outcomes) else {}
        missed = [
            each
            for each in probes_of(goal)
            if id(each) not in executed
            if isinstance(each, ir.StatementProbe) or each.position in wanted
        ]
        if not missed:
            yield "no evaluation reaches all those conditions"
        elif not (blockers := self._facts.flow_graph(procedure).blockers(missed[0], executed)):
            yield NO_PATH
        else:
            yield from (self._blocked(run, procedure, *each) for each in blockers)

    def _blocked(
        self, run: AbstractRun, procedure: Procedure, blocker: ir.Instruction, jumps: bool
    ) -> str:
        wording = self._wording
        match blocker:
            case ir.Call(span=span):
                verb = "never returns" if named_callee(blocker) else "calls nothing that returns"
                return f"{wording.code(Site(procedure, span))} {verb}"
            case ir.Jump(_, ir.Compare(span=span)) if label := self._facts.case_labels(
                procedure
            ).get(span.start):
                return wording.conflict(
                    (Outcome(Site(procedure, label), not jumps, is_label=True),)
                )
            case _ if probe := self._facts.flow_graph(procedure).probe_of(blocker):
                return self._conflict(run, Outcomes.of(procedure, probe, jumps), Core([]))
        return "a test on the way always turns away from it"
