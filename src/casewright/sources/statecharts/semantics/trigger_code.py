"""The code that triggers hold, where a label has no brackets for its guard or no `/`."""

import re
from collections.abc import Collection, Iterator, Mapping

from casewright.core import expressions as exp
from casewright.model.statecharts.diagrams import Transition
from casewright.sources.statecharts.action_language.expressions import (
    LabelScope,
    normalised,
    parse_expression,
)
from casewright.sources.statecharts.action_language.names import containers, words_in
from casewright.sources.statecharts.semantics.events import arguments_of, event_name, triggers_of
from casewright.sources.statecharts.semantics.triggers import SignalTrigger, parse_trigger

_TESTS = re.compile(r"[=!]=|(?<![-=<>])[<>](?![<>-])|[≤≥≠]|^!\w")
_CODE = re.compile(rf"{_TESTS.pattern}|=|&&|& ?[0-9]|\+\+|\w--|^not ")
_BEFORE_CONDITION = re.compile(r"(?i)^.*?\b(?:if|when) ")


class TriggerCode:
    """Reads the triggers that speak of declared names, as `go if n > 3` and `set(v > 3)` do."""

    def __init__(
        self,
        scope: LabelScope,
        declared: Collection[str],
        parameters: Mapping[str, Collection[str]],
        events: Collection[str],
    ) -> None:
        """The name of one of the declared `events` is no code."""
        self._scope, self._parameters, self._events = scope, parameters, events
        self._declared = {*declared, *(whole for name in declared for whole in containers(name))}

    def conditions(self, transition: Transition) -> list[str]:
        """The condition under which its triggers fire, if each has one."""
        tests = [*map(self._condition, triggers_of(transition))]
        return [" || ".join(f"({test})" for test in tests)] if tests and all(tests) else []

    def unread(self, transition: Transition) -> Iterator[str]:
        """A reason for each trigger that may test or assign a declared name, and is not read."""
        for trigger in () if self.conditions(transition) else transition.label.triggers:
            if not _CODE.search(trigger) or not isinstance(parse_trigger(trigger), SignalTrigger):
                continue
            named = [word for word in words_in(normalised(trigger)) if word in self._declared]
            if named and trigger not in self._events:
                advice = "put a guard in brackets, and an action after /"
                yield f"the trigger `{trigger}` may test or assign `{named[0]}`; {advice}"

    def _condition(self, trigger: str) -> str | None:
        parameters = self._parameters.get(event_name(trigger), ())
        last = _BEFORE_CONDITION.sub("", trigger)
        for text in () if trigger in self._events else (*arguments_of(trigger), last):
            name, equals, _ = text.partition("=")
            is_test = _TESTS.search(text) or (equals and name.strip() in parameters)
            if is_test or (text == last != trigger):
                test = parse_expression(normalised(text), self._scope)
                read = exp.names_in(test) if test else ()
                if any(name in self._declared or name in parameters for name in read):
                    return text
        return None
