"""The sizes of sets of any size, tied to each other through the regions of their Venn diagram.

After Kuncak and Rinard, "Towards Efficient Satisfiability Checking for Boolean Algebra with
Presburger Arithmetic" (2007). A set here is any predicate, and a region knows its first two
members.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from casewright.solve.smt.terms import Node, Term, Terms, free_in, reachable

_MOST_IN_A_DIAGRAM = 4
_MOST_PAIRED = 12


class _Count(NamedTuple):
    size: Node
    variables: tuple[Node, ...]
    test: Term


class Counts:
    def __init__(self, terms: Terms) -> None:
        self.t = terms
        self._counts: dict[Node, _Count] = {}
        self._diagrams: dict[tuple[_Count, ...], Term] = {}

    def unknown(self, variables: tuple[Node, ...], test: Term, *also: Node) -> Node:
        """A size that is zero exactly if no values of `variables` meet `test`.

        It can `also` depend on bound variables that the test does not mention.
        """
        t = self.t
        size = t.unknown("Int", [each for each in free_in(test, *also) if each not in variables])
        t.note(size, t.at_most(0, size))
        t.note(size, t.equal(t.less(0, size), t.exists(variables, test)))
        return size

    def of(self, variables: tuple[Node, ...], test: Term, within: Sequence[Node] = ()) -> Node:
        """How many values of `variables` meet `test`. They must be finitely many."""
        size = self.unknown(variables, test)
        size.uses += within
        if [variable.sort for variable in variables] == [
            "Int"
        ]:  # They fit between the least and the most.
            t, ends = self.t, [self.t.unknown("Int", size.free) for _ in range(2)]
            members = (t.substitute(test, {variables[0]: each}) for each in ends)
            fit = t.less(t.minus(size, 2), t.minus(*ends))
            t.note(size, t.implies(t.less(0, size), t.and_(*members, fit)))
        self._counts[size] = _Count(size, variables, test)
        return size

    def lemmas(self, assertions: Sequence[Term]) -> Iterator[Term]:
        """What holds between the sizes that `assertions` use."""
        alike: defaultdict[tuple[str, ...], list[_Count]] = defaultdict(list)
        for node in reachable(assertions):
            if count := self._counts.get(node):
                alike[tuple(variable.sort for variable in count.variables)].append(count)
        for counts in alike.values():
            fixed = tuple(count for count in counts if not count.size.free)
            whole = fixed if len(fixed) <= _MOST_IN_A_DIAGRAM else ()
            pairs = itertools.combinations(counts[:_MOST_PAIRED], 2)
            for group in filter(None, (whole, *(p for p in pairs if not {*p} <= {*whole}))):
                if group not in self._diagrams:
                    self._diagrams[group] = self._diagram(group)
                yield self._diagrams[group]

    def _diagram(self, counts: Sequence[_Count]) -> Term:
        t = self.t
        point = [t.variable(variable.sort) for variable in counts[0].variables]
        sizes, tests, parameters = [], [], list[Node]()
        for size, variables, test in counts:
            own = {each: t.variable(each.sort) for each in size.free}
            parameters += own.values()
            sizes.append(t.substitute(size, own))
            tests.append(t.substitute(test, own | dict(zip(variables, point, strict=True))))
        facts, regions = list[Term](), {}
        for inside in itertools.product((True, False), repeat=len(counts)):
            if any(inside):
                where = t.all_(
                    test if on else t.not_(test) for test, on in zip(tests, inside, strict=True)
                )
                regions[inside] = t.unknown("Int", parameters)
                facts += self._region(regions[inside], where, point, parameters)
        for at, total in enumerate(sizes):
            facts.append(t.equal(total, t.sum(n for inside, n in regions.items() if inside[at])))
        triggers = [size for size in sizes if isinstance(size, Node) and size.free]
        return t.forall(parameters, t.all_(facts), triggers)

    def _region(
        self, size: Node, where: Term, point: Sequence[Node], parameters: Sequence[Node]
    ) -> Iterator[Term]:
        t = self.t
        first, second = ({v: t.unknown(v.sort, parameters) for v in point} for _ in range(2))
        is_first = t.all_(t.equal(each, first[each]) for each in point)
        yield t.at_most(0, size)
        yield t.implies(t.less(0, size), t.substitute(where, first))
        yield t.implies(t.less(1, size), t.substitute(t.and_(where, t.not_(is_first)), second))
        yield t.forall(point, t.implies(where, t.less(t.ite(is_first, 0, 1), size)))
