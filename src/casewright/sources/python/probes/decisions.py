"""Rewrites decisions. Each operand is still evaluated, and tested, exactly as often as before."""

import ast
from collections.abc import Callable
from typing import cast

from casewright.sources.python.probes.ast_builder import AstBuilder, Counter
from casewright.sources.python.probes.numbering import VectorWeights, vector_weights
from casewright.sources.python.recording.probe_plan import EXITS, OUTCOMES
from casewright.sources.python.syntax.decisions import DecisionLeaf, DecisionSite

Probe = Callable[[int, int], ast.expr | None]
"""The code for an edge, given its weight and its target. It must be true."""


def fuse(site: DecisionSite, path: Counter, stride: int, build: AstBuilder) -> None:
    """Add the number of the test's vector to that of the path."""

    def probe(weight: int, target: int) -> ast.expr | None:
        return build.assignment(path, build.read(path, weight * stride)) if weight else None

    if len(site.leaves) > 1:
        _probe_edges(site, vector_weights(site), probe, build)


def store_alone(
    site: DecisionSite, weights: VectorWeights, base: int, counter: Counter, build: AstBuilder
) -> None:
    """Store the vector as soon as the decision has an outcome."""
    (_store_test if site.tested else _store_value)(site, weights, base, counter, build)


def store_eager(site: DecisionSite, marks: Counter, build: AstBuilder) -> None:
    """Note each operand's truth in a list, and store that once the decision has a value."""
    calls: dict[ast.Call, list[tuple[int | str, int, bool]]] = {}
    for index, operand in enumerate(site.eager):
        if isinstance(operand.gate, ast.Call):
            calls.setdefault(operand.gate, []).append((operand.slot.key, index, operand.negated))
        else:
            place = build.read(marks), build.constant(index), build.constant(operand.negated)
            operand.slot.put(build.call("operand", operand.slot.get(), *place))
    for call in site.eager_calls:
        function = ast.Name(cast(ast.Name, call.func).id, ast.Load(), **build.at)
        places = build.constant(tuple(calls.get(call, ())))
        call.args[0] = build.call("operands", function, call.args[0], build.read(marks), places)
    unread = ast.List([build.constant("?") for _ in site.eager], ast.Load(), **build.at)
    value = build.before(build.assignment(marks, unread), site.slot.get())
    site.slot.put(build.call("eager", value, build.constant(site.key), build.take(marks)))


def _store_test(
    site: DecisionSite, weights: VectorWeights, base: int, counter: Counter, build: AstBuilder
) -> None:
    edges = (zip(edges.weights, edges.targets, strict=True) for edges in weights.program.leaves)
    counts = any(weight and target >= 0 for pair in edges for weight, target in pair)

    def probe(weight: int, target: int) -> ast.expr | None:
        more = weight * len(OUTCOMES)
        if target >= 0:
            return build.assignment(counter, build.read(counter, more)) if more else None
        more += target == EXITS[True]
        return build.mark(build.take(counter, more) if counts else build.constant(base + more))

    _probe_edges(site, weights, probe, build)
    if counts:
        _on_entry(site.leaves[0], build.assignment(counter, build.constant(base)), build)


def _probe_edges(
    site: DecisionSite, weights: VectorWeights, probe: Probe, build: AstBuilder
) -> None:
    for leaf, edges in zip(site.leaves, weights.program.leaves, strict=True):
        false, true = map(probe, edges.weights, edges.targets)
        operand = leaf.slot.get()
        if leaf.link is not None and leaf.link + 1 < len(operand.ops):
            if true:
                following = operand.comparators
                following[leaf.link + 1] = build.before(true, following[leaf.link + 1])
        elif true and false:
            leaf.slot.put(ast.IfExp(operand, true, build.negation(false), **build.at))
        elif true:
            leaf.slot.put(build.before(operand, true))
        elif false:
            leaf.slot.put(ast.BoolOp(ast.Or(), [operand, build.negation(false)], **build.at))


def _store_value(
    site: DecisionSite, weights: VectorWeights, base: int, counter: Counter, build: AstBuilder
) -> None:
    for leaf, weight in zip(site.leaves[1:], weights.entering[1:], strict=True):
        advanced = build.read(counter, weight * len(OUTCOMES))
        _on_entry(leaf, build.assignment(counter, advanced), build)
    _on_entry(site.leaves[0], build.assignment(counter, build.constant(base)), build)
    site.slot.put(build.call("value", site.slot.get(), build.take(counter)))


def _on_entry(leaf: DecisionLeaf, probe: ast.expr, build: AstBuilder) -> None:
    if leaf.link:
        operands = cast(ast.Compare, leaf.node).comparators
        operands[leaf.link] = build.before(probe, operands[leaf.link])
    else:
        leaf.slot.put(build.before(probe, leaf.slot.get()))
