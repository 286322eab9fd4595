"""What becomes of the variables that a call, a loop or prose may change.

A variable whose address a call gets, or that is set to words, can then have any value. Any other
change that is not read stops the run, if something depends on the variable.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping

from casewright.core.expressions import Var
from casewright.core.types import Type
from casewright.core.values import listed
from casewright.model.statecharts.semantics import Action, Assign, Output, Send, Stop
from casewright.sources.statecharts.action_language import names, writes
from casewright.sources.statecharts.action_language.statements import is_branching
from casewright.sources.statecharts.readers.ctl_file import CtlVariable

_KNOWN_COPY = re.compile(r"\b(?:(memset|bzero)|memcpy|memmove|(?:std::)?(swap))\s*\(([^,]*),(.*)")
_SET_TO_WORDS = re.compile(rf"{names.PLACE} ?:?= ?([^\W\d_](?:[^\W\d_]|[ '’-])*)")


class UnreadEffects:
    """Gives the actions that stand for such changes."""

    def __init__(
        self,
        types: dict[str, Type],
        declared: dict[str, CtlVariable],
        *,
        stored: Collection[str],
        read: Collection[str],
        inputs: Collection[str],
        listeners: Mapping[str, Collection[str]],
    ) -> None:
        """`stored` are the state variables, and `read` the names that any label reads.

        Each unknown value that is made is added to `types`, and if need be to `declared`.
        """
        self._types, self._declared, self._listeners = types, declared, listeners
        self._stored, self._known = stored, {*types}.difference(inputs)
        self._observed = {name for name in stored if name in read or name in declared}
        self._containers = {whole for name in self._observed for whole in names.containers(name)}
        self._occurrences = Counter[str]()
        self.hidden_names: set[str] = set()
        """The words in the loops that are not read, any of which may be an output."""

    def any_value(self, name: str, text: str) -> Assign:
        """The action that gives a variable whatever `text` leaves in it."""
        unknown = f"{name} after '{text}'".replace("`", "'")
        self._occurrences[unknown] += 1
        if (number := self._occurrences[unknown]) > 1:
            unknown = names.reading(unknown, number)
        self._types[unknown] = self._types[name]
        if declared := self._declared.get(name):
            self._declared[unknown] = declared.as_input()
        return Assign(name, Var(unknown))

    def of_output(self, output: Output) -> tuple[Action, ...]:
        """The output with what it does to the variables, or else a stop."""
        text = output.text
        if is_branching(text) and (actions := self._of_loop(output)):
            return actions
        if stop := self.stop_in(text):
            return (stop,)
        if changed := [name for name in writes.changed_in_words(text) if name in self._observed]:
            return (_stop(text, changed, "write it as a statement of C"),)
        assigned = filter(self._stored.__contains__, writes.assigned_names(text))
        unknown = dict.fromkeys([*assigned, *self.addressed(text)])
        return output, *(self.any_value(name, text) for name in unknown)

    def _of_loop(self, loop: Output) -> tuple[Action, ...]:
        """The stop for a loop that assigns or sends. Its messages follow, and so stay internal."""
        text, sender = loop.text, loop.by
        self.hidden_names.update(words := names.words_in(text)[1:])
        changed = filter(
            self._known.__contains__, (*writes.assigned_names(text), *self.addressed(text))
        )
        events = [word for word in words if word in self._listeners]
        if not (affected := [*changed, *events]):
            return ()
        sends = (
            Send(event, (*self._listeners[event],), sender)
            for event in events
            if {*self._listeners[event]} - {sender}
            or re.search(rf"(?:\^|send |raise ){event}", text)
        )
        return _stop(text, affected, "write it with if and else, or draw it"), *sends

    def addressed(self, text: str) -> list[str]:
        """The variables whose addresses the calls in a text get."""
        passed = (ref.name for ref in writes.references(text) if ref.is_address)
        return [*dict.fromkeys(filter(self._stored.__contains__, passed))]

    def stop_in(self, text: str) -> Stop | None:
        """The stop for a text that changes a variable in a way that is not modelled."""
        if (flags := writes.set_by_macro(text)) and flags in self._stored:
            return _stop(text, [flags], "write it with |=, &= or ^=")
        if copied := self._copied(text):
            return _stop(text, copied, "write it as an assignment")
        assigned = writes.assigned_names(text)
        for array in (place.partition("[")[0] for place in assigned if place not in self._known):
            is_read = any(name.startswith(f"{array}[") for name in self._known)
            if is_read and f"{array}[0]" not in self._declared:
                return undeclared_array(array)
        if wholes := [*self._wholes(assigned), *self._passed_wholes(text)]:
            advice = "assign its parts one by one, or cast an argument that is only read to const"
            return _stop(text, wholes, advice)
        if text.startswith("&") and {text[1:]} & (self._observed | self._containers):
            return _stop(text, [text[1:]], "assign it by its name, and not through a pointer")
        in_words = _SET_TO_WORDS.fullmatch(text)
        if in_words and not any(word in self._stored for word in in_words[1].split()):
            return None
        observed = [name for name in assigned if name in self._observed]
        return _stop(text, observed, "write it as a statement of C") if observed else None

    def _copied(self, text: str) -> list[str]:
        """The variables to which a call of the library gives values that are known, and not any."""
        if not (call := _KNOWN_COPY.search(text)):
            return []
        targets = [word for word in names.words_in(call[3]) if word in self._observed]
        sources = names.words_in(call[4].partition(",")[0])
        is_known = call[1] or call[2] or not self._known.isdisjoint(sources)
        is_known = is_known or not self._containers.isdisjoint(sources)
        return targets if is_known and (call[2] or self.addressed(text)) else []

    def stop_at_assignment(self, name: str, text: str) -> Stop | None:
        """The stop for assigning a structure or a pointer whose members are variables."""
        return _stop(text, [name], "assign its members") if name in self._containers else None

    def _wholes(self, places: Iterable[str]) -> Iterator[str]:
        """The structures and arrays that are assigned whole, or at a subscript that varies."""
        for place in places:
            whole = place if place in self._known else place.partition("[")[0]
            if whole in self._containers:
                yield whole

    def _passed_wholes(self, text: str) -> Iterator[str]:
        """The arrays that calls get, and the structures whose addresses they get."""
        for name, is_address in writes.references(text):
            whole = name.partition("[")[0] if is_address else name
            is_array = any(part.startswith(f"{whole}[") for part in self._observed)
            if whole in self._containers and (is_address or is_array):
                yield whole


def undeclared_array(name: str) -> Stop:
    advice = f"declare it, as in var {name} : 0..9[4]"
    return Stop(
        "unmodelled", f"`{name}` has a subscript that varies, and no known length; {advice}"
    )


def _stop(text: str, affected: Iterable[str], advice: str) -> Stop:
    quoted = listed([f"`{name}`" for name in dict.fromkeys(affected)])
    return Stop("unmodelled", f"what `{text}` does with {quoted} is not modelled; {advice}")
