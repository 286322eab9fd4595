"""The scanner. It reads on demand, since what `<` or `comment` starts depends on the grammar."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from casewright.core import limits
from casewright.core.diagnostics import InputError, Span
from casewright.core.syntax.tokens import fold_lookalikes, normal_name
from casewright.sources.sofl.syntax.tree import SoflDocument

_SIGNS = "<=> <= >= <> => == != -> ** && || ... .."
_MATHEMATICAL = dict(
    zip(
        "∧∨¬≤≦≥≧≠∈∉→↦⇒⇔∀∃…∼˜",
        "and or not <= <= >= >= <> inset notin -> -> => <=> forall exists ... ~ ~".split(),  # noqa: SIM905
        strict=True,
    )
)
_SPACE = re.compile(r"(?:\s+|/\*.*?\*/|//[^\n]*)*+", re.DOTALL)
_PLAIN_STRING = re.compile(r'"[^"\n]*"')
_TOKEN = re.compile(
    rf"""(?P<number>[0-9]+(?:\.[0-9]+)?) | (?P<word>exists! | [^\W\d]\w*)
    | (?P<string>"[^"\n]*") | (?P<character>'[^\n]' | (?<!\w)'[^'\n]*'(?!\w))
    | (?P<sign>/\* | {"|".join(map(re.escape, _SIGNS.split()))} | .) | (?P<end>\Z)""",
    re.VERBOSE,
)
_HINTS = {
    "/*": "close the comment with */",
    '"': "close the string on its line",
    "&&": "'&&' stands once in a scenario, after its guard; elsewhere write 'and'",
    "||": "'||' separates scenarios; elsewhere write 'or'",
    "&": "write 'and'",
    "%": "write 'mod'",
}


class SoflToken(NamedTuple):
    kind: str
    """`word`, `number`, `string`, `character`, `sign` or `end`."""
    text: str
    span: Span


class SoflScanner:
    def __init__(self, document: SoflDocument) -> None:
        self.document, self.folded = document, fold_lookalikes(document.text)
        self.offset = 0
        """Where the last token that was taken ends."""
        self._tokens: dict[int, SoflToken] = {}
        self._depth = 0

    def peek(self, ahead: int = 0) -> SoflToken:
        token = self._token(self.offset)
        for _ in range(ahead):
            token = self._token(token.span[1])
        return token

    def _token(self, after: int) -> SoflToken:
        if after not in self._tokens:
            space = _SPACE.match(self.folded, after)
            start, original = space.end() if space else after, self.document.text
            match = _PLAIN_STRING.match(original, start) or _TOKEN.match(self.folded, start)
            assert match
            kind, text = match.lastgroup or "string", match[0]
            if text in _MATHEMATICAL:
                text = _MATHEMATICAL[text]
                kind = "word" if text.isalpha() else "sign"
            elif kind in ("string", "character"):
                text = f"{text[0]}{original[start + 1 : match.end() - 1]}{text[0]}"
            elif not text.isascii():
                text = normal_name(text)
            self._tokens[after] = SoflToken(kind, text, match.span())
        return self._tokens[after]

    def take(self) -> SoflToken:
        token = self.peek()
        self.offset = token.span[1]
        return token

    def sees(self, *texts: str) -> bool:
        return self.peek().text in texts

    def accept(self, *texts: str) -> SoflToken | None:
        """Take the next token if it is one of `texts`."""
        return self.take() if self.sees(*texts) else None

    def accept_for(self, proper: str, *others: str) -> SoflToken | None:
        """Take `proper`; or with a warning, one of `others` or either in other letter case."""
        if (token := self.peek()).text.lower() not in (proper.lower(), *others):
            return None
        self.read_as(token, proper)
        return self.take()

    def read_as(self, token: SoflToken, proper: str) -> None:
        """Warn of a departure, unless the token is spelt as `proper`."""
        if token.text != proper:
            self.document.depart(token.span, f"'{token.text}' is read as '{proper}'")

    def expect(self, text: str, hint: str) -> SoflToken:
        if not (token := self.accept_for(text)):
            raise self.unexpected(f"'{text}'", hint)
        return token

    def unexpected(self, wanted: str, hint: str) -> InputError:
        token = self.peek()
        found = "the end of the text" if token.kind == "end" else f"'{token.text[:40]}'"
        span = (self.offset, self.offset) if token.kind == "end" else token.span
        message = f"expected {wanted}, but found {found}"
        return self.document.error(span, "syntax", message, _HINTS.get(token.text, hint))

    def since(self, token: SoflToken) -> Span:
        """The span from the start of a token to the end of the last one that was taken."""
        return token.span[0], self.offset

    def starts_line(self) -> bool:
        return self.offset == 0 or "\n" in self.folded[self.offset : self.peek().span[0]]

    @contextmanager
    def nested(self) -> Iterator[None]:
        if self._depth >= limits.NESTING:
            message = f"the nesting is deeper than {limits.NESTING} levels"
            raise self.document.error(self.peek().span, "too-large", message, "use a function")
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
