"""Reads templates, worded patterns and CTL, each into the formula that a trace would show."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from casewright.core import limits
from casewright.core.diagnostics import InputError, SourceText, refusal
from casewright.core.expressions import Expr
from casewright.core.values import Numeric
from casewright.sources.statecharts.action_language.durations import LITERAL, DurationReader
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
_LEADS_TO = r"\sleads\s+to\s"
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
    timed: CtlFormula | None = None
    """A formula with a timed EU, whose runs refute the property as well."""
    lateness: CtlFormula | None = None
    """For a `leads to` with no deadline: a timed EU whose runs wait for the response."""
    is_branching: bool = False
    """Whether it is CTL about what could happen, and not only about what does in each run."""

    @property
    def predicates(self) -> list[Expr]:
        return [*ctl.predicates_in(self.formula), *ctl.predicates_in(self.timed or ctl.NEVER)]


class _Scope(NamedTuple):
    """The parts of a run in which a pattern has to hold."""

    opening: CtlFormula | None = None
    closing: CtlFormula = ctl.NEVER
    must_close: bool = False

    @property
    def still(self) -> CtlFormula:
        return not_(self.closing)

    @property
    def counts(self) -> CtlFormula:
        """That a violation here counts, which it may do only if the scope goes on to close."""
        return ctl.ef(self.closing) if self.must_close else ctl.ALWAYS

    def comes(self, event: CtlFormula, invariant: CtlFormula = ctl.ALWAYS) -> CtlFormula:
        """That the event comes before the scope closes, with the invariant true until then."""
        return ctl.eu(and_(self.still, invariant), and_(self.still, event))

    def around(self, violation: CtlFormula) -> CtlFormula:
        """That a violation starts where the scope opens."""
        if not self.opening:
            return violation
        if self.closing == ctl.NEVER:
            return ctl.eu(not_(self.opening), and_(self.opening, violation))
        return ctl.ef(and_(self.opening, self.still, violation))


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


def read_property(
    source: SourceText, predicates: PredicateReader, durations: DurationReader
) -> Property:
    """The property that a line of a `.ctl` file states. Raises `InputError`."""
    if len(source.text) > limits.PREDICATE_CHARACTERS:
        message = f"the property is longer than {limits.PREDICATE_CHARACTERS:,} characters"
        raise refusal("too-large", message, source.place, "split it")
    return _PropertyReader(predicates, durations).property(source)


class _PropertyReader:
    def __init__(self, predicates: PredicateReader, durations: DurationReader) -> None:
        self._predicates, self._premises = predicates, dict[str, CtlFormula]()
        self._durations = durations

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
            is_branching = not (ctl.is_linear(not_(formula)) or ctl.is_linear(formula))
            return Property(
                source, not_(formula), premises=self._premises, is_branching=is_branching
            )
        pattern, scope = self._scope(source)
        if parts := _split(pattern, r"\slasts\s"):
            wrong = self._wrong_duration(*parts, scope)
            return Property(source, ctl.NEVER, premises=self._premises, timed=wrong)
        pattern, bound = _split(pattern, r"\swithin\s") or (pattern, None)
        formula = scope.around(self._violation(pattern, scope))
        untimed = Property(source, formula, premises=self._premises)
        if bound:
            return replace(untimed, timed=scope.around(self._lateness(pattern, bound, scope)))
        if _split(pattern, _LEADS_TO):
            return replace(untimed, lateness=scope.around(self._lateness(pattern, None, scope)))
        return untimed

    def _atom(self, source: SourceText) -> CtlFormula:
        try:
            return CtlAtom(self._predicates.predicate(source))
        except InputError as error:
            if error.diagnostic.code != "syntax" or not (stray := LITERAL.search(source.text)):
                raise
            message = f"the duration {stray[0].strip()} cannot stand here"
            hint = "write P leads to Q within 500ms, or P lasts at most 2s, and then any scope"
            raise refusal("syntax", message, source.place, hint) from None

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

    def _scope(self, source: SourceText) -> tuple[SourceText, _Scope]:
        """The pattern of a worded property, and its scope."""
        if parts := _split(source, r"\sbetween\s"):
            if len(ends := [*_splits(parts[1], r"\sand\s")]) != 1:
                message = "between needs one 'and' outside brackets"
                raise refusal("syntax", message, parts[1].place, "write between (Q) and (R)")
            opening, closing = map(self._premise, ends[0])
            return parts[0], _Scope(opening, closing, must_close=True)
        if (parts := _split(source, r"\safter\s")) and (pair := _split(parts[1], r"\suntil\s")):
            return parts[0], _Scope(self._premise(pair[0]), self._atom(pair[1]))
        if parts:
            return parts[0], _Scope(self._premise(parts[1]))
        if parts := _split(source, r"\sbefore\s"):
            return parts[0], _Scope(None, self._premise(parts[1]), must_close=True)
        return source, _Scope()

    def _violation(self, source: SourceText, scope: _Scope) -> CtlFormula:
        """A formula that says that the pattern is violated between now and the end of its scope."""

        def missed(event: CtlFormula) -> CtlFormula:
            invariant = and_(scope.still, not_(event))
            for_ever = ctl.NEVER if scope.must_close else ctl.eg(invariant)
            return or_(ctl.eu(invariant, scope.closing), for_ever)

        word = _first_word(source)
        if word in _QUANTIFIERS:
            subject = self._atom(_part(source, len(word)))
            if word == "eventually":
                return missed(subject)
            return scope.comes(and_(subject if word == "never" else not_(subject), scope.counts))
        if parts := _split(source, r"\sprecedes\s"):
            first, second = self._atom(parts[0]), self._premise(parts[1])
            return scope.comes(and_(not_(first), second, scope.counts), not_(first))
        if parts := _split(source, _LEADS_TO):
            return scope.comes(and_(self._premise(parts[0]), missed(self._atom(parts[1]))))
        message = f"this is no declaration or property: {source.text}"
        raise refusal("syntax", message, source.place, _FORMS)

    # Timed patterns, after Konrad and Cheng

    def _seconds(self, source: SourceText) -> Numeric:
        if (seconds := self._durations.seconds(source.text)) is None:
            hint = "write a number with a unit, such as 500ms, and put any scope after it"
            raise refusal("syntax", f"'{source.text}' is no duration", source.place, hint)
        return seconds

    def _lateness(self, source: SourceText, bound: SourceText | None, scope: _Scope) -> CtlFormula:
        """A formula that says that the response comes too late, between now and the scope's end."""
        seconds = self._seconds(bound) if bound else 0

        def late(response: CtlFormula) -> CtlFormula:
            waiting = and_(scope.still, not_(response))
            return and_(waiting, CtlNode("EU>", (waiting, scope.counts), seconds))

        if _first_word(source) == "eventually":
            return late(self._atom(_part(source, len("eventually"))))
        if parts := _split(source, _LEADS_TO):
            return scope.comes(and_(self._atom(parts[0]), late(self._atom(parts[1]))))
        message = "only 'leads to' and 'eventually' can have a deadline"
        raise refusal("syntax", message, (bound or source).place, "write P leads to Q within 500ms")

    def _wrong_duration(self, subject: SourceText, rest: SourceText, scope: _Scope) -> CtlFormula:
        """A formula that says that a predicate stays true for too long, or for too short a time."""
        if not (limit := re.match(r"(?i)(?:for\s+)?at\s+(least|most)\b", rest.text)):
            message = "'lasts' needs 'at least' or 'at most'"
            raise refusal("syntax", message, rest.place, "write P lasts at least 2s")
        seconds, holds = self._seconds(_part(rest, limit.end())), self._premise(subject)
        on, off = and_(scope.still, holds), not_(holds)
        if limit[1].lower() == "most":
            return scope.around(scope.comes(and_(on, CtlNode("EU>", (on, scope.counts), seconds))))
        brief = and_(on, CtlNode("EU<", (on, and_(scope.still, off, scope.counts)), seconds))
        # It has to become true within the scope: after it was false there, or as that opens.
        later = scope.around(scope.comes(and_(off, scope.comes(brief, off))))
        if not scope.opening:
            return or_(brief, later)
        at_once = and_(scope.opening, brief)
        return or_(at_once, ctl.ef(and_(off, ctl.eu(off, at_once))), later)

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
