"""Writes all the mutants of a function into one text, where a global variable switches one on.

This is the mutant schema of Untch, Offutt and Harrold ("Mutation analysis using mutant schemata",
1993). Each mutant has its own copy of the operands, so their types need not be known.
"""

import re
from collections.abc import Mapping

from casewright.sources.c.syntax.tree import LOOPS, Function, Span
from casewright.sources.c.synthesis.mutation.operators import Mutation

_LINE_BREAK = re.compile(r"\n(?:[ \t]*#.*)?")


def schema_of(function: Function, mutations: Mapping[int, Mutation], switch: str) -> str:
    """A function's text, which has mutation n while `switch` is n. It keeps its lines.

    Of two mutations in one place, the later stands inside the earlier.
    """

    text = function.text

    def copy(span: Span) -> str:
        return "({})".format(_LINE_BREAK.sub(" ", text[slice(*span)]))

    insertions = []
    for rank, (number, mutation) in enumerate(mutations.items()):
        changed = mutation.template.format(*map(copy, mutation.operands))
        as_truth = "!!" * (mutation.kind == "negation")
        insertions.append((mutation.span.start, rank, f"({switch}=={number}?{changed}:{as_truth}("))
        insertions.append((mutation.span.end, -1, "))"))
    for loop in (each for each in function.body.walk() if each.kind in LOOPS):
        if not (body := loop.blocks[0]).statements:  # GCC counts no steps in an empty block.
            insertions += (body.span.start, 0, f"{{{switch}|={switch};"), (body.span.end, -2, "}")
    pieces, done = list[str](), 0
    for offset, _, inserted in sorted(insertions):
        pieces += text[done:offset], inserted
        done = offset
    return "".join([*pieces, text[done:]])
