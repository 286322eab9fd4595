"""Gathers from a unit what a file of its tests has to know."""

import re
from functools import cache, lru_cache
from pathlib import Path

from casewright.formats.c_tests import SYSTEM_HEADERS
from casewright.model.c_sources import BuildOptions, CFunction, CSource, Notation
from casewright.model.c_types import IntegerType, PointerType
from casewright.sources.c.building.unit import Unit
from casewright.sources.c.compiler.command_line import Role, read_command
from casewright.sources.c.compiler.compiler_runs import CompilerRuns
from casewright.sources.c.program.instructions import Convert, Procedure, Variable
from casewright.sources.c.program.operands import nodes_in

_ALLOCATORS = re.compile(r"(m|c|re)alloc|strn?dup|aligned_alloc|posix_memalign|get(line|delim)")
_CHANGE_THE_PROCESS = re.compile(
    r"s?rand(om)?|[sdlm]rand48|strtok|set(locale|env)|putenv|signal|(at|quick_|_)?[eE]xit"
)
_WITH_PATH = re.compile(r"(?s)(-I|-isystem|-iquote|-idirafter|-include|-imacros)(.+)")
_CHANGES_THE_MEANING = re.compile(
    r"-std=|-ansi$|-m(16|32|x32|64|ms-bitfields)$|-fpack-struct"
    r"|-f(no-)?(short-|(un)?signed-|wrapv|strict-overflow|ms-extensions|plan9-|gnu89-inline)"
    r"|-f(no-)?(freestanding|hosted|builtin|single-precision|fp-contract|excess-precision|.*-math)"
)
_DEFINITION = re.compile(r"(?m)^[ \t]*#[ \t]*define[ \t]+(\w+)")
_BITWISE = re.compile(r"(\w+)(?:\[[^][]*\])?\s*(?:&(?!&)|\|(?!\|)|\^|>>)")
_INLINE = re.compile(r"(?![^{]*\bstatic\b)[^{]*\b_*inline")


@lru_cache(maxsize=4)
def source_of(unit: Unit) -> CSource:
    program, options = unit.program, _options(unit)
    procedures = program.procedures.values()
    shared = [each for each in program.variables if not each.owner]
    variables = {each.name: each.type for each in shared}
    functions = {each.name: _function(each) for each in procedures}
    changeable = [each for each in program.variables if _can_change(each)]
    library = [each.name for each in procedures if each.is_library]
    texts = (Path(name).read_bytes().decode("latin-1") for name in unit.preprocessed.digests)
    macros = {name for text in texts for name in _DEFINITION.findall(text)}
    macros |= {name.partition("(")[0] for name, body in options.macros if body is not None}
    return CSource(
        path=unit.path.absolute(),
        options=options,
        notation=_notation(unit),
        variables=variables,
        functions=functions,
        missing_functions=(*(p.name for p in procedures if p.body is None and not p.is_library),),
        missing_variables=(*(v.name for v in shared if not (v.is_defined or v.is_library)),),
        inline_functions=(*(p.name for p in procedures if p.outline and _INLINE.match(p.text)),),
        state=tuple(each.name for each in changeable if not each.owner and each.type.size),
        has_hidden_state=any(each.owner or not each.type.size for each in changeable)
        or any(map(_CHANGE_THE_PROCESS.fullmatch, library)),
        allocates=any(map(_ALLOCATORS.fullmatch, library)),
        reads_addresses=any(_reads_addresses(each) for each in procedures if each.outline),
        names=frozenset(program.users_names & program.ordinary_names),
        tags=frozenset(program.users_names - program.ordinary_names),
        macros=frozenset(macros),
        clashes=_system_names(unit.compiler) & {*program.users_names, *macros},
    )


def _function(procedure: Procedure) -> CFunction:
    names = tuple(each.name for each in procedure.parameters)
    return CFunction(procedure.type, names, procedure.never_returns)


def _reads_addresses(procedure: Procedure) -> bool:
    return any(
        isinstance(node, Convert)
        and isinstance(node.operand.type, PointerType)
        and isinstance(node.type, IntegerType)
        and not node.type.is_boolean
        for node in nodes_in(procedure.body or ())
    )


def _can_change(variable: Variable) -> bool:
    is_written = variable.storage == "external" or variable.is_assigned or variable.address_taken
    return is_written and not variable.type.const and not variable.is_library


def _options(unit: Unit) -> BuildOptions:
    macros: dict[str, tuple[str, str | None]] = {}
    files, folders, others = list[Path](), list[Path](), list[str]()
    for argument in read_command([*unit.compiler, *unit.flags]).arguments:
        option = "".join(argument.words)
        for each in option.split(",")[1:] if option.startswith("-Wp,") else [option]:
            if each.startswith(("-D", "-U")):
                name, has_body, body = each[2:].partition("=")
                value = None if each[1] == "U" else body if has_body else "1"
                macros[name.partition("(")[0]] = name, value
        if match := _WITH_PATH.fullmatch(option):
            (files if match[1] in ("-include", "-imacros") else folders).append(Path(match[2]))
        elif argument.role is Role.OTHER and _CHANGES_THE_MEANING.match(option):
            others.append(option)
    return BuildOptions(
        macros=tuple(macros.values()),
        forced_includes=tuple(files),
        include_folders=tuple(folders),
        others=tuple(others),
    )


def _notation(unit: Unit) -> Notation:
    code = "\n".join(each.text for each in unit.program.procedures.values() if each.outline)
    version = unit.profile.macros.get("__STDC_VERSION__", 0)
    headers = (Path(name).name for name in unit.preprocessed.system_headers)
    characters = re.findall(r"'(\\[nrt]|[ -~])'", code)
    return Notation(
        hexadecimal=frozenset(int(each, 16) for each in re.findall(r"\b0[xX][\da-fA-F]+", code)),
        decimal=frozenset(map(int, re.findall(r"\b([1-9]\d{1,19})[uUlL]*\b", code))),
        characters=frozenset(
            ord(each.encode().decode("unicode_escape")) for each in characters if each != "\\"
        ),
        bit_patterns=frozenset(_BITWISE.findall(code)),
        has_stdbool="stdbool.h" in headers or version > 201710,
        is_c89=version < 199901,
    )


@cache
def _system_names(compiler: tuple[str, ...]) -> frozenset[str]:
    """The identifiers and macros of the headers that a test file may include."""
    with CompilerRuns(read_command(compiler)) as runs:
        lines = (f"#include <{header}>\n" for header in SYSTEM_HEADERS)
        (path := runs.scratch / "headers.c").write_text("".join(lines))
        text = runs.captured(["-E", "-dD", str(path)]).stdout.decode("latin-1")
    code = re.sub(r'(?m)^#.*|".*?"', "", text)
    return frozenset(re.findall(r"\b[A-Za-z]\w*", code) + _DEFINITION.findall(text))
