"""`cc` and `coc` for measured code, where a condition that short-circuit skips has no value."""

from collections.abc import Iterator

from casewright.core import limits
from casewright.core.diagnostics import refusal
from casewright.core.expressions import Const, Expr, Gate, Not
from casewright.core.formulas import Cube
from casewright.logic.goals import BOTH, Goal, Point
from casewright.logic.structure import Structure


def cc(structure: Structure) -> Iterator[Goal]:
    for each in structure.conditions:
        for value, word in BOTH.items():
            point = Point(each.evaluated & structure.value(each.clause).equals(value))
            text = f"{each.text} is evaluated, and is {word}"
            yield Goal(f"{each.id}.{word}", text, point, (each.clause,), "it is never evaluated")


def coc(structure: Structure) -> Iterator[Goal]:
    everything, ways = (
        (*range(len(structure.clauses)),),
        _ways(structure.decision.predicate, structure),
    )
    for number, cube in enumerate(ways[True] + ways[False], 1):
        point = Point(cube.formula(), alone=True)
        yield Goal(f"v{number}", "evaluation goes this way", point, everything, "")


def _ways(expr: Expr, structure: Structure) -> dict[bool, list[Cube]]:
    """By outcome, each way in which evaluation can go. No clause may occur twice."""
    match expr:
        case Const(value):
            return {bool(value): [Cube()], not value: []}
        case Not(operand):
            return {not value: each for value, each in _ways(operand, structure).items()}
        case Gate(kind, operands):
            on = kind == "and"
            going, ended = [Cube()], list[Cube]()
            for ways in (_ways(each, structure) for each in operands):
                if len(ended) + len(going) * sum(map(len, ways.values())) > limits.COC_ROWS:
                    message = f"it can be evaluated in more than {limits.COC_ROWS:,} ways"
                    raise refusal("too-large", message)
                ended += _joined(going, ways[not on])
                going = _joined(going, ways[on])
            return {on: going, not on: ended}
    return {value: [Cube().fixing(structure.index[expr], value)] for value in BOTH}


def _joined(firsts: list[Cube], seconds: list[Cube]) -> list[Cube]:
    return [Cube(a.mask | b.mask, a.bits | b.bits) for a in firsts for b in seconds]
