"""Compiles Python source with probes, by rewriting its syntax tree."""

import ast
from collections.abc import Callable
from types import CodeType

from casewright.sources.python.clauses import readable_clauses
from casewright.sources.python.decisions import Site
from casewright.sources.python.outline import Function, Scope, deep_stack, outline
from casewright.sources.python.probes import decisions
from casewright.sources.python.probes.numbering import Numbering, weigh
from casewright.sources.python.probes.pen import Counter, Pen
from casewright.sources.python.probes.statements import Rewriter, path_counter
from casewright.sources.python.recording.plan import Plan


def instrument(
    source: bytes,
    filename: str,
    placeholders: tuple[str, str],
    *,
    asserts: bool = False,
    clauses: bool = False,
    finish: Callable[[ast.Module], object] = lambda module: None,
) -> tuple[CodeType, Plan]:
    """`finish` may rewrite the tree further. Raises what `compile` raises."""

    def attempt(*, catch: bool) -> tuple[CodeType, Plan]:
        module = ast.parse(source, filename)
        numbering, pen = Numbering(fuse=catch), Pen(*placeholders)
        for scope in outline(module, source, asserts=asserts):
            if not scope.compiled:
                numbering.region(scope.body)
                _probe_decisions(scope, numbering, pen, clauses)
                Rewriter(scope, numbering, pen, catch=catch).rewrite()
        finish(module)
        return compile(module, filename, "exec", dont_inherit=True), numbering.plan

    with deep_stack():
        try:
            return attempt(catch=True)
        except SyntaxError as error:
            if "statically nested" not in error.msg:
                raise
        return attempt(catch=False)


def _probe_decisions(scope: Scope, numbering: Numbering, pen: Pen, clauses: bool) -> None:
    sites = [site for site in scope.sites if site.measurable]
    readable = {site: readable_clauses(site, scope) for site in sites} if clauses else {}
    for site in reversed(sites):  # An outer decision wraps what the inner ones have become.
        pen = pen.on_line(site.node.lineno)
        if stride := numbering.strides.get(site):
            decisions.fuse(site, path_counter(scope), stride, pen)
        else:
            weights = weigh(site)
            base = numbering.alone(weights)
            decisions.store_alone(site, weights, base, _counter(site, scope), pen)
        if tests := readable.get(site):
            peek = pen.call("peek", pen.constant(site.key), pen.constant(tests))
            site.slot.put(pen.before(peek, site.slot.get()))


def _counter(site: Site, scope: Scope) -> Counter:
    """A local variable, where one is allowed, unseen, and shared with no running generator."""
    setting = site.setting
    own = setting.frame == "lambda" or (
        setting.frame == "scope" and isinstance(scope.node, Function)
    )
    local = own and not setting.nameless and not scope.introspects
    return Counter(f"vector{setting.depth}", "local" if local else "frame")
