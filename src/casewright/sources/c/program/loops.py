"""Finds the loops of a flat list of instructions, whether `while` or `goto` has made them."""

from collections.abc import Sequence

from casewright.sources.c.program.instructions import Instruction, Jump, Label, Loop


def with_loops(code: Sequence[Instruction]) -> list[Instruction]:
    """The instructions, with those from a label to the last jump back to it as a `Loop`.

    Where two such stretches overlap, the earlier is extended to hold the later.
    """
    positions = {each: at for at, each in enumerate(code) if isinstance(each, Label)}
    last: dict[int, int] = {}
    for at, each in enumerate(code):
        if isinstance(each, Jump) and positions[each.label] < at:
            last[positions[each.label]] = at
    for start in sorted(last, reverse=True):
        last[start] = max(end for inner, end in last.items() if start <= inner <= last[start])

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
