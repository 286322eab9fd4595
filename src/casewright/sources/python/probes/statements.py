"""Rewrites the statements of one scope, so that it counts its way along a path."""

import ast
from dataclasses import dataclass, replace

from casewright.sources.python.outline import Function, Scope, first_line, is_silent
from casewright.sources.python.paths import Block, Region, Step, Way
from casewright.sources.python.probes.numbering import Numbering
from casewright.sources.python.probes.pen import Counter, Pen
from casewright.sources.python.recording.table import PATH

Code = list[ast.stmt]


@dataclass(frozen=True, slots=True)
class _Around:
    """What encloses a block."""

    depth: int = 0
    breaking: tuple[Counter, int] | None = None
    """The outer path's number at the loop, and what `break` adds to it."""
    again: int | None = None
    """The number with which a `while` goes back to its test."""
    protected: bool = False
    """Whether a `finally` could outlive a value that is returned."""


def path_counter(scope: Scope) -> Counter:
    if isinstance(scope.node, ast.Module):
        return Counter(PATH, "module")
    plain = isinstance(scope.node, Function) and not scope.introspects
    return Counter(PATH, "local" if plain else "frame")


class Rewriter:
    def __init__(self, scope: Scope, numbering: Numbering, pen: Pen, *, catch: bool) -> None:
        """Without `catch`, no `try` is added, and a path that is cut short leaves no trace."""
        self._scope, self._numbers, self._pen, self._catch = scope, numbering, pen, catch
        self._path = path_counter(scope)

    def rewrite(self) -> None:
        node, pen = self._scope.node, self._pen
        opening = _opening(node)
        line = getattr(node, "lineno", node.body[0].lineno)
        first = next((first_line(child) for child in node.body if not is_silent(child)), line)
        start = pen.on_line(first).assign(self._path, self._numbers.bases[self._scope.body][0])
        _, *body, _ = self._region(self._scope.body, _Around())
        self._close(body, pen)
        body = self._catching([child for child in body if child not in opening], line)
        if self._catch and self._path.home == "frame":
            body = [ast.Try(body, [], [], [pen.forget()], **pen.at)]
        node.body = [*opening, start, *body]

    def _close(self, code: Code, pen: Pen) -> None:
        """Store at each end of the scope. Python 3.11 gives a shared end the line of any branch."""
        match code[-1] if code else None:
            case ast.If() as last:
                self._close(last.body, self._pen)
                self._close(last.orelse, self._pen if last.orelse else pen.on_line(last.lineno))
            case ast.Match(cases=cases):
                for case in cases:
                    self._close(case.body, self._pen)
            case ast.Try(finalbody=[]) as last if last.lineno > 0:
                for block in (
                    last.orelse or last.body,
                    *(handler.body for handler in last.handlers),
                ):
                    self._close(block, self._pen)
            case _:
                code.append(self._store(pen=pen))

    def _catching(self, body: Code, line: int) -> Code:
        """`body`, storing how far it came if it raises. At the recursion limit even that fails."""
        if not self._catch:
            return body
        pen = self._pen.on_line(line)
        too_deep = ast.ExceptHandler(pen.attribute("TooDeep"), None, [ast.Pass(**pen.at)], **pen.at)
        note = ast.Try([pen.do("raised", pen.read(self._path))], [too_deep], [], [], **pen.at)
        handler = ast.ExceptHandler(None, None, [note, ast.Raise(**pen.at)], **pen.at)
        return [ast.Try(body, [handler], [], [], **self._pen.at)]

    def _counter(self, role: str, around: _Around) -> Counter:
        return Counter(f"{role}{around.depth}", self._path.home)

    def _store(self, plus: int = 0, pen: Pen | None = None) -> ast.stmt:
        pen = pen or self._pen
        return pen.store(pen.read(self._path, plus))

    def _region(self, region: Region, around: _Around, closing: Pen | None = None) -> Code:
        code = []
        for segment, base in zip(region.segments, self._numbers.bases[region], strict=True):
            last = segment is region.segments[-1]
            code += [self._pen.assign(self._path, base), *self._block(segment, around)]
            code.append(self._store(pen=closing if last else None))
        return code

    def _apart(self, region: Region, around: _Around) -> Code:
        outer, pen = self._counter("outer", around), self._pen
        inside = self._region(region, replace(around, depth=around.depth + 1))
        return [
            pen.assign(outer, pen.read(self._path)),
            *inside,
            pen.assign(self._path, pen.read(outer)),
        ]

    def _block(self, block: Block, around: _Around) -> Code:
        code: Code = []
        for step in block:
            if step in self._numbers.taps:
                code.append(self._store(self._numbers.taps[step]))
            code += self._step(step, around)
        return code

    def _way(self, way: Way, around: _Around) -> Code:
        inside = [child for block in way.blocks for child in self._block(block, around)]
        weight = self._numbers.weights[way]
        return [self._pen.advance(self._path, weight), *inside] if weight else inside

    def _step(self, step: Step, around: _Around) -> Code:
        match node := step.node:
            case None:
                code = [self._store(self._numbers.halts[step])] if step.halts else []
                return code + self._apart(step.inner, around) if step.inner else code
            case ast.If():
                node.orelse, node.body = (self._way(way, around) for way in step.ways)
            case ast.Match():
                self._match(step, node, around)
            case ast.For() | ast.AsyncFor() | ast.While():
                return self._loop(step, node, around)
            case ast.Try() | ast.TryStar():
                return self._attempt(step, node, around)
            case ast.With() | ast.AsyncWith():
                return self._managed(step, node, around)
            case ast.Return() | ast.Raise():
                return self._leave(node, around)
            case ast.Break() if around.breaking:
                return [
                    self._store(),
                    self._pen.assign(self._path, self._pen.read(*around.breaking)),
                    node,
                ]
            case ast.Continue():
                return [self._store(), *self._again(around), node]
        return [node]

    def _again(self, around: _Around) -> Code:
        return [] if around.again is None else [self._pen.assign(self._path, around.again)]

    def _match(self, step: Step, node: ast.Match, around: _Around) -> None:
        pen = self._pen.on_line(node.cases[-1].pattern.lineno)
        for way in step.ways:
            if isinstance(way.clause, ast.match_case):
                way.clause.body = self._way(way, around)
            else:
                passing = pen.advance(self._path, self._numbers.weights[way])
                node.cases.append(ast.match_case(ast.MatchAs(**pen.at), None, [passing]))

    def _loop(self, step: Step, node: ast.For | ast.AsyncFor | ast.While, around: _Around) -> Code:
        assert step.inner
        pen, path, outer = self._pen, self._path, self._counter("outer", around)
        unentered, finished, *others = step.ways
        broken, never_left = (*others, finished)[0], others[1:]
        skipped, ran = self._numbers.weights[unentered], self._numbers.weights[finished]
        again = self._numbers.bases[step.inner][0] if isinstance(node, ast.While) else None
        breaking = outer, self._numbers.weights[broken]
        inside = _Around(around.depth + 1, breaking, again, around.protected)
        closing, before = pen.on_line(node.lineno), [pen.assign(outer, pen.read(path))]
        start, *body = self._region(step.inner, inside, closing)
        for ending_way in never_left:  # The outer path ends as soon as the loop is entered.
            ending = (
                self._numbers.weights[ending_way] + self._numbers.halts[ending_way.blocks[0][0]]
            )
            body.insert(0, pen.store(pen.read(outer, ending)))
        if again is None and not any(inner.ways for inner in step.inner.segments[0]):
            # A straight body need be stored only once. Python 3.11 gives the jump back no line,
            # unless something with one stands right before it.
            fresh = self._counter("fresh", around)
            before.append(pen.assign(fresh, True))
            once = [body.pop(), closing.assign(fresh, False)]
            body += ast.If(closing.read(fresh), once, [], **closing.at), ast.Continue(**closing.at)
        otherwise = self._block(unentered.blocks[0], around)
        if again is None:
            untouched = ast.Compare(pen.read(path), [ast.Eq()], [pen.read(outer)], **pen.at)
            weight = ast.IfExp(untouched, pen.constant(skipped), pen.constant(ran), **pen.at)
            node.body = [start, *body]
            node.orelse = [closing.assign(path, pen.plus(pen.read(outer), weight)), *otherwise]
            return [*before, node]
        way = self._counter("way", around)
        node.body = [pen.advance(path, 2), pen.assign(way, ran), *body, *self._again(inside)]
        resume = closing.assign(path, pen.plus(pen.read(outer), pen.read(way)))
        node.orelse = [self._store(1, closing), resume, *otherwise]
        return [*before, pen.assign(way, skipped), start, node]

    def _attempt(self, step: Step, node: ast.Try | ast.TryStar, around: _Around) -> Code:
        pen, entry = self._pen, self._counter("entry", around)
        inside = replace(
            around, depth=around.depth + 1, protected=around.protected or bool(step.inner)
        )
        (body, *rest), handlers = step.ways[0].blocks, step.ways[1:]
        node.body = self._block(body, inside)
        node.orelse = [child for block in rest for child in self._block(block, inside)]
        for handler, way in zip(node.handlers, handlers, strict=True):
            caught = [child for block in way.blocks for child in self._block(block, inside)]
            resume = pen.assign(self._path, pen.read(entry, self._numbers.weights[way]))
            handler.body = [
                pen.on_line(handler.lineno).do("raised", pen.read(self._path)),
                resume,
                *caught,
            ]
        code = (
            [pen.assign(entry, pen.read(self._path)), node] if handlers else node.body + node.orelse
        )
        if not step.inner:
            return code
        node.finalbody, final = [], self._apart(step.inner, around)
        return [
            ast.Try(self._catching(code, node.lineno), [], [], final, **pen.on_line(node.lineno).at)
        ]

    def _managed(self, step: Step, node: ast.With | ast.AsyncWith, around: _Around) -> Code:
        pen, finished = self._pen.on_line(node.lineno), self._counter("finished", around)
        body = self._way(step.ways[0], replace(around, depth=around.depth + 1))
        node.body = [*self._catching(body, node.lineno), self._pen.assign(finished, 1)]
        swallowed = [pen.assign(self._path, self._numbers.swallowed[step])]
        check = ast.If(pen.negation(pen.read(finished)), swallowed, [], **pen.at)
        return [pen.assign(finished, 0), node, check]

    def _leave(self, node: ast.Return | ast.Raise, around: _Around) -> Code:
        """The path is complete only once what is returned or raised has been evaluated."""
        last = "value" if isinstance(node, ast.Return) else "cause" if node.cause else "exc"
        value, pen = getattr(node, last), self._pen.on_line(node.lineno)
        if value is None or (isinstance(value, ast.Constant) and last == "value"):
            return [self._store(pen=pen), node]
        if isinstance(node, ast.Raise) or around.protected or self._path.home != "local":
            # A variable would keep the value alive for longer than the program does.
            setattr(node, last, pen.after(value, pen.mark(pen.read(self._path))))
            return [node]
        result = Counter("result", "local")
        node.value = pen.read(result)
        return [pen.assign(result, value), self._store(pen=pen), node]


def _opening(node: ast.Module | ast.ClassDef | Function) -> Code:
    """The statements that must stay first."""
    docstring = node.body[:1] if ast.get_docstring(node, clean=False) is not None else []
    futures = [
        child
        for child in node.body
        if isinstance(child, ast.ImportFrom) and child.module == "__future__"
    ]
    return [*docstring, *(future for future in futures if not future.level)]
