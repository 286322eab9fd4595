"""Finds the functions that loop for ever by design, such as a task or the `main` of firmware.

A test leaves such a function from a stub, once that has run out of replies.
"""

import re
from collections import Counter

from casewright.sources.c.program.instructions import Procedure, Program
from casewright.sources.c.syntax.tree import LOOPS, Statement

_EXITS = ("return", "goto", "asm goto", "exit call")


def is_endless(procedure: Procedure) -> bool:
    """Whether its body has, outside any branch, a loop with no way out."""
    outline = procedure.outline
    return outline is not None and any(map(_has_no_exit, outline.body.statements))


def call_sites(program: Program) -> Counter[str]:
    """How often the program's functions name each other. One turn seldom makes more calls."""
    texts = (each.text for each in program.procedures.values() if each.outline)
    return Counter(name for text in texts for name in re.findall(r"(\w+)\s*\(", text))


def _has_no_exit(loop: Statement) -> bool:
    test = loop.test
    if loop.kind not in LOOPS or (
        test and (test.conditions or not all(c.value for c in test.constants))
    ):
        return False
    [body] = loop.blocks
    return not any(each.kind in _EXITS for each in body.walk()) and not any(
        map(_breaks, body.statements)
    )


def _breaks(statement: Statement) -> bool:
    """Whether it has a `break` for the loop around it."""
    if statement.kind == "if":
        return any(_breaks(each) for block in statement.blocks for each in block.statements)
    return statement.kind == "break"
