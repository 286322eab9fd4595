"""The flow of control between the instructions of a function."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from itertools import pairwise

from casewright.sources.c.program import instructions as ir


def _flat(body: Sequence[ir.Instruction]) -> Iterator[ir.Instruction]:
    for each in ir.walk(body):
        yield each.start if isinstance(each, ir.Loop) else each


Edge = tuple[ir.Instruction, bool]
"""An instruction, and whether it is left by jumping."""


class FlowGraph:
    """Instructions are told apart by their identities, as equal ones can stand in many places."""

    def __init__(self, body: Sequence[ir.Instruction]) -> None:
        self._code = code = [*_flat(body)]
        self._before = defaultdict[int, list[Edge]](list)
        self._after = defaultdict[int, list[tuple[ir.Instruction, bool]]](list)
        falls = (
            (a, b, False) for a, b in pairwise(code) if not isinstance(a, ir.Jump) or a.condition
        )
        jumps = ((each, each.label, True) for each in code if isinstance(each, ir.Jump))
        for source, target, is_jump in (*falls, *jumps):
            self._before[id(target)].append((source, is_jump))
            self._after[id(source)].append((target, is_jump))
        self._probes = {id(p.value): p for p in code if isinstance(p, ir.ConditionProbe)}

    def probe_of(self, instruction: ir.Instruction) -> ir.ConditionProbe | None:
        """The condition on which an instruction jumps, if it is such a jump."""
        return (
            self._probes.get(id(instruction.condition))
            if isinstance(instruction, ir.Jump)
            else None
        )

    def reachable(self, is_open: Callable[[ir.Instruction, bool], bool]) -> set[int]:
        """The instructions to which open edges lead from the start."""
        pending, seen = self._code[:1], set(map(id, self._code[:1]))
        for source in pending:  # It grows on the way.
            for target, is_jump in self._after[id(source)]:
                if id(target) not in seen and is_open(source, is_jump):
                    seen.add(id(target))
                    pending.append(target)
        return seen

    def blockers(self, target: ir.Instruction, reached: Container[int]) -> list[Edge]:
        """The edges that leave what was reached, on the ways to an instruction that was not."""
        blockers, pending, seen = [], [target], {id(target)}
        for each in pending:  # It grows on the way.
            for source, is_jump in self._before[id(each)]:
                if id(source) in reached:
                    blockers.append((source, is_jump))
                elif id(source) not in seen:
                    seen.add(id(source))
                    pending.append(source)
        order = {id(each): at for at, each in enumerate(self._code)}
        return sorted(blockers, key=lambda edge: order[id(edge[0])])
