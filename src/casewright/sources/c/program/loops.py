"""Finds the loops of a flat list of instructions, whether `while` or `goto` has made them."""

from collections.abc import Sequence

from casewright.sources.c.program.instructions import Instruction, Jump, Label, Loop, Temporary
from casewright.sources.c.program.operands import nodes_in
from casewright.sources.c.program.rewriting import result_of


def with_loops(code: Sequence[Instruction]) -> list[Instruction]:
    """The instructions, with those from a label to the last jump back to it as a `Loop`.

    Where two such stretches overlap, the earlier is extended to hold the later. Each also holds
    every use of the temporaries that it fills, since those have one value for all its turns.
    """
    positions = {each: at for at, each in enumerate(code) if isinstance(each, Label)}
    last: dict[int, int] = {}
    for at, each in enumerate(code):
        if isinstance(each, Jump) and positions[each.label] < at:
            last[positions[each.label]] = at
    uses = _last_uses(code) if last else {}
    for start in sorted(last, reverse=True):
        at = start
        while (at := at + 1) <= last[start]:
            last[start] = max(last[start], last.get(at, at), uses.get(result_of(code[at]), at))

    def nested(at: int, stop: int) -> list[Instruction]:
        body: list[Instruction] = []
        while at < stop:
            if at in last and isinstance(label := code[at], Label):
                body.append(Loop(label, nested(at + 1, last[at] + 1)))
                at = last[at]
            else:
                body.append(code[at])
            at += 1
        return body

    return nested(0, len(code))


def _last_uses(code: Sequence[Instruction]) -> dict[Temporary | None, int]:
    nodes = ((node, at) for at, each in enumerate(code) for node in nodes_in([each]))
    return {node: at for node, at in nodes if isinstance(node, Temporary)}
