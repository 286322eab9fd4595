"""The comment with a checksum that ends generated code and diagrams, and so shows any edit."""

import ast
import hashlib
import re
from typing import NamedTuple

from casewright.core.diagnostics import Place
from casewright.saving.replacement import Replacement, not_ours, would_lose


class _CommentSyntax(NamedTuple):
    comment: str
    closing: str = ""
    """The last line of the file, which the comment goes before."""


SYNTAXES = {
    ".c": _CommentSyntax("/* {} */"),
    ".h": _CommentSyntax("/* {} */"),
    ".md": _CommentSyntax("<!-- {} -->"),
    ".puml": _CommentSyntax("' {}", "@enduml\n"),
    ".py": _CommentSyntax("# {}"),
    ".smv": _CommentSyntax("-- {}"),
    ".svg": _CommentSyntax("<!-- {} -->", "</svg>\n"),
    ".xml": _CommentSyntax("<!-- {} -->"),
}
_WORDS = "Written by casewright, which will not replace it if edited. Checksum: "
_STAMP = re.compile(
    rf"(?m)^(?:'|#|--|<!--|/\*) {re.escape(_WORDS)}([0-9a-f]{{16}})(?: -->| \*/)?$\n?"
)


def stamped(data: bytes, suffix: str) -> bytes:
    """The file with its checksum comment."""
    data += b"\n\n" * (suffix == ".py")  # As a formatter leaves it after a function.
    syntax, text = SYNTAXES[suffix], data.decode(errors="surrogateescape")
    body = text.removesuffix(syntax.closing)
    stamp = syntax.comment.format(_WORDS + _checksum(_normalised(data)))
    return f"{body}{stamp}\n{text[len(body) :]}".encode(errors="surrogateescape")


def check(old: bytes, suffix: str, place: Place) -> bool:
    """Whether `old` is proved to be unedited. Raises `InputError` if it is proved not to be."""
    text = _normalised(old)
    if stamps := [*_STAMP.finditer(text)]:
        last = stamps[-1]
        if last[1] != _checksum(text[: last.start()] + text[last.end() :]):
            raise would_lose("this file has been edited since casewright wrote it", place)
    elif not _may_be_from_0_1(text, suffix):
        raise not_ours(place)
    return bool(stamps)


def replacement(old: bytes, new: bytes, suffix: str, place: Place) -> Replacement:
    """`new` with its stamp, in place of `old`, which is empty if there is no such file."""
    is_safe = not old or check(old, suffix, place) or _without_version(old) == _without_version(new)
    why = "it has no checksum, so it may have been edited"
    return Replacement(stamped(new, suffix), backup="" if is_safe else why)


def _normalised(data: bytes) -> str:
    """The text without what a checkout or an editor changes unasked."""
    lines = data.decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n").split("\n")
    return "\n".join(line.rstrip(" ") for line in lines)


def _checksum(text: str) -> str:
    return hashlib.sha256(text.rstrip().encode(errors="surrogateescape")).hexdigest()[:16]


def _without_version(data: bytes) -> str:
    return re.sub(r"written by casewright [\w.]+", "", _normalised(data).rstrip(), count=1)


# Release 0.1.0 wrote no stamp. These describe its files, and never change with our writers.
_MACHINE = (
    r"hide empty description\n(caption .*\n)?(' In the source, the first transition .*\n)?"
    r"(?> *(state .*|\}|--|(\w+|\[\*\]) --> (\w+|\[\*\])( : .*)?|\w+ : .*)\n)*+"
)
_INTERACTION = (
    r'(title .*\n)?(participant ".*" as [LM]\d+\n)++'
    r"(?> *(([LM]\d+ |\[)\S*-.*|(h?note|ref) over [LM]\d+ : .*|\.\.\. stable \.\.\.|end"
    r"|(alt|else|opt|loop|par|break|critical|group)( .*)?)\n)*+"
)
_FILES_OF_0_1 = {
    ".puml": rf"(@startuml.*\n({_MACHINE}|{_INTERACTION})?@enduml\n+)+"
    r"|' No verdict or finding has a trace\.\n",
    ".py": r'"""Test.*, written by casewright 0\.1\.0\.\n(?s:.*)',
    ".smv": r"(-- .*\n)*MODULE main\nIVAR\n  step : (?s:.*)",
    ".svg": r'<svg xmlns="http://www.w3.org/2000/svg" width="\S+" height="\S+" viewBox="0 0 .*">\n'
    r'<rect width="100%" height="100%" fill="white"/>\n<g transform=(?s:.*)</svg>\n',
}
_HELPERS_OF_0_1 = {"adapter", "flat", "test_sequence", "in_any_order"}


def _may_be_from_0_1(text: str, suffix: str) -> bool:
    if suffix not in _FILES_OF_0_1 or not re.fullmatch(_FILES_OF_0_1[suffix], text.rstrip() + "\n"):
        return False
    if suffix == ".puml" and "\nhide empty description\n" in text:  # Each state was declared.
        declared = re.findall(r'(?m)^ *state (?:".*" as )?(\w+)', text)
        ends = re.findall(r"(?m)^ *(\w+|\[\*\]) --> (\w+|\[\*\])", text)
        return {end for pair in ends for end in pair} <= {*declared, "[*]"}
    try:
        return suffix != ".py" or all(_is_generated(node, text) for node in ast.parse(text).body)
    except (SyntaxError, ValueError):
        return False


def _is_generated(node: ast.stmt, text: str) -> bool:
    """Whether release 0.1.0 could have written this statement at the top of that pytest file."""
    if not isinstance(node, ast.FunctionDef):
        return isinstance(node, ast.Import | ast.ImportFrom | ast.Assign | ast.Expr)
    if text.startswith('"""Test sequences'):
        return node.name in _HELPERS_OF_0_1
    if text.startswith('"""Tests of'):
        last = ast.unparse(node.body[-1])
        return last == "assert bool(outcome) is expected" or last.startswith("ORACLE.check(")
    return node.name.startswith("test_") or node.name == "scratch_folder"
