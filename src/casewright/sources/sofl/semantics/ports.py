"""Ports: of the groups of variables that `|` separates, one has values and the others are nil."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from casewright.core import expressions as exp
from casewright.core.expressions import TRUE, Apply, Compare, Const, Expr, Not, Var
from casewright.core.types import NIL, Type, Variable
from casewright.core.values import Mark
from casewright.model.decisions import Assumption

Ports = Sequence[Sequence[str]]


def _bound(name: str) -> Expr:
    return Apply("bound", (Var(name),))


def _exactly_one(ports: Ports) -> Expr:
    names = [name for port in ports for name in port]
    ways = ([_bound(n) if n in port else Not(_bound(n)) for n in names] for port in ports)
    return exp.disjunction(*(exp.conjunction(*way) for way in ways))


def one_input_port(ports: Ports) -> list[Assumption]:
    """The assumption that exactly one input port fires, if there are several."""
    return [Assumption("one input port fires", _exactly_one(ports), True)] if ports[1:] else []


class ProducedOutputs(NamedTuple):
    """The types of the outputs in a scenario, and what must hold for one port to be produced."""

    types: Mapping[str, Type]
    constraint: Expr
    several: bool
    """Whether the scenario defines several ports at once."""


def produced_outputs(
    ports: Ports,
    defines: Expr,
    constraints: Sequence[Expr],
    outputs: Sequence[Variable],
    plain_types: Mapping[str, Type],
) -> ProducedOutputs:
    """Which outputs a scenario produces: those of the port that it mentions."""
    facts = [conjunct for conjunct in exp.conjuncts(defines) if not _says_nil(conjunct)]
    mentioned = _ports_in(exp.conjunction(*facts), ports)
    # Ports that are mentioned in one conjunct, as in `a = 1 or b = 2`, are alternatives.
    by_fact = [_ports_in(fact, ports) for fact in facts]
    separate = [port for port in mentioned if [port] in by_fact]
    optional = {*exp.names_in(*filter(_admits_nil, exp.walk(defines, *constraints)))}
    if not mentioned:
        denied = exp.names_in(*filter(_says_nil, exp.conjuncts(defines)))
        mentioned = [port for port in ports if {*port}.isdisjoint(denied) or not ports[1:]]
    chosen = separate or mentioned
    undecided = not separate and len(mentioned) > 1
    absent = {name for port in ports if port not in chosen for name in port}
    optional |= {name for port in chosen if undecided for name in port}
    types = {o.name: o.type if o.name in optional else plain_types[o.name] for o in outputs}
    types |= dict.fromkeys(absent, NIL)
    return ProducedOutputs(types, _exactly_one(chosen) if undecided else TRUE, len(separate) > 1)


def _ports_in(expr: Expr, ports: Ports) -> Ports:
    return [port for port in ports if not {*port}.isdisjoint(exp.names_in(expr))]


def _says_nil(fact: Expr) -> bool:
    match fact:
        case Compare("=", Var(), Const(Mark.NIL)) | Not(Apply("bound", (Var(),))):
            return True
    return False


def _admits_nil(node: Expr) -> bool:
    tests_nil = isinstance(node, Compare) and Const(Mark.NIL) in exp.walk(node)
    return tests_nil or (isinstance(node, Apply) and node.name == "bound")
