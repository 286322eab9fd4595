"""Makes a C function of each `--assume`, for each function whose inputs it speaks of."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from casewright.core.diagnostics import Place, refusal
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.instructions import Procedure, Program
from casewright.sources.c.reporting.tokens import preprocessed_tokens

FILE = "<assume>"
"""What line markers call the text of these functions."""
PLACE = Place("--assume")
_START, _END = "casewright_assumption_starts", "casewright_assumption_ends"
_EXPANSION = re.compile(rf"(?s){_START}(.*?){_END}")
_PURE = re.compile(
    r"(__builtin_|__)?(strn?len|strn?cmp|strchr|memcmp|l{0,2}abs|fabsf?|inff?|huge_valf?|expect"
    r"|is(nan|inf|inf_sign|finite|normal)f?|signbitf?)"
)
"""The functions of the library that an assumption may call."""


class Precondition(NamedTuple):
    """What `--assume` says of every call of a function from outside."""

    text: str
    test: Procedure
    """It has that function's parameters, and returns 1 or 0. The preprocessed text defines it."""


class Candidate(NamedTuple):
    """An assumption as a function with the parameters of another. It may not compile."""

    text: str
    function: str
    name: str
    definition: str


def to_expand(assumptions: Sequence[str]) -> str:
    """A text in which the preprocessor is to expand their macros. Raises `InputError`."""
    for text in assumptions:
        depth, tokens = 0, preprocessed_tokens(" ".join(text.split())).texts
        for token in tokens:
            depth += (token == "(") - (token == ")")
            if depth < 0 or token in (";", "{", "}", "#", '"', "'"):
                depth = -1
                break
        if depth or not tokens:
            hint = "write it as the test of an `if`, as in len <= 8 && buffer != NULL"
            raise refusal("syntax", f"'{text}' is not a C expression", PLACE, hint)
    return "".join(f"{_START} {' '.join(text.split())}\n{_END}\n" for text in assumptions)


def candidates(assumptions: Sequence[str], expanded: str, program: Program) -> Iterator[Candidate]:
    """Each assumption for each function with external linkage that it may be about."""
    callable_ = [each for each in program.procedures.values() if each.outline and each.is_external]
    parameter_names = {each.name for function in callable_ for each in function.parameters}
    parameter_names -= {each.name for each in program.variables if not each.owner}
    expansions = _EXPANSION.findall(expanded)
    if len(expansions) != len(assumptions):
        raise refusal("syntax", "an assumption is not a whole C expression", PLACE)
    for number, (text, expansion) in enumerate(zip(assumptions, expansions, strict=True), 1):
        tokens = preprocessed_tokens(expansion).texts
        names = {word for before, word in pairwise(["", *tokens]) if before not in (".", "->")}
        for function in callable_:
            # A name that is some function's parameter does not mean a function that is named so.
            lacks = names & (parameter_names - {each.name for each in function.parameters})
            if not lacks and (parameters := _parameter_list(function)) is not None:
                name = f"casewright_assume_{number}_{function.name}"
                body = f"{{ return ({' '.join(tokens)}) ? 1 : 0; }}"
                yield Candidate(text, function.name, name, f"int {name}{parameters} {body}\n")


def _parameter_list(function: Procedure) -> str | None:
    """A definition's parameters in parentheses, with the declarations that follow in old C."""
    assert function.outline
    tokens = preprocessed_tokens(function.text[: function.outline.body.span.start]).texts
    after_name = (n + 1 for n, token in enumerate(tokens) if token == function.name)
    for start in after_name:
        while tokens[start : start + 1] == [")"]:
            start += 1
        depth = 0
        for end in range(start, len(tokens)) if tokens[start : start + 1] == ["("] else ():
            depth += (tokens[end] == "(") - (tokens[end] == ")")
            if not depth:
                return " ".join(tokens[start : len(tokens) if ";" in tokens[end:] else end + 1])
    return None


def definitions(chosen: Sequence[Candidate]) -> str:
    """What to append to the preprocessed text."""
    return f'\n# 1 "{FILE}"\n' + "".join(candidate.definition for candidate in chosen)


def misfit(candidate: Candidate, program: Program) -> str | None:
    """Why an assumption makes no sense for a function, if it makes none."""
    test = program.procedures.get(candidate.name)
    if not test or not test.outline:
        return "it is not a C expression"
    if test.outline.unmeasured:
        return test.outline.unmeasured.removeprefix("clang cannot parse it: ")
    reading = (each for each in ir.walk(test.body or ()) if not isinstance(each, ir.Call))
    for part in (part for instruction in reading for part in parts_of(instruction)):
        match part:
            case ir.AddressOf(target=Procedure(name=name, is_library=True)):
                return f"'{name}' is no parameter, but a function of the library"
    return None


def take_precondition(candidate: Candidate, program: Program) -> Precondition:
    """Remove a candidate's function from the program, and its probes. Raises `InputError`."""
    test = program.procedures.pop(candidate.name)
    probes = ir.ConditionProbe | ir.StatementProbe
    body: list[ir.Instruction] = [each for each in test.body or () if not isinstance(each, probes)]
    if effect := next(filter(None, (_effect(each, test) for each in ir.walk(body))), None):
        hint = "an assumption only reads; to compare, write =="
        raise refusal("unsupported", f"'{candidate.text}' {effect}", PLACE, hint)
    return Precondition(candidate.text, replace(test, body=body, outline=None))


def _effect(instruction: ir.Instruction, test: Procedure) -> str | None:
    match instruction:
        case ir.Store(place):
            variable = ir.variable_at(place.address)
            if not variable or variable.name:
                return "has a side effect: it assigns"
        case ir.Call(callee=ir.AddressOf(target=Procedure(name=name, is_library=is_library))):
            if not (is_library and _PURE.fullmatch(name)):
                return f"may have a side effect: it calls `{name}`"
        case ir.Call():
            return "may have a side effect: it calls a function"
        case ir.Unmodelled(what):
            return f"holds {what}"
    if any(isinstance(part, ir.Load) and part.type.volatile for part in parts_of(instruction)):
        return "has a side effect: it reads a volatile object"
    return None


def parts_of(node: object) -> Iterator[ir.Expression]:
    """The expressions in an instruction or an expression, at any depth."""
    for name in getattr(node, "__slots__", ()):
        value = getattr(node, name)
        for part in value if type(value) is tuple else (value,):
            if isinstance(part, ir.Expression):
                yield part
                yield from parts_of(part)
