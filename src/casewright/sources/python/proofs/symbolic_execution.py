"""Runs a function symbolically, once, merging its branches as they meet.

Every real call is one of those that the result allows. It may allow more: whatever is not
understood becomes unknown, and so does all that a loop, `try` or `with` may have changed.
"""

import ast
from collections.abc import Sequence

from casewright.core.expressions import TRUE, Compare, Const, Expr, Gate, conjunction
from casewright.sources.python.outline import JUMPS, Function
from casewright.sources.python.proofs.constraints import Fact, Theory, equals
from casewright.sources.python.proofs.module_names import Names
from casewright.sources.python.proofs.symbolic_evaluator import Evaluator, fact_for
from casewright.sources.python.proofs.symbolic_state import Local, State, source_of
from casewright.sources.python.proofs.symbolic_values import Symbol, Symbols


class Execution:
    def __init__(
        self, function: Function, names: Names, theory: Theory, preconditions: Sequence[ast.expr]
    ) -> None:
        self._names, self._symbols = names, Symbols(names, theory)
        self.evaluator = Evaluator(names, self._symbols)
        self.reached: dict[ast.stmt, State] = {}
        self.choices: dict[tuple[ast.stmt, int], tuple[Fact, ...]] = {}
        """What holds where a statement goes the way that has this digit."""
        self._untracked, self._mutated = _changing_unseen(function), _mutated(function)
        state = self._entry(function)
        for precondition in preconditions:
            truth = self.evaluator.truth(precondition, state)
            state = state.given(Fact(truth, f"the precondition `{ast.unparse(precondition)}`"))
        self._block(function.body, state)

    def _entry(self, function: Function) -> State:
        signature, state = function.args, State((), {})
        positional = [*signature.posonlyargs, *signature.args]
        defaults = [*[None] * (len(positional) - len(signature.defaults)), *signature.defaults]
        pairs = zip(
            [*positional, *signature.kwonlyargs], defaults + signature.kw_defaults, strict=True
        )
        # A decorator may pass what the annotations do not allow.
        trusted = all(map(self._names.is_harmless, function.decorator_list))
        for argument, default in pairs:
            symbol = self._symbols.parameter(argument) if trusted else Symbol()
            # `x: int = None` breaks its own annotation.
            if not default or self._allows(argument, default, symbol):
                state = self._bind(state, argument.arg, Local(symbol))
        return state

    def _allows(self, argument: ast.arg, default: ast.expr, symbol: Symbol) -> bool:
        if isinstance(listed := argument.annotation, ast.Subscript):
            return ast.dump(default) in map(ast.dump, ast.walk(listed.slice))
        return (
            Evaluator(self._names, self._symbols).value(default, State((), {})).kind == symbol.kind
        )

    def _bind(self, state: State, name: str, local: Local) -> State:
        return state if name in self._untracked else state.setting({name: local})

    def _block(self, block: Sequence[ast.stmt], state: State) -> State | None:
        """None if it never goes on to the code after it."""
        ended = False
        for node in block:
            self.reached[node] = state
            after = self._statement(node, state)
            ended |= after is None
            state = after or state.given(Fact(Const(False), f"the jump at line {node.lineno}"))
        return None if ended else state

    def _statement(self, node: ast.stmt, state: State) -> State | None:
        evaluator = self.evaluator
        match node:
            case ast.If(test, body, orelse):
                true, false = self._fork(node, test, evaluator.truth(test, state), state)
                ends = self._block(body, state.given(true)), self._block(orelse, state.given(false))
                return self._merge(node, state, true.expr, *ends, test=test)
            case ast.For() | ast.AsyncFor() | ast.While():
                return self._loop(node, state)
            case ast.Match():
                return self._match(node, state)
            case ast.Try() | ast.TryStar():
                return self._attempt(node, state)
            case ast.With(items, body) | ast.AsyncWith(items, body):
                evaluator.visit(node, state.forgetting(items))
                self._block(body, state.forgetting(items))
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                return self._assign(target, value, state)
            case ast.AugAssign(ast.Name(name) as target, operator, value):
                return self._assign(
                    target, ast.BinOp(ast.Name(name, ast.Load()), operator, value), state
                )
            case ast.Return() | ast.Raise() | ast.Expr() | ast.AugAssign():
                evaluator.visit(node, state)
        return None if isinstance(node, JUMPS) else state.forgetting([node])

    def _assign(self, target: ast.expr, value: ast.expr, state: State) -> State:
        symbol, after = (
            self._symbols.named(self.evaluator.value(value, state)),
            state.forgetting([target]),
        )
        if isinstance(target, ast.Name):
            read = (node for node in ast.walk(value) if isinstance(node, ast.Name | ast.Attribute))
            if self._mutated and not self._mutated.isdisjoint(map(ast.unparse, read)):
                return self._bind(after, target.id, Local(symbol))  # Its text may change its value.
            source = source_of(lambda: state.rewritten(value))
            return self._bind(after, target.id, Local(symbol, source))
        names = target.elts if isinstance(target, ast.Tuple) else []
        if len(names) == len(symbol.items) and all(isinstance(name, ast.Name) for name in names):
            for name, item in zip(names, symbol.items, strict=True):
                after = self._bind(after, name.id, Local(item))  # type: ignore[attr-defined]
        return after

    def _fork(self, node: ast.stmt, test: ast.expr, truth: Expr, state: State) -> tuple[Fact, Fact]:
        truth = self._symbols.named(Symbol("bool", truth)).expr
        true, false = (fact_for(test, truth, value, state) for value in (True, False))
        self.choices |= {(node, 1): (true,), (node, 0): (false,)}
        return true, false

    def _merge(
        self,
        node: ast.stmt,
        start: State,
        choice: Expr,
        one: State | None,
        other: State | None,
        test: ast.expr | None = None,
    ) -> State | None:
        """`one` is the end where `choice` holds. Both begin with the facts of `start`."""
        if not one or not other:
            return one or other

        def merged(name: str) -> Local:
            a, b = (end.locals.get(name, Local()) for end in (one, other))
            if a is b:
                return a
            symbol = self._symbols.choice([(choice, a.symbol), (equals(choice, False), b.symbol)])
            if not test:
                return Local(symbol)
            own = ast.Name(name, ast.Load())
            return Local(
                symbol,
                source_of(
                    lambda: ast.IfExp(start.rewritten(test), a.source() or own, b.source() or own)
                ),
            )

        state = State(start.facts, {name: merged(name) for name in {**one.locals, **other.locals}})
        ends = [end.facts[len(start.facts) :] for end in (one, other)]
        if max(map(len, ends)) <= 1:
            return state
        either = Gate("or", tuple(conjunction(*(fact.expr for fact in end)) for end in ends))

        def code() -> str:
            ways = (
                " and ".join(fact.code() for fact in end if fact.code) or "True" for end in ends
            )
            return f"({' or '.join(ways)})"

        words = f"getting past the statement at line {node.lineno}"
        return state.given(Fact(self._symbols.named(Symbol("bool", either)).expr, words, code))

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While, state: State) -> State:
        inside = state.forgetting([node])
        if isinstance(node, ast.While):
            self._fork(node, node.test, self.evaluator.truth(node.test, state), state)
            # The test is evaluated again, so that what stays on record holds for every round.
            inside = inside.given(
                fact_for(node.test, self.evaluator.truth(node.test, inside), True, inside)
            )
        elif (bounds := self._range(node.iter, state)) and isinstance(node.target, ast.Name):
            low, high, step = *bounds, self._symbols.integer()
            within = conjunction(Compare("<=", low, step.expr), Compare("<", step.expr, high))
            words = f"`{node.target.id} in {ast.unparse(node.iter)}` (line {node.lineno})"
            inside = self._bind(inside, node.target.id, Local(step)).given(Fact(within, words))
            self._fork(node, node.iter, Compare("<", low, high), state)
        elif self.evaluator.value(node.iter, state).items or self._is_filled(node.iter):
            self._fork(node, node.iter, TRUE, state)
        if (node, 1) in self.choices:
            self.choices[node, 2] = self.choices[node, 1]
        self._block(node.body, inside)
        self._block(node.orelse, state.forgetting([node]))
        return state.forgetting([node])

    def _range(self, node: ast.expr, state: State) -> tuple[Expr, Expr] | None:
        match node:
            case ast.Call(function, [_] | [_, _] as given, []) if (
                self._names.origin(function) == "range"
            ):
                ends = [self._symbols.constant(0), *(self.evaluator.value(e, state) for e in given)]
                low, high = ends[-2:]
                return (low.expr, high.expr) if low.kind == high.kind == "int" else None
        return None

    def _is_filled(self, node: ast.expr) -> bool:
        if isinstance(node, ast.List | ast.Set):
            return any(not isinstance(item, ast.Starred) for item in node.elts)
        return isinstance(node, ast.Name) and node.id in self._names.enums

    def _match(self, node: ast.Match, state: State) -> State | None:
        subject, taken = self.evaluator.value(node.subject, state), []
        start = rest = state.forgetting(case.pattern for case in node.cases)
        for number, case in enumerate(node.cases, 1):
            rest = rest.forgetting([case.pattern])
            fits = self._symbols.named(Symbol("bool", self._fits(case.pattern, subject, rest))).expr
            if case.guard:
                guarded = rest.given(_case_fact(node, case, fits, True, start, guard=False))
                both = conjunction(fits, self.evaluator.truth(case.guard, guarded))
                fits = self._symbols.named(Symbol("bool", both)).expr
            yes, no = (_case_fact(node, case, fits, value, start) for value in (True, False))
            self.choices[node, number] = rest.given(yes).facts[len(start.facts) :]
            taken.append((rest, fits, self._block(case.body, rest.given(yes))))
            rest = rest.given(no)
        self.choices[node, 0] = rest.facts[len(start.facts) :]
        end: State | None = rest
        for before, fits, own in reversed(taken):
            end = self._merge(node, before, fits, own, end)
        return end

    def _fits(self, pattern: ast.pattern, subject: Symbol, state: State) -> Expr:
        symbols = self._symbols
        match pattern:
            case ast.MatchValue(value):
                return symbols.truth(
                    symbols.compare(ast.Eq(), subject, self.evaluator.value(value, state))
                )
            case ast.MatchSingleton(single):
                return symbols.compare(ast.Is(), subject, symbols.constant(single)).expr
            case ast.MatchAs(inner):
                return self._fits(inner, subject, state) if inner else TRUE
            case ast.MatchOr(patterns):
                return Gate(
                    "or", tuple(self._fits(pattern, subject, state) for pattern in patterns)
                )
        return symbols.either_way()

    def _attempt(self, node: ast.Try | ast.TryStar, state: State) -> State | None:
        end = self._block([*node.body, *node.orelse], state)
        for handler in node.handlers:
            # Several handlers of an `except*` can run, one after another.
            own = self._block(handler.body, state.forgetting([*node.body, *node.handlers]))
            end = self._merge(node, state, self._symbols.either_way(), own, end)
        if node.finalbody and not self._block(node.finalbody, state.forgetting([node])):
            return None
        return end and end.forgetting([node] if isinstance(node, ast.TryStar) else node.finalbody)


def _case_fact(
    node: ast.Match,
    case: ast.match_case,
    fits: Expr,
    value: bool,
    state: State,
    *,
    guard: bool = True,
) -> Fact:
    def text(rewrite: bool) -> str:
        test = case.guard and (state.rewritten(case.guard) if rewrite else case.guard)
        return ast.unparse(case.pattern) + (f" if {ast.unparse(test)}" if test and guard else "")

    def words() -> str:
        return (
            f"`case {text(False)}` (line {case.pattern.lineno}) {'' if value else 'not '}matching"
        )

    def code() -> str:
        subject = ast.unparse(state.rewritten(node.subject))
        return f"{'' if value else 'not '}({subject} matches {text(True)})"

    return Fact(equals(fits, value), words, code)


def _mutated(function: Function) -> set[str]:
    """The attributes that it sets, and the objects that it plainly changes, as code."""
    changed = set()
    for node in ast.walk(function):
        match node:
            case ast.Attribute(ctx=ast.Store()):
                changed.add(ast.unparse(node))
            case ast.Subscript(of, _, ast.Store() | ast.Del()) | ast.Expr(
                ast.Call(ast.Attribute(of))
            ):
                changed.add(ast.unparse(of))
    return changed


def _changing_unseen(function: Function) -> set[str]:
    """The names that something other than a statement of the function can set."""
    names = set()
    for node in ast.walk(function):
        if isinstance(node, ast.Global | ast.Nonlocal):
            names.update(node.names)
        elif isinstance(node, ast.NamedExpr):
            names.add(node.target.id)
    return names
