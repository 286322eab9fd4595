"""Ports: of the groups of variables that `|` separates, one has values and the others are nil."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from casewright.core.expressions import (
    TRUE,
    Compare,
    Const,
    Expr,
    Not,
    Operation,
    Var,
    conjunction,
    conjuncts,
    disjunction,
    names_in,
    walk,
)
from casewright.core.types import NIL, Type, Variable
from casewright.core.values import Mark
from casewright.model.decisions import Assumption

Ports = Sequence[Sequence[str]]
_NIL = Const(Mark.NIL)


def _bound(name: str) -> Expr:
    return Operation("bound", (Var(name),))


def _exactly_one(ports: Ports) -> Expr:
    names = [name for port in ports for name in port]
    return disjunction(
        *(
            conjunction(*(_bound(name) if name in port else Not(_bound(name)) for name in names))
            for port in ports
        )
    )


def one_input_port(ports: Ports) -> list[Assumption]:
    return [Assumption("one input port fires", _exactly_one(ports), True)] if ports[1:] else []


class Produced(NamedTuple):
    types: Mapping[str, Type]
    constraint: Expr
    several: bool
    """Whether the scenario defines several ports at once."""


def produced(
    ports: Ports,
    defines: Expr,
    besides: Sequence[Expr],
    outputs: Sequence[Variable],
    plain: Mapping[str, Type],
) -> Produced:
    """The port that a scenario speaks of is the one that it produces."""
    facts = [conjunct for conjunct in conjuncts(defines) if not _says_nil(conjunct)]
    spoken = [port for port in ports if not {*port}.isdisjoint(names_in(*facts))]
    # Ports that are spoken of in one breath, as in `a = 1 or b = 2`, are alternatives.
    apart = [port for port in spoken if any(_ports_in(fact, ports) == [port] for fact in facts)]
    optional = {
        name for node in walk(defines, *besides) if _admits_nil(node) for name in names_in(node)
    }
    if not spoken:
        denied = names_in(*filter(_says_nil, conjuncts(defines)))
        spoken = [port for port in ports if {*port}.isdisjoint(denied) or not ports[1:]]
    chosen = apart or spoken
    undecided = not apart and len(spoken) > 1
    absent = {name for port in ports if port not in chosen for name in port}
    optional |= {name for port in chosen if undecided for name in port}
    types = {
        output.name: NIL
        if output.name in absent
        else output.type
        if output.name in optional
        else plain[output.name]
        for output in outputs
    }
    return Produced(types, _exactly_one(chosen) if undecided else TRUE, len(apart) > 1)


def _ports_in(expr: Expr, ports: Ports) -> Ports:
    return [port for port in ports if not {*port}.isdisjoint(names_in(expr))]


def _says_nil(fact: Expr) -> bool:
    match fact:
        case Compare("=", Var(), Const(Mark.NIL)) | Not(Operation("bound", (Var(),))):
            return True
    return False


def _admits_nil(node: Expr) -> bool:
    if isinstance(node, Compare):
        return _NIL in walk(node)
    return isinstance(node, Operation) and node.name == "bound"
