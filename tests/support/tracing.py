"""Interprets the programs of `programs`, and notes plainly what docs/python-paths.md counts."""

from collections import defaultdict

from support.programs import Soft

VOID = "!"


class Jump(BaseException):
    pass


def exits(block):
    """How a block can be left, by the look of it: `on`, `break` or `continue`."""
    found = set()
    for node in block:
        own = exits_of(node)
        found |= own - {"on"}
        if "on" not in own:
            return found
    return found | {"on"}


def exits_of(node):
    match node.kind:
        case "return" | "raise":
            return set()
        case "break" | "continue":
            return {node.kind}
        case "if":
            return exits(node.body) | exits(node.orelse)
        case "for" | "while" | "forever":
            own = set() if node.kind == "forever" else exits(node.orelse)
            return own | ({"on"} if "break" in exits(node.body) else set())
        case "with":
            return exits(node.body)
        case "match":
            falls = node.cases[-1][:2] != ("_", None)
            return set().union(*(exits(body) for _, _, body in node.cases), ["on"] * falls)
        case "try":
            ways = exits(node.body + node.orelse).union(*(exits(body) for _, body in node.handlers))
            final = exits(node.final)
            return (ways if "on" in final else ways - {"on"}) | (final - {"on"})
    return {"on"}


class Path:
    def __init__(self, region):
        self.region, self.digits = region, ""


class Tracer:
    def __init__(self):
        self.lines, self.vectors, self.paths = set(), defaultdict(set), set()
        self.opaque = False
        """Whether the latest value has a `__bool__` of its own."""

    def run(self, body, world):
        self.world = world
        try:
            self.region(body, "")
        except Jump as jump:
            assert jump.args == ("return",)

    def complete(self, path):
        if VOID not in path.digits:
            self.paths.add((path.region, path.digits))

    def region(self, block, name):
        self.block(block, path := Path(name))
        self.complete(path)

    def block(self, block, path):
        for node in block:
            self.lines.add(node.line)
            getattr(self, f"do_{node.kind}", self.simple)(node, path)

    def decide(self, expr, *, tested=True):
        marks = []
        truth = self.evaluate(expr, marks, live=True, last=not tested)
        self.vectors[first_name(expr)].add("".join(marks))
        return truth

    def evaluate(self, e, marks, *, live, last):
        """Without `live`, it only notes that the conditions were skipped."""
        world = self.world
        if e.kind == "not":
            value = not self.evaluate(e.operand, marks, live=live, last=False)
            self.opaque &= not live
            return value
        if e.kind in ("and", "or"):
            on = e.kind == "and"
            for operand in e.operands:
                value = self.evaluate(
                    operand, marks, live=live, last=last and operand is e.operands[-1]
                )
                live = live and value == on
            return on if live else not on
        if e.kind == "chain":
            left = live and world.m(e.name)
            self.opaque &= not live
            for _ in range(e.links):
                right = live and world.m(e.name)
                marks.append("FT"[left <= right] if live else "-")
                live, left = live and left <= right, right
            return live
        if not live:
            return marks.append("-")
        self.opaque = e.kind == "c" and world.loud
        if e.kind == "call":
            value = self.decide(e.operand, tested=False)
        else:
            value = (
                bool(world.c(e.name))
                if e.kind == "c"
                else (world.m(e.name) == 1) == (e.kind == "equal")
            )
        marks.append("?" if last and self.opaque else "FT"[value])
        return value

    def simple(self, node, path):
        match node.kind:
            case "s" | "raise":
                self.world.s(node.name)
            case "value" | "lambda" | "return" if node.test:
                self.decide(node.test, tested=False)
            case "choice" if self.decide(node.test):
                self.world.s(node.name)
            case "filter":
                for _ in self.world.items(node.name):
                    self.decide(node.test)
        if node.kind in ("return", "raise", "break", "continue"):
            self.complete(path)
            raise Soft if node.kind == "raise" else Jump(node.kind)

    def do_if(self, node, path):
        taken = self.decide(node.test)
        path.digits += "01"[taken]
        self.block(node.body if taken else node.orelse, path)

    def do_for(self, node, path):
        endless, inner = node.kind == "forever", exits(node.body)
        runs_out, breaks = not endless and bool(inner & {"on", "continue"}), "break" in inner
        entered, rounds, items = "" if endless else "1", 0, self.world.items(node.name)
        while endless or (
            self.decide(node.test) if node.kind == "while" else next(items, 0) is None
        ):
            rounds += 1
            if not runs_out and not breaks and VOID not in path.digits:
                self.paths.add((path.region, path.digits + entered))
            try:
                self.region(node.body, f"the loop at line {node.line}")
            except Jump as jump:
                if jump.args == ("return",):
                    raise
                if jump.args == ("break",):
                    if runs_out and not node.orelse:
                        path.digits += "1"
                    else:
                        path.digits += VOID if not breaks else "2" if runs_out else entered
                    return
        path.digits += "0" if not rounds else "1" if runs_out else VOID
        self.block(node.orelse, path)

    do_while = do_forever = do_for

    def do_with(self, node, path):
        jump, finished = None, False
        with self.world.guard(node.name):
            try:
                self.block(node.body, path)
            except Jump as leaving:
                jump = leaving
            finished = True
        if jump:
            raise jump
        path.digits += "" if finished else VOID

    def do_match(self, node, path):
        subject = self.world.m(node.name)
        for number, (pattern, guard, body) in enumerate(node.cases, 1):
            if pattern in ("_", str(subject)) and (not guard or self.decide(guard)):
                path.digits += str(number)
                return self.block(body, path)
        path.digits += "0"
        return None

    def do_try(self, node, path):
        before = path.digits
        try:
            try:
                path.digits += "0" * bool(node.handlers)
                self.block(node.body, path)
            except Exception as error:
                names = [name for name, _ in node.handlers]
                if type(error).__name__ not in names:
                    raise
                at = names.index(type(error).__name__)
                path.digits, blocks = f"{before}{at + 1}", node.handlers[at][1]
            else:
                blocks = node.orelse
            self.block(blocks, path)
            whole = node.body + node.orelse if blocks is node.orelse else blocks
            if "on" not in exits(node.final) and "on" in exits(whole):
                self.complete(path)
                path.digits += VOID
        finally:
            if node.final:
                self.region(node.final, f"the `finally` at line {node.final[0].line}")


def first_name(e):
    while e.kind in ("not", "and", "or"):
        e = e.operand if e.kind == "not" else e.operands[0]
    return e.name
