"""The cardinalities of unbounded sets, tied to each other by the regions of their Venn diagram.

After Kuncak and Rinard, "Towards Efficient Satisfiability Checking for Boolean Algebra with
Presburger Arithmetic" (2007). A set here is any predicate, and a region knows its first two
members.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from casewright.solve.smt.terms import Term, TermBuilder, TermNode, free_in, reachable, sort_of

_MOST_IN_A_DIAGRAM = 4
_MOST_PAIRED = 12


class _Cardinality(NamedTuple):
    """The `size` of the set of values of `variables` that meet `test`."""

    size: TermNode
    variables: tuple[TermNode, ...]
    test: Term


class Cardinalities:
    """Makes the terms for the sizes of sets, and the lemmas that relate them."""

    def __init__(self, smt: TermBuilder) -> None:
        self.smt = smt
        self._counts: dict[TermNode, _Cardinality] = {}
        self._lemmas: dict[tuple[_Cardinality, ...], Term] = {}

    def abstract(self, variables: tuple[TermNode, ...], test: Term, *also: TermNode) -> TermNode:
        """A size of which it is known only that it is zero exactly if no `variables` meet `test`.

        It can `also` depend on bound variables that the test does not mention.
        """
        smt = self.smt
        size = smt.fresh("Int", [free for free in free_in(test, *also) if free not in variables])
        smt.add_axiom(size, smt.at_most(0, size))
        smt.add_axiom(size, smt.equal(smt.less(0, size), smt.exists(variables, test)))
        return size

    def of(self, variables: tuple[TermNode, ...], test: Term, *size_hints: TermNode) -> TermNode:
        """The number of values of `variables` that meet `test`. They must be finitely many."""
        size = self.abstract(variables, test)
        size.uses += size_hints
        if [*map(sort_of, variables)] == ["Int"]:  # They fit between the least and the greatest.
            smt, ends = self.smt, [self.smt.fresh("Int", size.free) for _ in range(2)]
            witnesses = (smt.substitute(test, {variables[0]: end}) for end in ends)
            fit = smt.less(smt.minus(size, 2), smt.minus(*ends))
            smt.add_axiom(size, smt.implies(smt.less(0, size), smt.and_(*witnesses, fit)))
        self._counts[size] = _Cardinality(size, variables, test)
        return size

    def lemmas(self, assertions: Sequence[Term]) -> Iterator[Term]:
        """The facts that relate the sizes that `assertions` use."""
        by_sorts: defaultdict[tuple[str, ...], list[_Cardinality]] = defaultdict(list)
        for node in reachable(assertions):
            if count := self._counts.get(node):
                by_sorts[tuple(map(sort_of, count.variables))].append(count)
        for counts in by_sorts.values():
            closed = tuple(count for count in counts if not count.size.free)
            whole = closed if len(closed) <= _MOST_IN_A_DIAGRAM else ()
            pairs = itertools.combinations(counts[:_MOST_PAIRED], 2)
            for group in filter(None, (whole, *(p for p in pairs if not {*p} <= {*whole}))):
                if group not in self._lemmas:
                    self._lemmas[group] = self._venn_lemma(group)
                yield self._lemmas[group]

    def _venn_lemma(self, counts: Sequence[_Cardinality]) -> Term:
        """The lemma that each size is the sum of its regions in the Venn diagram of the sets."""
        smt = self.smt
        point = [smt.variable(variable.sort) for variable in counts[0].variables]
        sizes, tests, parameters = [], [], list[TermNode]()
        for size, variables, test in counts:
            renamed = {free: smt.variable(free.sort) for free in size.free}
            parameters += renamed.values()
            sizes.append(smt.substitute(size, renamed))
            tests.append(smt.substitute(test, renamed | dict(zip(variables, point, strict=True))))
        facts, regions = list[Term](), {}
        for inside in itertools.product((True, False), repeat=len(counts)):
            if any(inside):
                sides = zip(tests, inside, strict=True)
                where = smt.all_(test if is_in else smt.not_(test) for test, is_in in sides)
                regions[inside] = smt.fresh("Int", parameters)
                facts += self._region(regions[inside], where, point, parameters)
        for index, total in enumerate(sizes):
            parts = (region for inside, region in regions.items() if inside[index])
            facts.append(smt.equal(total, smt.sum(parts)))
        triggers = [size for size in sizes if isinstance(size, TermNode) and size.free]
        return smt.forall(parameters, smt.all_(facts), triggers)

    def _region(
        self, size: TermNode, where: Term, point: Sequence[TermNode], parameters: Sequence[TermNode]
    ) -> Iterator[Term]:
        """The facts that tie a region's size to its first two members."""
        smt = self.smt
        first, second = ({v: smt.fresh(v.sort, parameters) for v in point} for _ in range(2))
        is_first = smt.all_(smt.equal(variable, first[variable]) for variable in point)
        yield smt.at_most(0, size)
        yield smt.implies(smt.less(0, size), smt.substitute(where, first))
        has_two, is_other = smt.less(1, size), smt.and_(where, smt.not_(is_first))
        yield smt.implies(has_two, smt.substitute(is_other, second))
        yield smt.forall(point, smt.implies(where, smt.less(smt.ite(is_first, 0, 1), size)))
