"""The C that joins a unit to the server: callers, stubs and a table of addresses.

It spells a type only as far as calls need, so any pointer is `void *`. An assembler name lets such
a stub define a function whose declaration says otherwise.
"""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from casewright.model.c_types import (
    ArrayType,
    CType,
    FloatType,
    FunctionType,
    IntegerType,
    PointerType,
    RecordLayout,
    RecordType,
    VoidType,
)
from casewright.sources.c.building.unit import Unit
from casewright.sources.c.program.instructions import Procedure, Program, Variable
from casewright.sources.c.synthesis.running import library
from casewright.sources.c.synthesis.running.endless_loops import call_sites, is_endless

MUTANT_SWITCH = "casewright_mutant"
"""The `int` that says which mutant of a variant text is switched on. For none, it is 0."""
CALLBACKS_OF_A_TYPE = 6
MOST_VARIADIC_ARGUMENTS = 6
_VARIADIC = ("long",) * MOST_VARIADIC_ARGUMENTS + ("double",) * 2
"""What a variadic function is always given. What a script leaves out is as if uninitialised."""
_ELEMENTS_IF_UNKNOWN = 256
_INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long long", 16: "__int128"}
_INLINE = re.compile(r"[^{]*\b_*inline")
_UNRESTORABLE = re.compile(r"\b(?:_Thread_local|__thread|_*constructor_*)\b")


class Role(IntEnum):
    """What a stub does if the script does not have it. The server has the same numbers."""

    MISSING = 0
    NEVER_RETURNING = 1
    RESTORABLE = 2
    STATEFUL = 3


class GlueStub(NamedTuple):
    name: str
    """That of the function that it defines. It is empty for a callback."""
    type: FunctionType
    role: Role


class Glue:
    def __init__(self, unit: Unit) -> None:
        program = unit.program
        tests = [each.test for group in unit.preconditions.values() for each in group]
        procedures = [*({each.name: each for each in tests} | program.procedures).values()]
        self._defined = [each for each in procedures if each in tests or _has_code(each)]
        self._callable = [each for each in self._defined if signature_of(each.type)]
        self.callers = {each.name: number for number, each in enumerate(self._callable)}
        self.variables = {
            each.name: each for each in program.variables if each.name and not each.owner
        }
        """Those that code at the end of the file can name."""
        bodiless = [each for each in procedures if each.body is None]
        self.stubs = [*filter(None, map(_stub_for, bodiless))]
        self.stub_numbers = {stub.name: number for number, stub in enumerate(self.stubs)}
        self.callbacks: dict[str, int] = {}
        """The number of the first stub of each signature."""
        for type in _callback_types(program):
            if (signature := signature_of(type)) and signature not in self.callbacks:
                self.callbacks[signature] = len(self.stubs)
                self.stubs += [GlueStub("", type, Role.MISSING)] * CALLBACKS_OF_A_TYPE
        sites = call_sites(program)
        spare = tuple(max(sites[stub.name], 1) for stub in self.stubs)
        self.spare_calls = {each.name: spare for each in self._callable if is_endless(each)}
        """For an endless function: the calls that each stub takes after its last reply."""
        self.is_restorable = not _UNRESTORABLE.search(unit.preprocessed.text) and all(
            each.name in self.stub_numbers or library.is_restorable(each.name) for each in bodiless
        )
        """Whether we can tell when a run leaves its process unfit for another."""

    def around(self, text: str, flag_count: int, support: str = "") -> str:
        """A unit's text with the glue. Its probes may call `support`."""
        first_marker = text.partition("\n")[0]
        before = f"""
            static volatile unsigned char __attribute__((aligned(8)))
                casewright_flags[{flag_count // 8 * 8 + 8}];
            static int {MUTANT_SWITCH};
            void casewright_hit(volatile unsigned char *);
            {support}"""
        after = "\n".join(self._definitions())
        own = '# 1 "<casewright>"'
        return f"{first_marker}\n{own}{before}\n{text}\n{own}\n{after}\n"

    def _definitions(self) -> Iterator[str]:
        yield """
            struct casewright_range { const volatile void *start; unsigned long size; };
            struct casewright_symbol {
                const char *name; const volatile void *address; unsigned long size;
            };
            void *casewright_stub(int, struct casewright_range *, int, void *, unsigned long);"""
        symbols = []
        for number, variable in enumerate(self.variables.values()):
            name, size = variable.name, size_of(variable)
            if not variable.is_defined and not variable.is_library:
                name, label = f"casewright_variable{number}", f'__asm__("{name}")'
                yield f"char {name}[{size}] {label} __attribute__((aligned(16))) = {{0}};"
            if variable.is_defined or not variable.is_library:
                symbols.append(f'{{"{variable.name}", &{name}, {size}}}')
        for procedure in self._defined:
            if procedure.is_external:  # C99's `inline` alone gives no code.
                yield f"extern __typeof__({procedure.name}) {procedure.name};"
            symbols.append(f'{{"{procedure.name}", (void *){procedure.name}, 0}}')
        stubs = []
        for number, stub in enumerate(self.stubs):
            yield _stub_definition(number, stub)
            stubs.append(f'{{"{stub.name}", (void *)casewright_stub{number}, {stub.role}}}')
            if stub.name:
                symbols.append(f'{{"{stub.name}", (void *)casewright_stub{number}, 0}}')
        yield from (_caller(number, each) for number, each in enumerate(self._callable))
        callers = [f"(void *)casewright_call{number}" for number in range(len(self._callable))]
        yield _description(symbols, callers, stubs)


def size_of(variable: Variable) -> int:
    """The bytes that a variable gets, even if its declaration leaves that open."""
    type = variable.type
    element = type.element.size if isinstance(type, ArrayType) else 1
    return type.size or _ELEMENTS_IF_UNKNOWN * max(element, 1)


def _has_code(procedure: Procedure) -> bool:
    """Whether the glue may name it. An unused `static inline` may hold foreign assembly."""
    is_optional = _INLINE.match(procedure.text) and not procedure.is_external
    is_own = procedure.body is not None and not procedure.is_library
    return is_own and (procedure.address_taken or not is_optional)


def _stub_for(procedure: Procedure) -> GlueStub | None:
    name, type = procedure.name, procedure.type
    if not signature_of(type):
        return None
    if not procedure.is_library:
        return GlueStub(
            name, type, Role.NEVER_RETURNING if procedure.never_returns else Role.MISSING
        )
    if name in library.EXITS:
        return GlueStub(name, type, Role.NEVER_RETURNING)
    if type.is_variadic or library.is_pure(name):
        return None
    return GlueStub(name, type, Role.RESTORABLE if library.is_restorable(name) else Role.STATEFUL)


def _callback_types(program: Program) -> Iterator[FunctionType]:
    """The types of the functions that a variable, an argument or a result can lead to."""
    pending: list[CType] = [each.type for each in program.variables]
    for procedure in program.procedures.values():
        if not procedure.is_library:
            pending += procedure.type.result, *procedure.type.parameters
    seen = set[RecordLayout]()
    while pending:
        match pending.pop():
            case PointerType(target=inner) | ArrayType(element=inner):
                pending.append(inner)
            case RecordType(layout=layout) if layout not in seen:
                seen.add(layout)
                pending += (member.type for member in layout.members)
            case FunctionType() as type:
                yield type
                pending += type.result, *type.parameters


def _spelling(type: CType) -> str:
    """A type that is passed as this one is. It is empty if there is no name for one."""
    match type:
        case VoidType():
            return "void"
        case PointerType():
            return "void *"
        case IntegerType(is_boolean=True):
            return "_Bool"
        case IntegerType():
            return f"{'signed' if type.machine.signed else 'unsigned'} {_INTEGERS[type.size]}"
        case FloatType():
            return "float" if type.size == 4 else "double"
    return type.name if type.size else ""


def signature_of(type: FunctionType) -> str | None:
    """What two types share if one stub can serve both. None if a part has no name."""
    parts = [*map(_spelling, (type.result, *type.parameters))]
    return ",".join(parts + ["..."] * type.is_variadic) if all(parts) else None


def _caller(number: int, procedure: Procedure) -> str:
    type = procedure.type
    passed = [*map(_spelling, type.parameters), *_VARIADIC * type.is_variadic]
    arguments = (f"*({each} *)casewright_in[{n}]" for n, each in enumerate(passed))
    call = f"({procedure.name})({', '.join(arguments)})"
    if not isinstance(type.result, VoidType):
        cast = "(void *)" * isinstance(type.result, PointerType)
        copy = "__builtin_memcpy(casewright_out, &casewright_result, sizeof casewright_result)"
        call = f"{_spelling(type.result)} casewright_result = {cast}{call}; {copy}"
    head = f"casewright_call{number}(void **casewright_in, void *casewright_out)"
    return f"static CASEWRIGHT_UNCHECKED void {head} {{ {call}; }}"


def _stub_definition(number: int, stub: GlueStub) -> str:
    type, result = stub.type, _spelling(stub.type.result)
    names = [f"casewright_{n}" for n in range(len(type.parameters))]
    declared = [f"{_spelling(t)} {name}" for t, name in zip(type.parameters, names, strict=True)]
    parameters = ", ".join(declared + ["..."] * type.is_variadic) if declared else "void"
    head = f"{result} casewright_stub{number}({parameters})"
    ranges = "".join(f"{{&{name}, sizeof {name}}}, " for name in names)
    is_void = isinstance(type.result, VoidType)
    forward = f"(({result} (*)({parameters}))casewright_forward)({', '.join(names)})"
    return f"""
        CASEWRIGHT_UNCHECKED {head} {f'__asm__("{stub.name}")' if stub.name else ""};
        {head} {{
            struct casewright_range casewright_in[] = {{{ranges}{{0, 0}}}};
            {"char" if is_void else result} casewright_out;
            void *casewright_forward = casewright_stub({number}, casewright_in, {len(names)},
                (void *)&casewright_out, sizeof casewright_out);
            if (casewright_forward) {"" if is_void else "return"} {forward};
            {"" if is_void else "return casewright_out;"}
        }}"""


def _description(symbols: Sequence[str], callers: Sequence[str], stubs: Sequence[str]) -> str:
    """The one function that the server looks up. Not every address is a constant."""

    def listed(entries: Sequence[str]) -> str:
        return "".join(f"{each},\n" for each in entries)

    return f"""
        __attribute__((visibility("default"))) CASEWRIGHT_UNCHECKED void casewright_describe(
            struct casewright_range *casewright_0, void **casewright_1, void **casewright_2,
            void **casewright_3, int **casewright_4)
        {{
            struct casewright_symbol casewright_found[] = {{{listed(symbols)}{{0, 0, 0}}}};
            static struct casewright_symbol casewright_symbols[{len(symbols) + 1}];
            static void *casewright_callers[] = {{{listed(callers)}0}};
            static struct casewright_symbol casewright_stubs[] = {{{listed(stubs)}{{0, 0, 0}}}};
            int casewright_n;
            for (casewright_n = 0; casewright_n < {len(symbols)}; casewright_n++)
                casewright_symbols[casewright_n] = casewright_found[casewright_n];
            casewright_0->start = casewright_flags;
            casewright_0->size = sizeof casewright_flags;
            *casewright_1 = casewright_symbols;
            *casewright_2 = casewright_callers;
            *casewright_3 = casewright_stubs;
            *casewright_4 = &{MUTANT_SWITCH};
        }}"""
