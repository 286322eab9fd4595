"""Puts a query to Z3, and reads the values of the variables back from its model."""

import re
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import assert_never, cast

from casewright.core.machine.numbers import MachineInteger
from casewright.core.values import Character, MapValue, Mark, Record, SeqValue, SetValue, Value
from casewright.runtime.deadline import Deadline
from casewright.solve.smt import z3_process
from casewright.solve.smt.answers import NoValues
from casewright.solve.smt.bounded import BoundedEncoding
from casewright.solve.smt.expression_encoder import ExpressionEncoder
from casewright.solve.smt.symbolic import SymRecord, SymScalar, SymSeq, SymSet, SymUnion, SymValue
from casewright.solve.smt.terms import Term, TermBuilder, TermNode


def check_sat(script: str, terms: str, deadline: Deadline, series: int | None) -> tuple[str, str]:
    """Z3's verdict and values, as from `z3_process.check`. `deadline` learns of a cut."""
    if deadline.passed:
        return "unknown", ""
    verdict, values, _ = z3_process.check(script, terms, deadline, series=series)
    if verdict not in ("sat", "unsat"):
        deadline.record_no_answer()
    return verdict, values


def find_values(
    smt: TermBuilder, facts: Sequence[Term], asked: Sequence[TermNode], deadline: Deadline
) -> dict[TermNode, bool | Fraction] | NoValues:
    """The values of some truths and integers where `facts` hold."""
    if any(fact is False for fact in facts):
        return NoValues.IMPOSSIBLE
    terms = " ".join(node.text for node in asked)
    verdict, printed = check_sat(smt.script(facts, asked), terms, deadline, None)
    if verdict != "sat":
        return NoValues.IMPOSSIBLE if verdict == "unsat" else NoValues.UNKNOWN
    return dict(zip(asked, values_in(printed), strict=True))


def find_solution(
    encoder: ExpressionEncoder[BoundedEncoding],
    facts: Sequence[Term],
    deadline: Deadline,
    *,
    series: int | None,
    objectives: Sequence[Term] = (),
    inputs: Mapping[str, SymValue] | None = None,
) -> dict[str, Value] | NoValues:
    """Values for the encoded inputs that meet `facts`, and minimise the objectives in turn.

    `inputs` are the symbolic values to ask for, if they are not the encoder's own.
    """
    encoding, inputs = encoder.encoding, inputs or encoder.variables
    if any(fact is False for fact in facts):
        return NoValues.IMPOSSIBLE
    leaves = (term for value in inputs.values() for term in _terms_of(value, encoding))
    asked = [*dict.fromkeys(leaf for leaf in leaves if isinstance(leaf, TermNode))]
    goals = [goal for goal in objectives if isinstance(goal, TermNode)]
    script = encoder.smt.script([*encoding.facts, *encoding.assumed, *facts], [*asked, *goals])
    script += "".join(f"(minimize {goal.text})" for goal in goals)
    terms = " ".join(node.text for node in asked)
    verdict, printed = check_sat(script, terms, deadline, series)
    if verdict != "sat" or "root-obj" in printed:
        return NoValues.IMPOSSIBLE if verdict == "unsat" else NoValues.UNKNOWN
    model = _SmtModel(encoding, dict(zip(asked, values_in(printed), strict=True)))
    return {name: model.decode(value) for name, value in inputs.items()}


def _terms_of(value: SymValue, encoding: BoundedEncoding) -> Iterator[Term]:
    """The terms whose values are needed to decode a symbolic value."""
    match value:
        case SymScalar(_, term):
            yield term
        case SymUnion(options):
            for guard, option in options:
                yield from (guard, *_terms_of(option, encoding))
        case SymSet(kind, members):
            for guard, element, *_ in members:
                yield from (guard, encoding.weight(element, kind), *_terms_of(element, encoding))
        case SymSeq() | SymRecord():
            yield from [value.length] if isinstance(value, SymSeq) else []
            yield from (term for item in value.items for term in _terms_of(item, encoding))
        case _:
            assert_never(value)


class _SmtModel:
    """The values that Z3 gave to some terms."""

    def __init__(self, encoding: BoundedEncoding, values: dict[TermNode, bool | Fraction]) -> None:
        self._encoding, self._values = encoding, values

    def __getitem__(self, term: Term) -> bool | int | Fraction:
        return self._values[term] if isinstance(term, TermNode) else term

    def decode(self, value: SymValue) -> Value:
        match value:
            case SymScalar():
                return self._scalar(value)
            case SymUnion(options):
                return self.decode(next(option for guard, option in options if self[guard]))
            case SymRecord(composite, items):
                return composite.make(map(self.decode, items))
            case SymSeq(length, items):
                return SeqValue(map(self.decode, items[: int(self[length])]))
            case SymSet(kind, members):
                present = [member.element for member in members if self[member.guard]]
                if kind == "set":
                    return SetValue(item for element in present for item in self._run(element))
                runs = ((self._run(e.field(0)), self.decode(e.field(1))) for e in present)
                return MapValue((key, item) for keys, item in runs for key in keys)
            case _:
                assert_never(value)

    def _scalar(self, scalar: SymScalar) -> Value:
        match scalar.kind:
            case "truth" | "number":
                return self[scalar.term]
            case "symbol":
                return [*self._encoding.symbols][int(self[scalar.term])]
            case "character":
                return Character(int(self[scalar.term]))
            case Mark():
                return scalar.kind
            case _:
                assert_never(scalar.kind)

    def _run(self, element: SymValue) -> list[Value]:
        """The elements that one slot stands for."""
        first, length = self.decode(element), int(self[self._encoding.weight(element)])
        return [_shifted(first, by) for by in range(length)]


def _shifted(value: Value, by: int) -> Value:
    """The integer, or the record's first field, with `by` added."""
    if isinstance(value, Record) and by:
        return Record(value.name, value.fields, (_shifted(value.items[0], by), *value.items[1:]))
    return cast(int, value) + by if by else value


def values_in(printed: str) -> list[bool | Fraction]:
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
    if words[0].startswith("#"):  # A bit-vector, which is signed.
        width = (len(words[0]) - 2) * (4 if words[0][1] == "x" else 1)
        return Fraction(MachineInteger(width, signed=True).wrap(int(f"0{words[0][1:]}", 0)))
    if not (numerals := [int(word.removesuffix(".0")) for word in words if word[0].isdigit()]):
        return words[0] == "true"
    return Fraction(-numerals[0] if "-" in words else numerals[0], *numerals[1:])
