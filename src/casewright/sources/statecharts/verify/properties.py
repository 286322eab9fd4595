"""Reads templates, worded patterns and CTL, each into the formula that a trace would show."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from casewright.core import limits
from casewright.core.diagnostics import InputError, Source, refusal
from casewright.sources.statecharts.readers.labels import outside_brackets
from casewright.sources.statecharts.verify.formulas import (
    NEVER,
    Atom,
    Formula,
    Node,
    every,
    forever,
    no,
    possibly,
    some,
    until,
)
from casewright.sources.statecharts.verify.names import Names

_UNARY: dict[str, Callable[[Formula], Formula]] = {
    "EX": lambda p: Node("EX", (p,)),
    "EF": possibly,
    "EG": forever,
    "AX": lambda p: no(Node("EX", (no(p),))),
    "AF": lambda p: no(forever(no(p))),
    "AG": lambda p: no(possibly(no(p))),
}
_IFF, _IMPLIES = r"<->|<=>|↔|\biff\b", r"->|=>|→|\bimplies\b"
_QUANTITIES = ("always", "never", "eventually")
_CONNECTIVES: dict[str, Callable[[Formula, Formula], Formula]] = {
    _IFF: lambda p, q: some(every(p, q), every(no(p), no(q))),
    _IMPLIES: lambda p, q: some(no(p), q),
    r"\|\|?|∨|\bor\b": some,
    r"⊕|\bxor\b": lambda p, q: some(every(p, no(q)), every(no(p), q)),
    r"&&?|∧|\band\b": every,
}
_OPERATOR = r"\b[AE][XFG]\b(?!\s*(?:[=<>.&|)]|!=|$))"
_TEMPORAL = re.compile(rf"{_OPERATOR}|\b[AE]\s*[\[(].*\bU\b")
_FORMS = "write SAFE(…), LIVE(…), REACHABLE(…), a pattern such as never P, or CTL and a formula"


@dataclass(frozen=True, slots=True)
class Property:
    source: Source
    shown: Formula
    """What a trace shows, from some initial state."""
    wanted: bool = False
    """Whether the property then holds. Otherwise it then fails."""
    premises: dict[str, Formula] = field(default_factory=dict)
    """If one of these never happens, the property says nothing."""


def _part(source: Source, start: int, end: int | None = None) -> Source:
    text = source.text[start:end]
    column = (source.place.column or 1) + start + len(text) - len(text.lstrip())
    return Source(text.strip(), replace(source.place, column=column))


def _cuts(source: Source, pattern: str) -> Iterator[tuple[Source, Source]]:
    """At each match that is in no bracket or quotation."""
    masked = re.sub(r"`[^`]*`|'[^']*'", lambda match: "_" * len(match[0]), source.text)
    top = {at for at, _ in outside_brackets(masked)}
    for match in re.finditer(pattern, masked, re.IGNORECASE):
        if match.start() in top:
            yield _part(source, 0, match.start()), _part(source, match.end())


def _cut(source: Source, pattern: str) -> tuple[Source, Source] | None:
    return next(_cuts(source, pattern), None)


def _first_word(source: Source) -> str:
    return match[0].lower() if (match := re.match(r"\w+", source.text)) else ""


def _inside(source: Source) -> Source | None:
    """If it is one bracket."""
    is_one = source.text[:1] + source.text[-1:] in ("()", "[]")
    return _part(source, 1, -1) if is_one and len([*outside_brackets(source.text)]) == 1 else None


def read_property(source: Source, names: Names) -> Property:
    """Raises `InputError`."""
    if len(source.text) > limits.PREDICATE_CHARACTERS:
        message = f"the property is longer than {limits.PREDICATE_CHARACTERS:,} characters"
        raise refusal("too-large", message, source.place, "split it")
    return _Reader(names).property(source)


class _Reader:
    def __init__(self, names: Names) -> None:
        self._names, self._premises = names, dict[str, Formula]()

    def property(self, source: Source) -> Property:
        word = _first_word(source)
        rest = _part(source, len(word))
        if word in ("safe", "live", "reachable") and (inner := _inside(rest)):
            goal = self._subject(inner)
            shown = forever(no(goal)) if word == "live" else possibly(goal)
            return Property(source, shown, wanted=word == "reachable")
        if word in ("ctl", "spec", "ctlspec") or (
            word not in _QUANTITIES and _TEMPORAL.search(source.text)
        ):
            formula = self._ctl(rest if word in ("ctl", "spec", "ctlspec") else source, 0)
            self._note_premise(rest if word in ("ctl", "spec", "ctlspec") else source)
            return Property(source, no(formula), premises=self._premises)
        return Property(source, self._scoped(source), premises=self._premises)

    def _atom(self, source: Source) -> Formula:
        return Atom(self._names.predicate(source))

    def _premise(self, source: Source) -> Formula:
        self._premises[source.text] = self._atom(source)
        return self._premises[source.text]

    def _subject(self, source: Source) -> Formula:
        """A name may have spaces in it here."""
        if parts := _cut(source, ","):
            return self._atom(replace(source, text=f"{parts[0].text}=({parts[1].text})"))
        try:
            return self._atom(source)
        except InputError as error:
            machine, sign, name = source.text.rpartition("=")
            try:
                return self._atom(replace(source, text=f"{machine}{sign}`{name.strip()}`"))
            except InputError:
                raise error from None

    # Patterns, as Dwyer, Avrunin and Corbett define them

    def _scoped(self, source: Source) -> Formula:
        opening: Formula | None = None
        if parts := _cut(source, r"\sbetween\s"):
            if len(ends := [*_cuts(parts[1], r"\sand\s")]) != 1:
                message = "between needs one 'and' outside brackets"
                raise refusal("syntax", message, parts[1].place, "write between (Q) and (R)")
            opening, closing = map(self._premise, ends[0])
            broken = self._broken(parts[0], closing, must_close=True)
        elif (parts := _cut(source, r"\safter\s")) and (pair := _cut(parts[1], r"\suntil\s")):
            opening, closing = self._premise(pair[0]), self._atom(pair[1])
            broken = self._broken(parts[0], closing, must_close=False)
        elif parts:
            first = self._premise(parts[1])
            return until(no(first), every(first, self._broken(parts[0], NEVER, must_close=False)))
        elif parts := _cut(source, r"\sbefore\s"):
            return self._broken(parts[0], self._premise(parts[1]), must_close=True)
        else:
            return self._broken(source, NEVER, must_close=False)
        return possibly(every(opening, no(closing), broken))

    def _broken(self, source: Source, closing: Formula, *, must_close: bool) -> Formula:
        """That the pattern is broken between now and `closing`."""
        still = no(closing)

        def occurs(way: Formula, event: Formula) -> Formula:
            closes = [possibly(closing)] if must_close else []
            return until(every(still, way), every(still, event, *closes))

        def missed(event: Formula) -> Formula:
            way = every(still, no(event))
            return some(until(way, closing), NEVER if must_close else forever(way))

        word = _first_word(source)
        if word in _QUANTITIES:
            subject = self._atom(_part(source, len(word)))
            if word == "eventually":
                return missed(subject)
            return occurs(still, subject if word == "never" else no(subject))
        if parts := _cut(source, r"\sprecedes\s"):
            first, second = self._atom(parts[0]), self._premise(parts[1])
            return occurs(no(first), every(no(first), second))
        if parts := _cut(source, r"\sleads\s+to\s"):
            return until(still, every(still, self._premise(parts[0]), missed(self._atom(parts[1]))))
        raise refusal(
            "syntax", f"this is no declaration or property: {source.text}", source.place, _FORMS
        )

    # CTL

    def _ctl(self, source: Source, depth: int) -> Formula:
        if depth > limits.NESTING:
            raise refusal("too-large", "the formula is nested too deeply", source.place, "split it")
        if not _TEMPORAL.search(text := source.text):
            return self._atom(source)
        for sign, connect in _CONNECTIVES.items():
            if parts := _cut(source, sign):
                return connect(self._ctl(parts[0], depth + 1), self._ctl(parts[1], depth + 1))
        if inner := _inside(source):
            return self._ctl(inner, depth + 1)
        if negation := re.match(r"(?i)[!¬~]|not\b", text):
            return no(self._ctl(_part(source, negation.end()), depth + 1))
        if re.match(_OPERATOR, text):
            return _UNARY[text[:2]](self._ctl(_part(source, 2), depth + 1))
        inner = _inside(_part(source, 1)) if text[0] in "AE" else None
        if not (parts := _cut(inner, r"(?-i:\bU\b)") if inner else None):
            message = f"this is not a CTL formula: {text}"
            raise refusal("syntax", message, source.place, "write AG (p -> AF q), or A[p U q]")
        way, goal = (self._ctl(part, depth + 1) for part in parts)
        if text[0] == "E":
            return until(way, goal)
        return no(some(until(no(goal), every(no(way), no(goal))), forever(no(goal))))

    def _note_premise(self, source: Source) -> None:
        """The p of `AG (p -> q)`."""
        inner = _inside(_part(source, 2)) if source.text.startswith("AG") else None
        parts = inner and not _cut(inner, _IFF) and _cut(inner, _IMPLIES)
        if parts and not _TEMPORAL.search(parts[0].text):
            self._premise(parts[0])
