"""Reads templates, worded patterns and CTL, each into the formula that a trace would show."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from casewright.core import limits
from casewright.core.diagnostics import InputError, SourceText, refusal
from casewright.sources.statecharts.readers.labels import outside_brackets
from casewright.sources.statecharts.verify import ctl
from casewright.sources.statecharts.verify.ctl import CtlAtom, CtlFormula, CtlNode, and_, not_, or_
from casewright.sources.statecharts.verify.predicates import PredicateReader

_UNARY: dict[str, Callable[[CtlFormula], CtlFormula]] = {
    "EX": lambda p: CtlNode("EX", (p,)),
    "EF": ctl.ef,
    "EG": ctl.eg,
    "AX": lambda p: not_(CtlNode("EX", (not_(p),))),
    "AF": lambda p: not_(ctl.eg(not_(p))),
    "AG": lambda p: not_(ctl.ef(not_(p))),
}
_IFF, _IMPLIES = r"<->|<=>|↔|\biff\b", r"->|=>|→|\bimplies\b"
_QUANTIFIERS = ("always", "never", "eventually")
_CONNECTIVES: dict[str, Callable[[CtlFormula, CtlFormula], CtlFormula]] = {
    _IFF: lambda p, q: or_(and_(p, q), and_(not_(p), not_(q))),
    _IMPLIES: lambda p, q: or_(not_(p), q),
    r"\|\|?|∨|\bor\b": or_,
    r"⊕|\bxor\b": lambda p, q: or_(and_(p, not_(q)), and_(not_(p), q)),
    r"&&?|∧|\band\b": and_,
}
_OPERATOR = r"\b[AE][XFG]\b(?!\s*(?:[=<>.&|)]|!=|$))"
_TEMPORAL = re.compile(rf"{_OPERATOR}|\b[AE]\s*[\[(].*\bU\b")
_FORMS = "write SAFE(…), LIVE(…), REACHABLE(…), a pattern such as never P, or CTL and a formula"


@dataclass(frozen=True, slots=True)
class Property:
    source: SourceText
    formula: CtlFormula
    """The formula that a witness or counterexample satisfies, from some initial state."""
    is_existential: bool = False
    """Whether the property holds if there is such a run. Otherwise that run refutes it."""
    premises: dict[str, CtlFormula] = field(default_factory=dict)
    """If one of these never happens, the property says nothing."""


def _part(source: SourceText, start: int, end: int | None = None) -> SourceText:
    text = source.text[start:end]
    column = (source.place.column or 1) + start + len(text) - len(text.lstrip())
    return SourceText(text.strip(), replace(source.place, column=column))


def _splits(source: SourceText, pattern: str) -> Iterator[tuple[SourceText, SourceText]]:
    """The text before and after each match of `pattern` that is in no bracket or quotation."""
    masked = re.sub(r"`[^`]*`|'[^']*'", lambda match: "_" * len(match[0]), source.text)
    top = {index for index, _ in outside_brackets(masked)}
    for match in re.finditer(pattern, masked, re.IGNORECASE):
        if match.start() in top:
            yield _part(source, 0, match.start()), _part(source, match.end())


def _split(source: SourceText, pattern: str) -> tuple[SourceText, SourceText] | None:
    return next(_splits(source, pattern), None)


def _first_word(source: SourceText) -> str:
    return match[0].lower() if (match := re.match(r"\w+", source.text)) else ""


def _unbracketed(source: SourceText) -> SourceText | None:
    """The text within the brackets, if one pair of them encloses all of `source`."""
    is_one = source.text[:1] + source.text[-1:] in ("()", "[]")
    return _part(source, 1, -1) if is_one and len([*outside_brackets(source.text)]) == 1 else None


def read_property(source: SourceText, predicates: PredicateReader) -> Property:
    """The property that a line of a `.ctl` file states. Raises `InputError`."""
    if len(source.text) > limits.PREDICATE_CHARACTERS:
        message = f"the property is longer than {limits.PREDICATE_CHARACTERS:,} characters"
        raise refusal("too-large", message, source.place, "split it")
    return _PropertyReader(predicates).property(source)


class _PropertyReader:
    def __init__(self, predicates: PredicateReader) -> None:
        self._predicates, self._premises = predicates, dict[str, CtlFormula]()

    def property(self, source: SourceText) -> Property:
        word = _first_word(source)
        rest = _part(source, len(word))
        if word in ("safe", "live", "reachable") and (inner := _unbracketed(rest)):
            goal = self._subject(inner)
            shown = ctl.eg(not_(goal)) if word == "live" else ctl.ef(goal)
            return Property(source, shown, is_existential=word == "reachable")
        is_marked = word in ("ctl", "spec", "ctlspec")
        if is_marked or (word not in _QUANTIFIERS and _TEMPORAL.search(source.text)):
            formula = self._ctl(body := rest if is_marked else source, 0)
            self._note_premise(body)
            return Property(source, not_(formula), premises=self._premises)
        return Property(source, self._scoped(source), premises=self._premises)

    def _atom(self, source: SourceText) -> CtlFormula:
        return CtlAtom(self._predicates.predicate(source))

    def _premise(self, source: SourceText) -> CtlFormula:
        self._premises[source.text] = self._atom(source)
        return self._premises[source.text]

    def _subject(self, source: SourceText) -> CtlFormula:
        """The proposition in `SAFE(…)` and its like, where a name may have spaces in it."""
        if parts := _split(source, ","):
            subject = f"({parts[0].text})" if re.search("[&|^?]", parts[0].text) else parts[0].text
            return self._atom(replace(source, text=f"{subject}=({parts[1].text})"))
        try:
            return self._atom(source)
        except InputError as error:
            machine, sign, name = source.text.rpartition("=")
            try:
                return self._atom(replace(source, text=f"{machine}{sign}`{name.strip()}`"))
            except InputError:
                raise error from None

    # Patterns, as Dwyer, Avrunin and Corbett define them

    def _scoped(self, source: SourceText) -> CtlFormula:
        opening: CtlFormula | None = None
        if parts := _split(source, r"\sbetween\s"):
            if len(ends := [*_splits(parts[1], r"\sand\s")]) != 1:
                message = "between needs one 'and' outside brackets"
                raise refusal("syntax", message, parts[1].place, "write between (Q) and (R)")
            opening, closing = map(self._premise, ends[0])
            violation = self._violation(parts[0], closing, must_close=True)
        elif (parts := _split(source, r"\safter\s")) and (pair := _split(parts[1], r"\suntil\s")):
            opening, closing = self._premise(pair[0]), self._atom(pair[1])
            violation = self._violation(parts[0], closing, must_close=False)
        elif parts:
            first = self._premise(parts[1])
            violation = self._violation(parts[0], ctl.NEVER, must_close=False)
            return ctl.eu(not_(first), and_(first, violation))
        elif parts := _split(source, r"\sbefore\s"):
            return self._violation(parts[0], self._premise(parts[1]), must_close=True)
        else:
            return self._violation(source, ctl.NEVER, must_close=False)
        return ctl.ef(and_(opening, not_(closing), violation))

    def _violation(
        self, source: SourceText, closing: CtlFormula, *, must_close: bool
    ) -> CtlFormula:
        """A formula that says that the pattern is violated between now and `closing`."""
        still = not_(closing)

        def occurs(invariant: CtlFormula, event: CtlFormula) -> CtlFormula:
            closes = [ctl.ef(closing)] if must_close else []
            return ctl.eu(and_(still, invariant), and_(still, event, *closes))

        def missed(event: CtlFormula) -> CtlFormula:
            invariant = and_(still, not_(event))
            return or_(ctl.eu(invariant, closing), ctl.NEVER if must_close else ctl.eg(invariant))

        word = _first_word(source)
        if word in _QUANTIFIERS:
            subject = self._atom(_part(source, len(word)))
            if word == "eventually":
                return missed(subject)
            return occurs(still, subject if word == "never" else not_(subject))
        if parts := _split(source, r"\sprecedes\s"):
            first, second = self._atom(parts[0]), self._premise(parts[1])
            return occurs(not_(first), and_(not_(first), second))
        if parts := _split(source, r"\sleads\s+to\s"):
            return ctl.eu(still, and_(still, self._premise(parts[0]), missed(self._atom(parts[1]))))
        message = f"this is no declaration or property: {source.text}"
        raise refusal("syntax", message, source.place, _FORMS)

    # CTL

    def _ctl(self, source: SourceText, depth: int) -> CtlFormula:
        if depth > limits.NESTING:
            raise refusal("too-large", "the formula is nested too deeply", source.place, "split it")
        if not _TEMPORAL.search(text := source.text):
            return self._atom(source)
        for sign, connect in _CONNECTIVES.items():
            if parts := _split(source, sign):
                return connect(self._ctl(parts[0], depth + 1), self._ctl(parts[1], depth + 1))
        if inner := _unbracketed(source):
            return self._ctl(inner, depth + 1)
        if negation := re.match(r"(?i)[!¬~]|not\b", text):
            return not_(self._ctl(_part(source, negation.end()), depth + 1))
        if re.match(_OPERATOR, text):
            return _UNARY[text[:2]](self._ctl(_part(source, 2), depth + 1))
        inner = _unbracketed(_part(source, 1)) if text[0] in "AE" else None
        if not (parts := _split(inner, r"(?-i:\bU\b)") if inner else None):
            message = f"this is not a CTL formula: {text}"
            raise refusal("syntax", message, source.place, "write AG (p -> AF q), or A[p U q]")
        invariant, goal = (self._ctl(part, depth + 1) for part in parts)
        if text[0] == "E":
            return ctl.eu(invariant, goal)
        return not_(or_(ctl.eu(not_(goal), and_(not_(invariant), not_(goal))), ctl.eg(not_(goal))))

    def _note_premise(self, source: SourceText) -> None:
        """Records the p of `AG (p -> q)`, for the vacuity check."""
        inner = _unbracketed(_part(source, 2)) if source.text.startswith("AG") else None
        parts = inner and not _split(inner, _IFF) and _split(inner, _IMPLIES)
        if parts and not _TEMPORAL.search(parts[0].text):
            self._premise(parts[0])
