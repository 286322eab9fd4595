"""Rewrites decisions. Each operand is still evaluated, and tested, exactly as often as before."""

import ast
from collections.abc import Callable
from typing import cast

from casewright.sources.python.decisions import Leaf, Site
from casewright.sources.python.probes.numbering import Weights, weigh
from casewright.sources.python.probes.pen import Counter, Pen
from casewright.sources.python.recording.plan import EXITS, OUTCOMES

Probe = Callable[[int, int], ast.expr | None]
"""The code for an edge, given its weight and its target. It must be true."""


def fuse(site: Site, path: Counter, stride: int, pen: Pen) -> None:
    """Add the number of the test's vector to that of the path."""

    def probe(weight: int, target: int) -> ast.expr | None:
        return pen.becoming(path, pen.read(path, weight * stride)) if weight else None

    if len(site.leaves) > 1:
        _probe_edges(site, weigh(site), probe, pen)


def store_alone(site: Site, weights: Weights, base: int, counter: Counter, pen: Pen) -> None:
    """Store the vector as soon as the decision has an outcome."""
    (_store_test if site.tested else _store_value)(site, weights, base, counter, pen)


def _store_test(site: Site, weights: Weights, base: int, counter: Counter, pen: Pen) -> None:
    edges = (
        zip(branch.weights, branch.targets, strict=True) for branch in weights.program.branches
    )
    counts = any(weight and target >= 0 for pair in edges for weight, target in pair)

    def probe(weight: int, target: int) -> ast.expr | None:
        more = weight * len(OUTCOMES)
        if target >= 0:
            return pen.becoming(counter, pen.read(counter, more)) if more else None
        more += target == EXITS[True]
        return pen.mark(pen.take(counter, more) if counts else pen.constant(base + more))

    _probe_edges(site, weights, probe, pen)
    if counts:
        _on_entry(site.leaves[0], pen.becoming(counter, pen.constant(base)), pen)


def _probe_edges(site: Site, weights: Weights, probe: Probe, pen: Pen) -> None:
    for leaf, branch in zip(site.leaves, weights.program.branches, strict=True):
        false, true = map(probe, branch.weights, branch.targets)
        operand = leaf.slot.get()
        if leaf.link is not None and leaf.link + 1 < len(operand.ops):
            if true:
                following = operand.comparators
                following[leaf.link + 1] = pen.before(true, following[leaf.link + 1])
        elif true and false:
            leaf.slot.put(ast.IfExp(operand, true, pen.negation(false), **pen.at))
        elif true:
            leaf.slot.put(pen.before(operand, true))
        elif false:
            leaf.slot.put(ast.BoolOp(ast.Or(), [operand, pen.negation(false)], **pen.at))


def _store_value(site: Site, weights: Weights, base: int, counter: Counter, pen: Pen) -> None:
    for leaf, weight in zip(site.leaves[1:], weights.entering[1:], strict=True):
        _on_entry(leaf, pen.becoming(counter, pen.read(counter, weight * len(OUTCOMES))), pen)
    _on_entry(site.leaves[0], pen.becoming(counter, pen.constant(base)), pen)
    site.slot.put(pen.call("value", site.slot.get(), pen.take(counter)))


def _on_entry(leaf: Leaf, probe: ast.expr, pen: Pen) -> None:
    if leaf.link:
        operands = cast(ast.Compare, leaf.node).comparators
        operands[leaf.link] = pen.before(probe, operands[leaf.link])
    else:
        leaf.slot.put(pen.before(probe, leaf.slot.get()))
