"""`cc` and `coc` for measured code, where a condition that short-circuit skips has no value."""

from collections.abc import Iterator

from casewright.core import limits
from casewright.core.diagnostics import refusal
from casewright.core.expressions import Const, Expr, Gate, Not
from casewright.core.formulas import Cube
from casewright.logic.boolean_structure import Structure
from casewright.logic.goals import BOOLEANS, Goal, Point


def cc(structure: Structure) -> Iterator[Goal]:
    for condition in structure.conditions:
        for value, word in BOOLEANS.items():
            point = Point(condition.evaluated & structure.value(condition.clause).equals(value))
            text = f"{condition.text} is evaluated, and is {word}"
            id, about = f"{condition.id}.{word}", (condition.clause,)
            yield Goal(id, text, point, about, "it is never evaluated")


def coc(structure: Structure) -> Iterator[Goal]:
    everything = tuple(range(len(structure.clauses)))
    for number, cube in enumerate(evaluation_paths(structure), 1):
        point = Point(cube.formula(), exclusive=True)
        text = ", ".join(
            f"`{structure.names[i]}` {BOOLEANS[value]}" for i, value in cube.literals()
        )
        yield Goal(f"v{number}", text, point, everything, "")


def evaluation_paths(structure: Structure) -> list[Cube]:
    """A cube for each way in which short-circuit evaluation can go, those that end true first."""
    cubes = _by_outcome(structure.decision.predicate, structure)
    return cubes[True] + cubes[False]


def _by_outcome(expr: Expr, structure: Structure) -> dict[bool, list[Cube]]:
    """The ways in which evaluation can reach each outcome. No clause may occur twice."""
    match expr:
        case Const(value):
            return {bool(value): [Cube()], not value: []}
        case Not(operand):
            return {not value: cubes for value, cubes in _by_outcome(operand, structure).items()}
        case Gate(kind, operands):
            going_on = {"and": True, "or": False}[kind]  # Code has no other connectives.
            going, ended = [Cube()], list[Cube]()
            for of_operand in (_by_outcome(operand, structure) for operand in operands):
                if len(ended) + len(going) * sum(map(len, of_operand.values())) > limits.COC_ROWS:
                    message = f"it can be evaluated in more than {limits.COC_ROWS:,} ways"
                    raise refusal("too-large", message)
                ended += _products(going, of_operand[not going_on])
                going = _products(going, of_operand[going_on])
            return {going_on: going, not going_on: ended}
    return {value: [Cube().fixing(structure.index[expr], value)] for value in BOOLEANS}


def _products(firsts: list[Cube], seconds: list[Cube]) -> list[Cube]:
    return [Cube(a.mask | b.mask, a.bits | b.bits) for a in firsts for b in seconds]
