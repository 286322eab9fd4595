"""Reads a compiler's command line, by the conventions of GCC, which most others share."""

import os
import re
from collections.abc import Sequence
from enum import Enum, auto
from pathlib import Path
from typing import Literal, NamedTuple


class Role(Enum):
    """What an argument is for."""

    INPUT = auto()
    OUTPUT = auto()
    STAGE = auto()
    LANGUAGE = auto()
    DEPENDENCIES = auto()
    PREPROCESSOR = auto()
    LINKER = auto()
    OTHER = auto()


Stage = Literal["no code", "assembly", "object", "link"]

_LAUNCHERS = {"ccache", "sccache", "buildcache", "distcc", "icecc", "xcrun", "zig"}
_WITH_VALUE = {
    Role.OUTPUT: "-o --output",
    Role.LANGUAGE: "-x --language",
    Role.DEPENDENCIES: "-MF -MT -MQ -MJ",
    Role.PREPROCESSOR: "-D -U -I -A -include -imacros -include-pch -isystem -iquote -idirafter "
    "-iprefix -iwithprefix -iwithprefixbefore -Xpreprocessor --include --preinclude",
    Role.LINKER: "-l -L -T -u -e -z -Xlinker -framework -rpath -install_name",
    Role.OTHER: "-B -F -Xassembler -Xclang -mllvm -target -arch -isysroot --sysroot -imultilib "
    "--param -specs --specs --config -aux-info -dumpbase -dumpbase-ext -dumpdir -wrapper "
    "--serialize-diagnostics -gcc-toolchain -ivfsoverlay",
}
_ROLE_WITH_VALUE = {name: role for role, names in _WITH_VALUE.items() for name in names.split()}
_ROLE_OF_WORD = re.compile(
    r"(?P<STAGE>-[cSE]$|-MM?$|-fsyntax-only$|-###$|--(analyze|version|help)$)"
    r"|(?P<OUTPUT>-o(?!bj|pt|penmp)|--output=)"
    r"|(?P<LANGUAGE>-x(c|none|assembler|objective)|--language=)"
    r"|(?P<DEPENDENCIES>-MM?D$|-M[PG]$|-M[FTQJ]|-Wp,-M)"
    r"|(?P<PREPROCESSOR>-[DUI]|-i(nclude|macros|system|quote|dirafter)|-Wp,|--(pre)?include=)"
    r"|(?P<LINKER>-[lLT]|-Wl,|-(shared|rdynamic|pie|no-pie|s|nostartfiles)$|-fuse-ld=)"
)
_LANGUAGES = {
    "c": ".c",
    "cpp-output": ".i",
    "c++": ".cc .cp .cxx .cpp .CPP .c++ .C .ii .cppm",
    "objective-c": ".m .mi",
    "objective-c++": ".mm .M .mii",
    "cuda": ".cu",
    "assembler": ".s .S .sx .asm",
    "c-header": ".h .hh .hpp .hxx",
}
_LANGUAGE_OF = {
    suffix: name for name, suffixes in _LANGUAGES.items() for suffix in suffixes.split()
}
_LINKED = re.compile(r"\.(l?o|obj|rel|a|lib|so(\.\d+)*|dylib)$")
_RESPONSE_WORD = r"""(?s)(?:\\.|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[^\s\\"'])+"""
_QUOTING = r"""(?s)\\(.)|"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'"""
_DEEPEST_RESPONSE_FILE = 20


class Argument(NamedTuple):
    """An input, or an option with its value."""

    role: Role
    words: tuple[str, ...]
    language: str | None = None
    """For a source: its language, as `-x` names it."""
    forced_language: str | None = None
    """For an input: the `-x` that is in force."""

    @property
    def name(self) -> str:
        return self.words[0]

    @property
    def is_c(self) -> bool:
        return self.language in ("c", "cpp-output")

    @property
    def holds_functions(self) -> bool:
        """Whether it is a source that a report must measure, or name as unmeasured."""
        return bool(self.language) and not re.search("assembler|header", self.language or "")


class CommandLine(NamedTuple):
    compiler: tuple[str, ...]
    """With any launcher, such as ccache, before it."""
    as_given: tuple[str, ...]
    """The whole command."""
    arguments: tuple[Argument, ...]
    """With the response files expanded."""

    def words(self, *roles: Role) -> list[str]:
        return [word for each in self.arguments if each.role in roles for word in each.words]

    @property
    def without_launcher(self) -> tuple[str, ...]:
        """The compiler alone. `zig cc` and `xcrun clang` need both their words."""
        is_needed = any(Path(word).stem in ("zig", "xcrun") for word in self.compiler)
        return self.compiler[-2 if is_needed else -1 :]

    @property
    def sources(self) -> list[Argument]:
        return [argument for argument in self.arguments if argument.holds_functions]

    @property
    def stage(self) -> Stage:
        """What the command makes."""
        flags = set(self.words(Role.STAGE))
        if flags - {"-c", "-S"}:
            return "no code"
        return "assembly" if "-S" in flags else "object" if flags else "link"

    @property
    def output(self) -> str | None:
        """The value of `-o`."""
        outputs = [each.words for each in self.arguments if each.role is Role.OUTPUT]
        if not outputs:
            return None
        return outputs[-1][1] if outputs[-1][1:] else re.sub("^(-o|--output=)", "", outputs[-1][0])

    def output_of(self, source: Argument) -> str:
        """The file that a source's code ends up in."""
        if self.output or self.stage == "link":
            return self.output or "a.out"
        return Path(source.name).stem + (".s" if self.stage == "assembly" else ".o")


def read_command(command: Sequence[str], folder: Path = Path()) -> CommandLine:
    """`folder` is the one in which it runs."""
    length = 1
    while Path(command[length - 1]).stem in _LAUNCHERS and command[length:]:
        length += 1
    is_cpp_driver = "++" in Path(command[length - 1]).name
    arguments, forced = list[Argument](), None
    pending = [part for word in _expanded(command[length:], folder) for part in _parts(word)][::-1]
    while pending:
        word = pending.pop()
        if word in _ROLE_WITH_VALUE and pending:
            argument = _option_with_value(word, pending.pop(), arguments)
        elif word.startswith("-") and word != "-":
            match = _ROLE_OF_WORD.match(word)
            argument = Argument(Role[match.lastgroup or ""] if match else Role.OTHER, (word,))
        elif _is_input(word, arguments, forced, folder):
            language = forced or _LANGUAGE_OF.get(Path(word).suffix)
            if is_cpp_driver and not forced and language in ("c", "cpp-output"):
                language = "c++"
            argument = Argument(Role.INPUT, (word,), language, forced)
        else:  # The value of an option that only this compiler has.
            argument = Argument(Role.OTHER, (word,))
        if argument.role is Role.LANGUAGE:
            named = re.sub("^(-x|--language=)", "", argument.words[-1])
            forced = None if named == "none" else named
        arguments.append(argument)
    return CommandLine(tuple(command[:length]), tuple(command), tuple(arguments))


def _parts(word: str) -> list[str]:
    """A word; or, for a `-Wp,` list that asks for dependencies, one for each option."""
    if not word.startswith("-Wp,") or ",-M" not in word:
        return [word]
    return [f"-Wp,{option}" for option in re.split(",(?=-)", word[4:])]


def _is_input(word: str, earlier: Sequence[Argument], forced: str | None, folder: Path) -> bool:
    if word == "-" or Path(word).suffix in _LANGUAGE_OF:
        return True
    # As in `--via options.txt`, the file may belong to an option that only this compiler has.
    before = " ".join(earlier[-1].words) if earlier else ""
    may_be_value = not forced and re.fullmatch(r"--[\w-]+|-f", before)
    return os.path.exists(folder / word) and bool(not may_be_value or _LINKED.search(word))  # noqa: PTH110


def _option_with_value(option: str, value: str, earlier: Sequence[Argument]) -> Argument:
    role = _ROLE_WITH_VALUE[option]
    if option == "-Xclang":  # CMake names a precompiled header so.
        includes = [("-Xclang", "-include"), ("-Xclang", "-include-pch")]
        if (option, value) in includes or (earlier and earlier[-1].words in includes):
            role = Role.PREPROCESSOR
    return Argument(role, (option, value))


def _expanded(words: Sequence[str], folder: Path, depth: int = 0) -> list[str]:
    """The words, with those of each response file in its place. One that is unreadable stays."""
    expanded = []
    for word in words:
        if word.startswith("@") and depth < _DEEPEST_RESPONSE_FILE:
            try:
                text = os.fsdecode((folder / word[1:]).read_bytes())
            except OSError:
                expanded.append(word)
            else:
                inner = map(_unquoted, re.findall(_RESPONSE_WORD, text, re.ASCII))
                expanded += _expanded([*inner], folder, depth + 1)
        else:
            expanded.append(word)
    return expanded


def _unquoted(word: str) -> str:
    def content(match: re.Match[str]) -> str:
        return match[1] or re.sub(r"(?s)\\(.)", r"\1", match[2] or match[3] or "")

    return re.sub(_QUOTING, content, word)


def response_file(words: Sequence[str]) -> bytes:
    """The content of a response file that holds the words."""
    return os.fsencode("".join('"' + re.sub(r'["\\]', r"\\\g<0>", word) + '"\n' for word in words))
