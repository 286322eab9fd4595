"""The variables that hold the parameters of events, and the names by which labels read them."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator

from casewright.core import expressions as exp
from casewright.core.expressions import Compare, Expr, Var
from casewright.core.types import ClosedScalar, Enumeration, Number
from casewright.model.statecharts.diagrams import Transition
from casewright.sources.statecharts.action_language.expressions import (
    LabelScope,
    normalised,
    parse_expression,
)
from casewright.sources.statecharts.readers.ctl_file import CtlDeclarations
from casewright.sources.statecharts.semantics.charts import STATE_KINDS, Chart
from casewright.sources.statecharts.semantics.events import arguments_of, event_name, triggers_of

_PARAMETER = re.compile(r"(?:\w+ )*([^\W\d]\w*)(?: ?:.*)?")


def parameter_name(argument: str) -> str | None:
    """The name in `level`, `int level` or `level: int`."""
    return match[1] if (match := _PARAMETER.fullmatch(argument)) else None


class EventParameters:
    """The parameters that the `.ctl` file declares."""

    def __init__(self, declarations: CtlDeclarations) -> None:
        events = declarations.events
        uses = Counter(name for event in events.values() for name in event.parameters)
        uses.update(declarations.variables.keys())
        self.of_event: dict[str, dict[str, tuple[str, ClosedScalar]]] = {
            event: {
                name: (name if uses[name] == 1 else f"{event}.{name}", its_type)
                for name, its_type in declaration.parameters.items()
            }
            for event, declaration in events.items()
            if declaration.parameters
        }
        """For each parameter of an event, the name and type of its variable."""
        self._scope = LabelScope(declarations.scope)

    def types(self, transitions: Iterable[Transition]) -> dict[str, ClosedScalar]:
        """The type of each name under which some transition reads a parameter."""
        held = dict(pair for listed in self.of_event.values() for pair in listed.values())
        pairs = (pair for t in transitions for pair in self._own_aliases(t).items())
        return {alias: held[variable] for alias, variable in pairs} | held

    def constants_test(self, transition: Transition) -> Expr:
        """The condition that the parameters equal the constants in a trigger such as `set(7)`."""
        alternatives = [
            exp.conjunction(*(Compare("=", Var(v), c) for _, v, c in self._arguments(t) if c))
            for t in triggers_of(transition)
        ]
        is_tested = alternatives and exp.TRUE not in alternatives
        return exp.disjunction(*alternatives) if is_tested else exp.TRUE

    def aliases(
        self, transition: Transition, chart: Chart, variables: Collection[str]
    ) -> dict[str, list[str]]:
        """The parameters that each name in a label may mean.

        After a pseudostate they are those of the triggers before it, unless `variables` hide them.
        """
        meanings = defaultdict[str, set[str]](set)
        for first in _first_segments(transition, chart) if self.of_event else ():
            for alias, variable in self._own_aliases(first).items():
                if first is transition or alias not in variables:
                    meanings[alias].add(variable)
        return {alias: sorted(meant) for alias, meant in meanings.items()}

    def _own_aliases(self, transition: Transition) -> dict[str, str]:
        aliases = {}
        for trigger in triggers_of(transition):
            for name, (variable, _) in self.of_event.get(event_name(trigger), {}).items():
                aliases[name] = variable
            for text, variable, constant in self._arguments(trigger):
                if not constant and (alias := parameter_name(text)):
                    aliases[alias] = variable
        return aliases

    def _arguments(self, trigger: str) -> Iterator[tuple[str, str, Expr | None]]:
        """The text of each argument, its parameter's variable, and its value if it is constant."""
        parameters = self.of_event.get(event_name(trigger), {}).values()
        for text, (variable, its_type) in zip(arguments_of(trigger), parameters, strict=False):
            is_value = isinstance(its_type, Enumeration) and text in its_type.values
            is_character = isinstance(its_type, Number) and text.startswith("'")
            value = parse_expression(normalised(text), self._scope, assigns=is_character)
            yield text, variable, value if value and (is_value or not exp.names_in(value)) else None


def _first_segments(transition: Transition, chart: Chart) -> list[Transition]:
    """The transitions whose triggers can start a step that takes this one."""
    segments = [transition]
    for segment in segments:  # It grows on the way.
        if segment.source.kind not in STATE_KINDS:
            segments += [way for way in chart.incoming[segment.source] if way not in segments]
    return [*filter(triggers_of, segments)]
