"""Compiles Python source with probes, by rewriting its syntax tree."""

import ast
from collections.abc import Callable
from types import CodeType

from casewright.coverage.paths import deep_stack
from casewright.sources.python.probes import decisions
from casewright.sources.python.probes.ast_builder import AstBuilder, Counter
from casewright.sources.python.probes.numbering import PathNumbering, vector_weights
from casewright.sources.python.probes.statements import StatementRewriter, path_counter
from casewright.sources.python.recording.probe_plan import ProbePlan
from casewright.sources.python.syntax.decisions import DecisionSite
from casewright.sources.python.syntax.outline import Function, PythonScope, outline
from casewright.sources.python.syntax.readable_clauses import readable_clauses


def instrument(
    source: bytes,
    filename: str,
    placeholders: tuple[str, str],
    *,
    asserts: bool = False,
    clauses: bool = False,
    finish: Callable[[ast.Module], object] = lambda module: None,
) -> tuple[CodeType, ProbePlan]:
    """The code with probes, and their plan. `finish` may rewrite more. Raises as `compile` does."""

    def attempt(*, catch: bool) -> tuple[CodeType, ProbePlan]:
        module = ast.parse(source, filename)
        numbering, build = PathNumbering(fuse=catch), AstBuilder(*placeholders)
        for scope in outline(module, source, asserts=asserts):
            if not scope.compiled:
                numbering.add_region(scope.body)
                _probe_decisions(scope, numbering, build, clauses)
                StatementRewriter(scope, numbering, build, catch=catch).rewrite()
        finish(module)
        return compile(module, filename, "exec", dont_inherit=True), numbering.plan

    with deep_stack():
        try:
            return attempt(catch=True)
        except SyntaxError as error:
            if "statically nested" not in error.msg:
                raise
        return attempt(catch=False)


def _probe_decisions(
    scope: PythonScope, numbering: PathNumbering, build: AstBuilder, clauses: bool
) -> None:
    sites = [site for site in scope.sites if site.measurable]
    readable = {site: readable_clauses(site, scope) for site in sites} if clauses else {}
    for site in reversed(sites):  # An outer decision wraps what the inner ones have become.
        build = build.on_line(site.node.lineno)
        if site.eager:
            decisions.store_eager(site, _counter(site, scope), build)
        elif stride := numbering.strides.get(site):
            decisions.fuse(site, path_counter(scope), stride, build)
        else:
            weights = vector_weights(site)
            base = numbering.add_decision(weights)
            decisions.store_alone(site, weights, base, _counter(site, scope), build)
        if terms := readable.get(site):
            probe = build.call("store_clauses", build.constant(site.key), build.constant(terms))
            site.slot.put(build.before(probe, site.slot.get()))


def _counter(site: DecisionSite, scope: PythonScope) -> Counter:
    """A decision's counter: a local, where that is allowed, unseen and shared with no generator."""
    enclosure = site.enclosure
    in_function = enclosure.frame == "scope" and isinstance(scope.node, Function)
    allowed = (in_function or enclosure.frame == "lambda") and not enclosure.nameless
    local = allowed and not scope.introspects
    return Counter(f"vector{enclosure.depth}", "local" if local else "frame")
