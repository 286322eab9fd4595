"""Parses expressions and predicates, by precedence climbing."""

from collections.abc import Callable
from fractions import Fraction

from casewright.core import limits
from casewright.core.values import Character, Mark, SeqValue, Value
from casewright.sources.sofl.syntax import prose, types
from casewright.sources.sofl.syntax.keywords import expect_keyword, keyword
from casewright.sources.sofl.syntax.scanner import Scanner, Token
from casewright.sources.sofl.syntax.tree import Node

_AND, _NOT, _RELATION, _POWER = 4, 5, 6, 9
_LEVELS = {
    "<=>": 1,
    "=>": 2,
    "or": 3,
    "and": _AND,
    "**": _POWER,
    **dict.fromkeys(("=", "<>", "<", "<=", ">", ">=", "inset", "notin"), _RELATION),
    **dict.fromkeys("+-", 7),
    **dict.fromkeys(("*", "/", "div", "rem", "mod"), 8),
}
_OTHER_SPELLINGS = {"==": "=", "!=": "<>", ",": "and", "forevery": "forall", "forsome": "exists"}
_QUANTIFIERS = ("forall", "exists", "exists!")
_CONSTANTS: dict[str, Value] = {"true": True, "false": False, "nil": Mark.NIL, "!": Mark.SIGNAL}
_RESERVED = {*_LEVELS, "then", "else", "in", "of", "others", "default"}
_DIRECTIONS = ({"<", "<="}, {">", ">="})


def starts_others(scanner: Scanner, skip: int = 0) -> int:
    """How many tokens spell `others` here, as the guard of a last scenario."""
    first, second, third = (scanner.peek(skip + ahead).text.lower() for ahead in range(3))
    if (first, second) == ("other", "s") and third in (":", "&&"):
        return 2
    return first == "others" or (first in ("other", "otherwise") and second in (":", "&&"))


class Parser:
    """Outside brackets, the signs in `unread` are left for the caller."""

    def __init__(self, scanner: Scanner, *unread: str) -> None:
        self._s, self._unread = scanner, unread

    def _inner(self) -> Node:
        """An expression in a list, where a comma does not mean `and`."""
        return Parser(self._s, ",").expression()

    def _made(self, form: str, first: Token, *parts: Node, value: object = None) -> Node:
        return Node(form, parts, value, self._s.since(first))

    def _spelling(self) -> str:
        text = self._s.peek().text
        return "" if text in self._unread else _OTHER_SPELLINGS.get(text, text.lower())

    def _take_as_spelt(self) -> str:
        word = self._spelling()
        self._s.read_as(self._s.take(), word)
        return word

    def expression(self, least: int = 1) -> Node:
        first = self._s.peek()
        with self._s.nested():
            left = self._operand(least)
            while (level := _LEVELS.get(self._spelling(), 0)) >= least:
                if starts_others(self._s, 1):
                    break
                if level == _RELATION:
                    left = self._chain(left, first)
                    continue
                sign = self._take_as_spelt()
                parts = [left, self.expression(level + (sign not in ("=>", "**")))]
                while sign in ("and", "or") and self._goes_on(sign):
                    parts.append(self.expression(level + 1))
                if sign == "**" and left.form == "negate" and first.text == "-":
                    message = "'-' binds tighter than '**' in SOFL, so -2 ** 2 is 4"
                    self._s.document.depart(first.span, message, "add brackets")
                left = self._made(sign, first, *parts)
            return left

    def _goes_on(self, sign: str) -> bool:
        more = self._spelling() == sign and not starts_others(self._s, 1)
        return more and bool(self._take_as_spelt())

    def _chain(self, left: Node, first: Token) -> Node:
        links: list[Node] = []
        while _LEVELS.get(sign := self._spelling()) == _RELATION:
            if links and not any({links[-1].form, sign} <= direction for direction in _DIRECTIONS):
                hint = "only a < b < c and a > b > c form a chain; is an 'and' missing?"
                raise self._s.unexpected("the end of the comparison", hint)
            self._take_as_spelt()
            right = self.expression(_RELATION + 1)
            links.append(Node(sign, (left, right), None, (left.span[0], right.span[1])))
            left = right
        return links[0] if len(links) == 1 else self._made("and", first, *links)

    def _operand(self, least: int) -> Node:
        s, first, word = self._s, self._s.peek(), self._spelling()
        if s.accept("-"):
            return self._made("negate", first, self.expression(_POWER + 1))
        if word == "not":
            self._take_as_spelt()
            return self._made("not", first, self.expression(max(least, _NOT)))
        if word in _QUANTIFIERS and s.peek(1).text == "[":
            return self._quantifier()
        compound = {"if": self._if, "let": self._let, "case": self._case}.get(word)
        if compound and (first.text == word or s.peek(1).text not in _LEVELS):
            self._take_as_spelt()
            return compound(first)
        if least <= _RELATION and (words := prose.read(s, *self._unread)):
            return words
        return self._postfix(self._primary(), first)

    def _postfix(self, node: Node, first: Token) -> Node:
        s = self._s
        while node.form != "literal" or isinstance(node.value, SeqValue):
            if s.accept("("):
                node = self._made("apply", first, node, *self._items(")"))
            elif s.sees(".") and s.peek(1).kind == "word" and s.peek(1).span[0] == s.peek().span[1]:
                s.take()
                node = self._made("field", first, node, value=s.take().text)
            else:
                break
        return node

    def _primary(self) -> Node:
        s, first = self._s, self._s.peek()
        if found := types.symbol(s):
            return found
        if first.kind in ("number", "string", "character") or first.text.lower() in _CONSTANTS:
            return self._made("literal", first, value=self._literal(s.take()))
        if s.accept("~"):
            return self._made("initial", first, value=types.name(s, "the name of a store").text)
        if s.accept("("):
            items = self._items(")")
            return items[0] if len(items) == 1 else self._made("tuple", first, *items)
        if s.accept("{", "["):
            return self._collection(first)
        if first.kind != "word" or first.text in _RESERVED or prose.at_outline(s):
            hint = "an operand is missing, or an operator is doubled"
            raise s.unexpected("an expression", hint)
        return self._made("name", first, value=s.take().text)

    def _literal(self, token: Token) -> Value:
        text, document = token.text, self._s.document
        if token.kind == "number":
            if len(text) > limits.NUMBER_DIGITS:
                message = f"the number has more than {limits.NUMBER_DIGITS} digits"
                raise document.error(token.span, "too-large", message, "use a smaller unit")
            return Fraction(text) if "." in text else int(text)
        if token.kind == "character":
            if len(text) == 3:
                return Character(ord(text[1]))
            document.depart(token.span, 'a string is written in "double quotes"')
        elif token.kind != "string":
            self._s.read_as(token, text.lower())
            return _CONSTANTS[text.lower()]
        return SeqValue.of_text(text[1:-1])

    def _item(self) -> Node:
        first, item = self._s.peek(), self._inner()
        return self._made("maplet", first, item, self._inner()) if self._s.accept("->") else item

    def _items(self, closing: str, *earlier: Node) -> list[Node]:
        items = [*earlier]
        while not self._s.accept(closing):
            if items and not self._s.accept(","):
                raise self._s.unexpected(f"',' or '{closing}'", "is a bracket left open?")
            items.append(self._item())
        return items

    def _collection(self, first: Token) -> Node:
        s = self._s
        kind, closing = ("set", "}") if first.text == "{" else ("seq", "]")
        if kind == "set" and s.accept("->"):
            s.expect("}", "the empty map is {->}")
            return self._made("map", first)
        if s.accept(closing):
            return self._made(kind, first)
        item = self._item()
        if s.accept("|"):
            declares = s.peek(1).text == ":" or (s.peek(1).text == "," and s.peek(2).kind == "word")
            binders = self._binders() if declares else []
            filtered = not binders or s.accept_for("&", "&&", "and")
            condition = self._inner() if filtered else self._made("literal", first, value=True)
            s.expect(closing, f"write {first.text}e | x: D & P{closing}")
            return self._made("comprehension", first, condition, item, *binders, value=kind)
        if s.sees("...", "..") or (s.sees(",") and s.peek(1).text in ("...", "..")):
            s.accept(","), s.accept_for("...", ".."), s.accept(",")
            last = self._inner()
            s.expect(closing, f"a range is {first.text}1, ..., n{closing}")
            return self._made(f"{kind} range", first, item, last)
        items = self._items(closing, item)
        return self._made("map" if kind == "set" and item.form == "maplet" else kind, first, *items)

    def _binders(self) -> list[Node]:
        s, binders, names = self._s, list[Node](), list[Token]()
        while not (binders or names) or s.accept(","):
            names.append(types.name(s, "a variable"))
            if s.sees(","):
                continue
            if not s.accept_for(":", "inset", "in"):
                raise s.unexpected("':'", "write x: D, where D is a type or a set")
            if extra := s.accept("inset"):
                s.document.depart(extra.span, "'inset' is not needed after the colon")
            domain = types.tight_type(s) if types.starts_constructor(s) else self._domain()
            binders += [Node("binder", (domain,), name.text, name.span) for name in names]
            names.clear()
        return binders

    def _domain(self) -> Node:
        return Parser(self._s, ",").expression(_RELATION + 1)

    def _quantifier(self) -> Node:
        s, first, kind = self._s, self._s.peek(), self._take_as_spelt()
        s.take()
        binders, hint = self._binders(), f"write {kind}[x: D] | P"
        s.expect("]", hint)
        another = self._spelling() in _QUANTIFIERS and s.peek(1).text == "["
        if not (another or s.accept_for("|", "&", ":")):
            raise s.unexpected("'|'", hint)
        return self._made(kind, first, self.expression(), *binders)

    def _if(self, first: Token) -> Node:
        test = self.expression()
        self._s.expect("then", "write if P then a else b")
        then = self.expression()
        self._s.expect("else", "every 'if' needs an 'else'")
        return self._made("if", first, test, then, self.expression())

    def _let(self, first: Token) -> Node:
        s, hint = self._s, "write let x = e in ..., or let x: D | P in ..."
        bound: Callable[[], Node] = Parser(s, ",", "in").expression
        if s.peek(1).text == ":":
            variable, _ = types.name(s, "a name"), s.take()
            domain = types.tight_type(s) if types.starts_constructor(s) else self._domain()
            if not s.sees("="):
                condition = bound() if s.accept("|") else self._made("literal", first, value=True)
                s.expect("in", hint)
                binder = Node("binder", (domain,), variable.text, variable.span)
                return self._made("choose", first, condition, self.expression(), binder)
        else:
            variable = types.name(s, "a name", hint)
        s.expect("=", hint)
        value = bound()
        with s.nested():
            body = self._let(first) if s.accept(",") else s.expect("in", hint) and self.expression()
        return self._made("let", first, value, body, value=variable.text)

    def _case(self, first: Token) -> Node:
        s, hint = self._s, "write case e of p -> a; default -> b end_case"
        subject, arms = Parser(s, ",", "of").expression(), list[Node]()
        s.expect("of", hint)
        while not arms or (arms[-1].parts[1:] and keyword(s) != "end_case"):
            start, patterns = s.peek(), list[Node]()
            if not s.accept_for("default", "others", "otherwise"):
                while not patterns or s.accept(","):
                    patterns.append(self._domain())
            s.expect("->", hint)
            arms.append(self._made("arm", start, self._inner(), *patterns))
            s.accept(";", ",")
        expect_keyword(s, "end_case", hint)
        return self._made("case", first, subject, *arms)
