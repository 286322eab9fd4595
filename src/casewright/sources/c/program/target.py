"""Finds what kind of machine a unit is for, and whether its compiler and clang agree on that."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from casewright.sources.c.program.instructions import DataModel
from casewright.sources.c.syntax import libclang
from casewright.sources.c.syntax.libclang import CursorKind

_QUESTIONS = (
    *(f"sizeof({name})" for name in ("int", "void *", "short", "long", "long long")),
    *(f"sizeof({name})" for name in ("float", "double", "1.0", "sizeof(int)", "void (*)(void)")),
    "(char)-1 < 0",
    "'A'",
    "-2 >> 1",
)
_IS_BIG_ENDIAN = "__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__"
_SAYS_BIG_ENDIAN = (
    f"(defined __BYTE_ORDER__ ? {_IS_BIG_ENDIAN} : __BIG_ENDIAN__"
    " || defined __LITTLE_ENDIAN__ && !__LITTLE_ENDIAN__"
    " || defined __SDCC_stm8 || defined __SDCC_hc08 || defined __SDCC_s08)"
)
_WRAPPING = {"-fwrapv": True, "-fno-strict-overflow": True, "-fno-wrapv": False}
_UNMODELLED_FLAGS = ("-funsigned-bitfields", "-fno-signed-bitfields", "-fsso-struct")


class Compiler(Protocol):
    """The user's compiler, with the user's options."""

    @property
    def flags(self) -> Sequence[str]: ...

    def accepts(self, source: str) -> bool:
        """Whether a text with directives compiles."""

    def compiled(self, preprocessed: str, *, wants_code: bool) -> bytes | None:
        """None if a text does not compile, and else its object code if that is wanted."""


class Target(NamedTuple):
    data_model: DataModel
    doubt: str
    """As in `Program`."""


def target_of(arguments: Sequence[str], compiler: Compiler) -> Target:
    """The target that some arguments tell clang of."""
    *values, is_big_endian = _answers([*_QUESTIONS, _IS_BIG_ENDIAN], arguments)
    checks = {
        f"`{question}` is {value}": f"typedef char t{n}[({question}) == {value} ? 1 : -1];\n"
        for n, (question, value) in enumerate(zip(_QUESTIONS, values, strict=True))
    }
    checks[f"the target is {'big' if is_big_endian else 'little'}-endian"] = (
        f"#if {_SAYS_BIG_ENDIAN} != {is_big_endian}\n#error\n#endif\nint v;\n"
    )
    wraps = [False, *(_WRAPPING[flag] for flag in compiler.flags if flag in _WRAPPING)][-1]
    data_model = DataModel(values[0], values[1], bool(is_big_endian), wraps)
    return Target(data_model, _doubt(checks, compiler))


def _answers(questions: Sequence[str], arguments: Sequence[str]) -> list[int]:
    text = "".join(f"int v{n} = {question};" for n, question in enumerate(questions))
    with libclang.parsed(text.encode(), ("-xc", *arguments)) as (unit, _):
        return [each.folded() or 0 for each in unit.children_of_kind(CursorKind.VARIABLE)]


def _doubt(checks: dict[str, str], compiler: Compiler) -> str:
    """`checks` has, for each claim, a text that compiles only if it is true."""
    for flag in compiler.flags:
        if flag.startswith(_UNMODELLED_FLAGS):
            return f"`{flag}` is not modelled"
    if compiler.accepts("".join(checks.values())):
        return ""
    false = (claim for claim, text in checks.items() if not compiler.accepts(text))
    return f"the compiler does not confirm that {next(false, 'its types are as clang has them')}"
