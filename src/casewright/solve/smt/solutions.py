"""Puts a query to Z3, and reads the values of the variables back from its model."""

import re
from collections.abc import Sequence
from fractions import Fraction

from casewright.core.domains import normal, plainest
from casewright.core.values import Inputs
from casewright.runtime.deadline import Deadline
from casewright.solve.smt import z3_process
from casewright.solve.smt.answers import NoValues
from casewright.solve.smt.encoder import Encoder
from casewright.solve.smt.slots import Slots
from casewright.solve.smt.terms import Node, Term


def check(script: str, terms: str, deadline: Deadline, series: int | None) -> tuple[str, str]:
    """As `z3_process.check`, within a deadline that is told if the time ran out."""
    if deadline.passed:
        return "unknown", ""
    verdict, values = z3_process.check(script, terms, deadline.remaining, series=series)
    if verdict not in ("sat", "unsat"):
        deadline.record_no_answer()
    return verdict, values


def solution(
    encoder: Encoder,
    facts: Sequence[Term],
    deadline: Deadline,
    *,
    series: int | None,
    least: Sequence[Term] = (),
) -> Inputs | NoValues:
    """Values for the variables of an encoder of slots that meet `facts`, and minimise `least`."""
    slots = encoder.u
    assert isinstance(slots, Slots)
    if any(fact is False for fact in facts):
        return NoValues.IMPOSSIBLE
    leaves = (term for shape in encoder.variables.values() for term in slots.terms_of(shape))
    asked = [*dict.fromkeys(leaf for leaf in leaves if isinstance(leaf, Node))]
    goals = [goal for goal in least if isinstance(goal, Node)]
    script = encoder.t.script([*slots.facts, *slots.assumed, *facts], [*asked, *goals])
    script += "".join(f"(minimize {goal.text})" for goal in goals)
    terms = " ".join(node.text for node in asked)
    verdict, printed = check(script, terms, deadline, None if goals else series)
    if verdict != "sat" or "root-obj" in printed:
        return NoValues.IMPOSSIBLE if verdict == "unsat" else NoValues.UNKNOWN
    values = dict(zip(asked, _values_in(printed), strict=True))

    def model(term: Term) -> bool | int | Fraction:
        return values[term] if isinstance(term, Node) else term

    found = {name: slots.value(shape, model) for name, shape in encoder.variables.items()}
    return {
        name: normal(found[name], declared) if name in found else plainest(declared)
        for name, declared in encoder.declared.items()
    }


def _values_in(printed: str) -> list[bool | Fraction]:
    """The values in `((f0 true) ((< f1 2) false) (f1 (- (/ 1.0 2.0))))`."""
    values: list[bool | Fraction] = []
    depth, words = 0, list[str]()
    for token in re.findall(r"[()]|[^\s()]+", printed):
        if depth == 2 and token != ")":  # The term or its value begins.
            words.clear()
        depth += (token == "(") - (token == ")")
        if token not in "()":
            words.append(token)
        elif token == ")" and depth == 1:
            values.append(_value_of(words))
    return values


def _value_of(words: Sequence[str]) -> bool | Fraction:
    """The value whose text has these words, such as `-`, `/`, `1.0` and `2.0`."""
    if not (numbers := [Fraction(word) for word in words if word[0].isdigit()]):
        return words[0] == "true"
    size = numbers[0] / numbers[1] if numbers[1:] else numbers[0]
    return -size if "-" in words else size
