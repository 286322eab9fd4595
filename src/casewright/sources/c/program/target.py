"""Finds what kind of machine a unit is for, and whether its compiler and clang agree on that."""

from collections.abc import Sequence
from typing import Protocol

from casewright.sources.c.program.instructions import DataModel, FloatRounding
from casewright.sources.c.syntax import libclang
from casewright.sources.c.syntax.libclang import CursorKind

_BASIC = (
    *(f"sizeof({name})" for name in ("int", "void *", "short", "long", "long long")),
    *(f"sizeof({name})" for name in ("float", "double", "1.0", "sizeof(int)", "void (*)(void)")),
    "(char)-1 < 0",
    "'A'",
    "-2 >> 1",
)
_IS_BIG_ENDIAN = "__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__"
_SAYS_BIG_ENDIAN = f"""(defined __BYTE_ORDER__ ? {_IS_BIG_ENDIAN} : __BIG_ENDIAN__
    || defined __LITTLE_ENDIAN__ && !__LITTLE_ENDIAN__
    || defined __SDCC_stm8 || defined __SDCC_hc08 || defined __SDCC_s08)"""
_LOOSE = "__FLT_EVAL_METHOD__ % 16 || __FINITE_MATH_ONLY__ || defined __FAST_MATH__"
_FUSES = """defined __FP_FAST_FMA || defined __FP_FAST_FMAF || defined __FMA__
    || defined __ARM_FEATURE_FMA || defined __powerpc__ || defined __riscv_flen"""
_WRAPPING = {"-fwrapv": True, "-fno-strict-overflow": True, "-fno-wrapv": False}
_LOOSE_FLAGS = {"-funsafe-math-optimizations", "-fassociative-math", "-freciprocal-math"}
_UNKNOWN_TO_CLANG = (
    "-funsigned-bitfields",
    "-fno-signed-bitfields",
    "-fsso-struct",
    "-fexec-charset",
)


class Compiler(Protocol):
    """The user's compiler, with the user's options."""

    @property
    def flags(self) -> Sequence[str]: ...

    def accepts(self, source: str) -> bool:
        """Whether a text with directives compiles."""

    def compiled(self, preprocessed: str, wants_code: bool, /) -> bytes | None:
        """None if a text does not compile, and else its object code if that is wanted."""


class Target:
    """`arguments` tell clang of it."""

    def __init__(self, arguments: Sequence[str], compiler: Compiler) -> None:
        questions = (*_BASIC, _IS_BIG_ENDIAN)
        text = "".join(f"int v{n} = {question};" for n, question in enumerate(questions))
        with libclang.parsed(text.encode(), ("-xc", *arguments)) as (unit, _):
            variables = unit.children_of_kind(CursorKind.VARIABLE)
            *values, is_big_endian = (each.folded() or 0 for each in variables)
        claims = {
            f"`{question}` is {value}": f"typedef char t{n}[({question}) == {value} ? 1 : -1];\n"
            for n, (question, value) in enumerate(zip(_BASIC, values, strict=True))
        }
        order = "big" if is_big_endian else "little"
        claims[f"the target is {order}-endian"] = _refusing(
            f"{_SAYS_BIG_ENDIAN} != {is_big_endian}"
        )
        is_usual = compiler.accepts("".join(claims.values()) + _refusing(f"{_LOOSE} || {_FUSES}"))
        false = (claim for claim, text in claims.items() if not compiler.accepts(text))
        unknown = (flag for flag in compiler.flags if flag.startswith(_UNKNOWN_TO_CLANG))
        self.doubt = ""
        if flag := next(unknown, None):
            self.doubt = f"`{flag}` is not modelled"
        elif not is_usual and (claim := next(false, None)):
            self.doubt = f"the compiler does not confirm that {claim}"
        rounding = _float_rounding(compiler, is_usual=is_usual)
        wraps = [False, *(_WRAPPING[flag] for flag in compiler.flags if flag in _WRAPPING)][-1]
        self.data_model = DataModel(values[0], values[1], bool(is_big_endian), wraps, rounding)


def _float_rounding(compiler: Compiler, *, is_usual: bool) -> FloatRounding:
    if _LOOSE_FLAGS.intersection(compiler.flags):
        return "loose"
    if is_usual:
        return "exact"
    if not compiler.accepts(_refusing(_LOOSE)):
        return "loose"
    is_exact = "-ffp-contract=off" in compiler.flags or compiler.accepts(_refusing(_FUSES))
    return "exact" if is_exact else "fused"


def _refusing(test: str) -> str:
    return f"#if {' '.join(test.split())}\n#error\n#endif\nint v;\n"
