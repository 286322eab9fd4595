"""Parses expressions and predicates, by precedence climbing."""

from fractions import Fraction

from casewright.core import limits
from casewright.core.values import Character, Mark, SeqValue, Value
from casewright.sources.sofl.syntax import prose, types
from casewright.sources.sofl.syntax.keywords import expect_keyword, keyword
from casewright.sources.sofl.syntax.scanner import SoflScanner, SoflToken
from casewright.sources.sofl.syntax.tree import SoflNode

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


def starts_others(scanner: SoflScanner, skip: int = 0) -> int:
    """How many tokens spell `others` here, as the guard of a last scenario; 0 if none do."""
    first, second, third = (scanner.peek(skip + ahead).text.lower() for ahead in range(3))
    if (first, second) == ("other", "s") and third in (":", "&&"):
        return 2
    return first == "others" or (first in ("other", "otherwise") and second in (":", "&&"))


class SoflParser:
    """Parses one expression. Outside brackets, the signs in `unread` are left for the caller."""

    def __init__(self, scanner: SoflScanner, *unread: str) -> None:
        self._scanner, self._unread = scanner, unread

    def _list_item(self) -> SoflNode:
        """An expression in a list, where a comma does not mean `and`."""
        return SoflParser(self._scanner, ",").expression()

    def _node(
        self, form: str, first: SoflToken, *parts: SoflNode, value: object = None
    ) -> SoflNode:
        return SoflNode(form, parts, value, self._scanner.since(first))

    def _true(self, first: SoflToken) -> SoflNode:
        return self._node("literal", first, value=True)

    def _spelling(self) -> str:
        """The next token in its proper spelling, or "" if it is left for the caller."""
        text = self._scanner.peek().text
        return "" if text in self._unread else _OTHER_SPELLINGS.get(text, text.lower())

    def _take_as_spelt(self) -> str:
        word = self._spelling()
        self._scanner.read_as(self._scanner.take(), word)
        return word

    def expression(self, least: int = 1) -> SoflNode:
        """An expression whose operators have a precedence of at least `least`."""
        first = self._scanner.peek()
        with self._scanner.nested():
            left = self._operand(least)
            while (level := _LEVELS.get(self._spelling(), 0)) >= least:
                if starts_others(self._scanner, 1):
                    break
                if level == _RELATION:
                    left = self._chain(left, first)
                    continue
                sign = self._take_as_spelt()
                parts = [left, self.expression(level + (sign not in ("=>", "**")))]
                while sign in ("and", "or") and self._accept_repeat(sign):
                    parts.append(self.expression(level + 1))
                if sign == "**" and left.form == "negate" and first.text == "-":
                    message = "'-' binds tighter than '**' in SOFL, so -2 ** 2 is 4"
                    self._scanner.document.depart(first.span, message, "add brackets")
                left = self._node(sign, first, *parts)
            return left

    def _accept_repeat(self, sign: str) -> bool:
        more = self._spelling() == sign and not starts_others(self._scanner, 1)
        return more and bool(self._take_as_spelt())

    def _chain(self, left: SoflNode, first: SoflToken) -> SoflNode:
        """A comparison, or the conjunction that a chain such as `a < b <= c` stands for."""
        links: list[SoflNode] = []
        while _LEVELS.get(sign := self._spelling()) == _RELATION:
            if links and not any({links[-1].form, sign} <= direction for direction in _DIRECTIONS):
                hint = "only a < b < c and a > b > c form a chain; is an 'and' missing?"
                raise self._scanner.unexpected("the end of the comparison", hint)
            self._take_as_spelt()
            right = self.expression(_RELATION + 1)
            links.append(SoflNode(sign, (left, right), None, (left.span[0], right.span[1])))
            left = right
        return links[0] if len(links) == 1 else self._node("and", first, *links)

    def _operand(self, least: int) -> SoflNode:
        scanner, first, word = self._scanner, self._scanner.peek(), self._spelling()
        if scanner.accept("-"):
            return self._node("negate", first, self.expression(_POWER + 1))
        if word == "not":
            self._take_as_spelt()
            return self._node("not", first, self.expression(max(least, _NOT)))
        if word in _QUANTIFIERS and scanner.peek(1).text == "[":
            return self._quantifier()
        compound = {"if": self._if, "let": self._let, "case": self._case}.get(word)
        if compound and (first.text == word or scanner.peek(1).text not in _LEVELS):
            self._take_as_spelt()
            return compound(first)
        if least <= _RELATION and (words := prose.accept_prose(scanner, *self._unread)):
            return words
        return self._postfix(self._primary(), first)

    def _postfix(self, node: SoflNode, first: SoflToken) -> SoflNode:
        scanner = self._scanner
        while node.form != "literal" or isinstance(node.value, SeqValue):
            if scanner.accept("("):
                node = self._node("apply", first, node, *self._items(")"))
            elif scanner.sees(".") and self._is_field_next():
                scanner.take()
                node = self._node("field", first, node, value=scanner.take().text)
            else:
                break
        return node

    def _is_field_next(self) -> bool:
        dot, word = self._scanner.peek(), self._scanner.peek(1)
        return word.kind == "word" and word.span[0] == dot.span[1]

    def _primary(self) -> SoflNode:
        scanner, first = self._scanner, self._scanner.peek()
        if found := types.symbol(scanner):
            return found
        if first.kind in ("number", "string", "character") or first.text.lower() in _CONSTANTS:
            return self._node("literal", first, value=self._literal(scanner.take()))
        if scanner.accept("~"):
            store = types.name(scanner, "the name of a store")
            return self._node("initial", first, value=store.text)
        if scanner.accept("("):
            items = self._items(")")
            return items[0] if len(items) == 1 else self._node("tuple", first, *items)
        if scanner.accept("{", "["):
            return self._collection(first)
        if first.kind != "word" or first.text in _RESERVED or prose.at_outline(scanner):
            hint = "an operand is missing, or an operator is doubled"
            raise scanner.unexpected("an expression", hint)
        return self._node("name", first, value=scanner.take().text)

    def _literal(self, token: SoflToken) -> Value:
        text, document = token.text, self._scanner.document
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
            self._scanner.read_as(token, text.lower())
            return _CONSTANTS[text.lower()]
        return SeqValue.of_text(text[1:-1])

    def _item(self) -> SoflNode:
        first, item = self._scanner.peek(), self._list_item()
        if self._scanner.accept("->"):
            return self._node("maplet", first, item, self._list_item())
        return item

    def _items(self, closing: str, *earlier: SoflNode) -> list[SoflNode]:
        items = [*earlier]
        while not self._scanner.accept(closing):
            if items and not self._scanner.accept(","):
                raise self._scanner.unexpected(f"',' or '{closing}'", "is a bracket left open?")
            items.append(self._item())
        return items

    def _collection(self, first: SoflToken) -> SoflNode:
        scanner = self._scanner
        kind, closing = ("set", "}") if first.text == "{" else ("seq", "]")
        if kind == "set" and scanner.accept("->"):
            scanner.expect("}", "the empty map is {->}")
            return self._node("map", first)
        if scanner.accept(closing):
            return self._node(kind, first)
        item = self._item()
        if scanner.accept("|"):
            second = scanner.peek(1).text
            declares = second == ":" or (second == "," and scanner.peek(2).kind == "word")
            binders = self._binders() if declares else []
            filtered = not binders or scanner.accept_for("&", "&&", "and")
            condition = self._list_item() if filtered else self._true(first)
            scanner.expect(closing, f"write {first.text}e | x: D & P{closing}")
            return self._node("comprehension", first, condition, item, *binders, value=kind)
        if scanner.peek(1 if scanner.sees(",") else 0).text in ("...", ".."):
            scanner.accept(","), scanner.accept_for("...", ".."), scanner.accept(",")
            last = self._list_item()
            scanner.expect(closing, f"a range is {first.text}1, ..., n{closing}")
            return self._node(f"{kind} range", first, item, last)
        items = self._items(closing, item)
        return self._node("map" if kind == "set" and item.form == "maplet" else kind, first, *items)

    def _binders(self) -> list[SoflNode]:
        scanner, binders, names = self._scanner, list[SoflNode](), list[SoflToken]()
        while not (binders or names) or scanner.accept(","):
            names.append(types.name(scanner, "a variable"))
            if scanner.sees(","):
                continue
            if not scanner.accept_for(":", "inset", "in"):
                raise scanner.unexpected("':'", "write x: D, where D is a type or a set")
            if extra := scanner.accept("inset"):
                scanner.document.depart(extra.span, "'inset' is not needed after the colon")
            domain = self._domain()
            binders += [SoflNode("binder", (domain,), name.text, name.span) for name in names]
            names.clear()
        return binders

    def _domain(self) -> SoflNode:
        scanner = self._scanner
        return types.tight_type(scanner) if types.starts_constructor(scanner) else self._term()

    def _term(self) -> SoflNode:
        return SoflParser(self._scanner, ",").expression(_RELATION + 1)

    def _quantifier(self) -> SoflNode:
        scanner, first, kind = self._scanner, self._scanner.peek(), self._take_as_spelt()
        scanner.take()
        binders, hint = self._binders(), f"write {kind}[x: D] | P"
        scanner.expect("]", hint)
        another = self._spelling() in _QUANTIFIERS and scanner.peek(1).text == "["
        if not (another or scanner.accept_for("|", "&", ":")):
            raise scanner.unexpected("'|'", hint)
        return self._node(kind, first, self.expression(), *binders)

    def _if(self, first: SoflToken) -> SoflNode:
        test = self.expression()
        self._scanner.expect("then", "write if P then a else b")
        then = self.expression()
        self._scanner.expect("else", "every 'if' needs an 'else'")
        return self._node("if", first, test, then, self.expression())

    def _let(self, first: SoflToken) -> SoflNode:
        scanner, hint = self._scanner, "write let x = e in ..., or let x: D | P in ..."
        bound = SoflParser(scanner, ",", "in").expression
        if scanner.peek(1).text == ":":
            variable, _ = types.name(scanner, "a name"), scanner.take()
            domain = self._domain()
            if not scanner.sees("="):
                condition = bound() if scanner.accept("|") else self._true(first)
                scanner.expect("in", hint)
                binder = SoflNode("binder", (domain,), variable.text, variable.span)
                return self._node("choose", first, condition, self.expression(), binder)
        else:
            variable = types.name(scanner, "a name", hint)
        scanner.expect("=", hint)
        value = bound()
        with scanner.nested():
            if not (more := scanner.accept(",")):
                scanner.expect("in", hint)
            body = self._let(first) if more else self.expression()
        return self._node("let", first, value, body, value=variable.text)

    def _case(self, first: SoflToken) -> SoflNode:
        scanner, hint = self._scanner, "write case e of p -> a; default -> b end_case"
        subject, arms = SoflParser(scanner, ",", "of").expression(), list[SoflNode]()
        scanner.expect("of", hint)
        while not arms or (arms[-1].parts[1:] and keyword(scanner) != "end_case"):
            start, patterns = scanner.peek(), list[SoflNode]()
            if not scanner.accept_for("default", "others", "otherwise"):
                while not patterns or scanner.accept(","):
                    patterns.append(self._term())
            scanner.expect("->", hint)
            arms.append(self._node("arm", start, self._list_item(), *patterns))
            scanner.accept(";", ",")
        expect_keyword(scanner, "end_case", hint)
        return self._node("case", first, subject, *arms)
