"""An order of the decision diagrams' variables in which those of one step stand close together."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from statistics import median

from casewright.core import expressions as exp
from casewright.core.evaluate import try_evaluate
from casewright.sources.statecharts.verify.rules import RuleSet

_HUB = 6
"""How many times the usual number of neighbours a variable needs, to go before all others."""
_FEW_CLOCKS = 5


class _DataFlow:
    """Which wide variables meet in calculations, comparisons and assignments."""

    def __init__(self, rules: RuleSet, wide: Iterable[str], predicates: Iterable[exp.Expr]) -> None:
        self.partners = {name: frozenset([name]) for name in wide}
        """For each wide variable, all that it meets, directly or not."""
        self.shift_counts, self.counters = set[str](), set[str]()
        self._sources = {**self.partners}
        self._inputs, self._sums = rules.inputs, dict[str, set[exp.Expr]]()
        for name, expr in rules.definitions.items():
            self._sources[name], self._sums[name] = self._flowing_into(expr), self._counts_if(expr)
        for predicate in predicates:
            self._flowing_into(predicate)
        for rule in (rules.start, *rules.all):
            self._flowing_into(rule.guard)
            counting = defaultdict[exp.Expr, set[str]](set)
            for name in self.partners.keys() & rule.updates:
                self._meet(self._flowing_into(rule.updates[name]) | {name})
                for test in self._counts_if(rule.updates[name]):
                    counting[test].add(name)
            for names in counting.values():
                self._meet(names)  # What counts in step stays related.
                self.counters |= names
        self.counters |= self.partners.keys() & rules.clocks

    def _counts_if(self, expr: exp.Expr) -> set[exp.Expr]:
        """The innermost tests under which the value is a sum with a wide state variable."""
        match expr:
            case exp.Var(name):
                return self._sums.get(name, set())
            case exp.Conditional(test, then, otherwise):
                branches = ((test, then), (exp.Not(test), otherwise))
                found = ((own, inner) for own, part in branches for inner in self._counts_if(part))
                return {own if inner == exp.TRUE else inner for own, inner in found}
            case exp.Apply("+" | "-") if self._flowing_into(expr).difference(self._inputs):
                return {exp.TRUE}
            case exp.Apply(_, operands):
                return {test for operand in operands for test in self._counts_if(operand)}
        return set()

    def _meet(self, names: Iterable[str]) -> None:
        joined = frozenset().union(*map(self.partners.__getitem__, names))
        self.partners |= dict.fromkeys(joined, joined)

    def _flowing_into(self, expr: exp.Expr) -> frozenset[str]:
        """The wide variables of whose bits a number is made. It notes those that meet inside."""
        if isinstance(expr, exp.Var):
            return self._sources.get(expr.name, frozenset())
        parts = [*map(self._flowing_into, exp.children(expr))]
        match expr:
            case exp.Apply("<<" | ">>"):
                self.shift_counts |= parts.pop()
            case exp.Apply("after"):
                del parts[0]
        self._meet(sources := frozenset().union(*parts))
        return sources if isinstance(expr, exp.Apply | exp.Conditional) else frozenset()


def variable_layout(
    rules: RuleSet, wide: Mapping[str, int], predicates: Iterable[exp.Expr]
) -> tuple[list[list[str]], set[str]]:
    """The variables but flags, top first, in blocks whose bits are interleaved; and the counters.

    `wide` has the sizes of the wide variables. Those that meet share a block, or `a < b` would be
    exponential. A block stands below the variables that select what happens to it.
    """
    names, early = [name for name in rules.types if name not in rules.flags], _written_early(rules)
    if not wide:
        return [[name] for name in _order(names, map(rules.uses, rules.all), early)], set()
    flow, blocks = _DataFlow(rules, wide, predicates), defaultdict[str, list[str]](list)
    leaders = {name: name for name in names}
    for partners in {*flow.partners.values()}:
        if _is_worth_interleaving([wide[name] for name in partners]):
            leaders |= dict.fromkeys(partners, min(partners))
    if clocks := _interleaved_clocks(rules.clocks, wide):
        leaders |= dict.fromkeys(clocks, min(clocks))
    for name in names:
        blocks[leaders[name]].append(name)
    groups = [{leaders[name] for name in rules.uses(rule)} for rule in rules.all]
    order = _order(blocks, groups, {leaders[name] for name in early if name in leaders})
    places = {leader: place for place, leader in enumerate(order)}
    selectors = flow.shift_counts | _enumerated(rules, flow)
    data = {leaders[name] for name in wide} - {leaders[name] for name in selectors}
    for group in groups:
        lowest = max((places[selector] for selector in group - data), default=0)
        places |= {leader: max(places[leader], lowest) for leader in group & data}
    order.sort(key=lambda leader: (places[leader], leader in data, len(blocks[leader])))
    return [blocks[leader] for leader in order], flow.counters


def _enumerated(rules: RuleSet, flow: _DataFlow) -> set[str]:
    """The wide variables that are only set to constants and meet no other, as a turn or a mode."""
    updates = (update for rule in rules.all for update in rule.updates.items())
    calculated = {name for name, value in updates if not isinstance(value, exp.Const)}
    alone = {name for name, partners in flow.partners.items() if len(partners) == 1}
    return alone.difference(calculated, rules.inputs, rules.clocks)


def _is_worth_interleaving(sizes: list[int]) -> bool:
    """Interleaved, the cost can double with each variable; apart, with each bit of one."""
    return len(sizes) > 1 and 2 * len(sizes) <= 3 * sorted(sizes)[-2].bit_length()


def _interleaved_clocks(clocks: Sequence[str], wide: Mapping[str, int]) -> list[str]:
    """The clocks that share a block. Many short ones do better beside the states that set them."""
    long = sorted(filter(wide.__contains__, clocks), key=wide.__getitem__)
    if long and len(clocks) <= _FEW_CLOCKS:
        return [*clocks]
    if len(long) < 2 or len(long) > _FEW_CLOCKS:  # A wait would triple with each.
        return []
    return long if 4 * len(long) <= 3 * wide[long[-2]].bit_length() else []


def _written_early(rules: RuleSet) -> set[str]:
    """A guess at the variables that the first steps write."""
    values = {name: e.value for name, e in rules.start.updates.items() if isinstance(e, exp.Const)}
    for name, expr in rules.definitions.items():
        if isinstance(expr, exp.Defined):
            values[name] = True
        elif isinstance(expr, exp.Apply) and expr.name == "store":
            continue
        elif (
            values.keys() >= {*exp.names_in(expr)}
            and (value := try_evaluate(expr, values)) is not None
        ):
            values[name] = value
    enabled = (r for r in rules.all if isinstance(r.guard, exp.Var) and values.get(r.guard.name))
    return {name for rule in enabled for name in rule.updates}


def _order(
    names: Collection[str], groups: Iterable[Collection[str]], early: Collection[str]
) -> list[str]:
    """The names, top first. Saturation starts at the bottom, so the `early` ones go there."""
    near: dict[str, set[str]] = {name: set() for name in sorted(names)}
    for group in {*map(frozenset, groups)}:
        for name in group:
            near[name] |= group - {name}
    usual = median([*map(len, near.values()), 1])
    most = _HUB * max(usual, 1)
    order = dict.fromkeys(name for name in near if len(near[name]) > most)
    near = {name: near[name].difference(order) for name in near if name not in order}
    for name in near:
        if name not in order:
            part = _sweep(_farthest(_farthest(name, near), near), near)
            lean = sum(len(part) - 1 - 2 * i for i, member in enumerate(part) if member in early)
            order |= dict.fromkeys(part[::-1] if lean > 0 else part)
    return [*order]


def _farthest(start: str, near: Mapping[str, set[str]]) -> str:
    seen, frontier = {start}, {start}
    while beyond := {other for name in frontier for other in near[name]} - seen:
        seen, frontier = seen | beyond, beyond
    return min(frontier)


def _sweep(start: str, near: Mapping[str, set[str]]) -> list[str]:
    """The variables linked to `start`: next is the one leaving fewest links open, or met last."""
    placed, links, met = dict[str, None](), Counter[str](), {start: 0}
    while met:
        name = min(met, key=lambda n: (len(near[n]) - 2 * links[n], -met[n], n))
        placed[name] = None
        del met[name]
        for other in near[name].difference(placed):
            links[other] += 1
            met[other] = len(placed)
    return [*placed]
