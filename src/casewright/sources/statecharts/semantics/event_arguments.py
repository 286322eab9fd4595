"""The values that an event such as `set(70)` gives, in a run, a log or a sequence diagram."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from casewright.core.diagnostics import SourceText
from casewright.core.expressions import Const
from casewright.core.types import Number, Type
from casewright.core.values import Value
from casewright.formats.cells import parse_value
from casewright.sources.statecharts.action_language.expressions import parse_expression
from casewright.sources.statecharts.semantics.event_parameters import parameter_name
from casewright.sources.statecharts.semantics.events import arguments_of, event_name
from casewright.sources.statecharts.semantics.system import System

_NAMED = re.compile(r"(\w+)\s*(?:=(?!=)|:(?!:))\s*(.+)")


class GivenArgument(NamedTuple):
    """The text of an argument, with its parameter and the variable that holds that."""

    parameter: str
    variable: str
    text: str


def given_arguments(
    message: str, system: System, receivers: Iterable[str]
) -> Iterator[GivenArgument]:
    """The arguments, by position or by name, that are more than the names of their parameters.

    Parameters that are not declared are the inputs that the triggers of `receivers` name.
    """
    texts = arguments_of(message)
    event = event_name(message).rpartition(".")[2]
    parameters = _parameters(event, system, receivers) if texts else {}
    for index, text in enumerate(texts):
        named = _NAMED.fullmatch(text)
        name = named[1] if named else next(iter([*parameters][index:]), "")
        if parameters.get(name) in system.variables.all and text != name:
            yield GivenArgument(name, parameters[name], named[2] if named else text)


def value_given(source: SourceText, declared: Type, system: System) -> Value:
    """The value of a text, which may be a constant or a character. Raises `InputError`."""
    text = source.text.strip()
    if isinstance(declared, Number) and (text in system.scope.names.constants or text[:1] == "'"):
        match parse_expression(text, system.scope, assigns=True):
            case Const(value):
                return value
    return parse_value(source, declared)


def _parameters(event: str, system: System, receivers: Iterable[str]) -> dict[str, str]:
    """The variable of each parameter."""
    if declared := system.parameters.get(event):
        return {name: variable for name, (variable, _) in declared.items()}
    transitions = (t for machine in receivers for t in system.charts[machine].transitions)
    triggers = (text for t in transitions for text in t.label.triggers if event_name(text) == event)
    lists = {(*(parameter_name(a) or a for a in arguments_of(text)),) for text in triggers} - {()}
    known, names = system.variables.all, lists.pop() if len(lists) == 1 else ()
    is_set = any(name in known and known[name].role == "variable" for name in names)
    return {} if is_set else {name: name for name in names}
