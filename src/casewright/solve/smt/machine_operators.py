"""Each operator of machine arithmetic as an SMT term, with where it is defined."""

from collections.abc import Sequence
from typing import assert_never, cast

from casewright.core.expressions import Apply
from casewright.core.machine.numbers import MachineInteger
from casewright.core.operators import FloatOperator, MachineOperator, is_float_operator
from casewright.solve.smt.bit_vectors import BitVectorBuilder
from casewright.solve.smt.encoding import SmtEncoding
from casewright.solve.smt.symbolic import SymValue
from casewright.solve.smt.terms import Term, TermBuilder, Unsupported, sort_of

_FLOAT_FUNCTIONS = {"f+": "fp.add", "f-": "fp.sub", "f*": "fp.mul", "f/": "fp.div"}
_ROUNDING_MODES = {"floor": "RTN", "ceil": "RTP", "trunc": "RTZ", "round": "RNA"}


def encode_machine_operator(
    encoding: SmtEncoding, name: MachineOperator, node: Apply, operands: Sequence[SymValue]
) -> tuple[Term, Term]:
    """Where the node's operator is defined on these operands, and its value there."""
    smt, detail = encoding.smt, node.detail
    a, b = operands[0].as_number(), operands[-1].as_number()
    match name:
        case "convert" if isinstance(detail.type, MachineInteger):
            return True, smt.wrapped(a, detail.type)
        case "convert":
            return True, _with_floats(smt).to_float(a, detail.type)
        case "truncate":
            return _with_floats(smt).to_integer(a, detail.type)
        case "fit":
            return smt.between(detail.low, a, detail.high), smt.narrowed(a, detail)
        case "count":
            return smt.between(0, a, detail - 1), a
        case "quot" | "crem":
            return smt.not_(smt.equal(b, 0)), (smt.quot if name == "quot" else smt.crem)(a, b)
        case "&" | "|" | "^":
            return True, smt.bitwise(name, a, b)
        case "~":
            return True, smt.minus(-1, a)
        case "<<" | ">>":
            return True, smt.shifted(a, b, detail, left=name == "<<")
        case "after" | "choice" | "spelt":
            return True, b
        case "require":
            return operands[0].as_truth(), b
        case "number":
            return True, smt.ite(operands[0].as_truth(), 1, 0)
        case "code":
            code: Term = detail.codes[0]
            for value, number in zip(detail.values[1:], detail.codes[1:], strict=True):
                code = smt.ite(encoding.equal(operands[0], encoding.constant(value)), number, code)
            return True, code
        case _ if is_float_operator(name):
            return True, _float_operation(_with_floats(smt), name, detail, a, b)
        case _:
            assert_never(name)


def _with_floats(smt: TermBuilder) -> BitVectorBuilder:
    if not isinstance(smt, BitVectorBuilder):
        raise Unsupported
    return smt


def _float_operation(
    smt: TermBuilder, name: FloatOperator, detail: object, a: Term, b: Term
) -> Term:
    match name:
        case "f+" | "f-" | "f*" | "f/":
            return smt.apply(f"{_FLOAT_FUNCTIONS[name]} RNE", sort_of(a), a, b)
        case "fsqrt":
            return smt.apply("fp.sqrt RNE", sort_of(a), a)
        case "fround":
            mode = _ROUNDING_MODES[cast(str, detail)]
            return smt.apply(f"fp.roundToIntegral {mode}", sort_of(a), a)
        case _:
            assert_never(name)
