"""Parses the text of an effect or of a state's behaviour into untyped actions.

What is no assignment is an `Output` with its text, or a `Send` with no receivers yet.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import chain

from casewright.core import expressions as exp
from casewright.core import limits
from casewright.core.diagnostics import Span
from casewright.core.expressions import Apply, Const, Expr, Var
from casewright.core.machine.c_types import type_named
from casewright.core.machine.numbers import Conversion, MachineInteger
from casewright.core.types import Boolean, Number
from casewright.model.statecharts.semantics import (
    Action,
    Assign,
    Cancel,
    DelayedSend,
    If,
    Output,
    Send,
    Stop,
    flattened,
    rewritten_actions,
)
from casewright.sources.statecharts.action_language import names
from casewright.sources.statecharts.action_language.expressions import (
    LabelScope,
    is_in_words,
    normalised,
    parse_expression,
)
from casewright.sources.statecharts.action_language.guards import parse_guard
from casewright.sources.statecharts.action_language.names import PLACE, VARIABLE
from casewright.sources.statecharts.action_language.side_effects import (
    checked,
    without_side_effects,
)
from casewright.sources.statecharts.readers import labels
from casewright.sources.statecharts.readers.labels import closing_bracket, outside_brackets

_DECLARATION = rf"((?:\w+ ){{1,3}})(?=({VARIABLE}) ?=(?!=))"
_UNTYPED = ("var", "let", "const", "auto", "bool", "_bool", "set")
"""The words that can stand before an assignment, and name no type of number."""
_ASSIGNMENT = re.compile(rf"({PLACE}) ?([-+*/%]?)=(?!=)(.+)")
_ASSIGNMENT_START = re.compile(rf"(?:\w+ +){{0,3}}{PLACE}\s*(?:[-+*/%&|^:]|<<|>>)?=(?!=)")
_ZEROED = re.compile(rf"memset ?\( ?(&?)({VARIABLE}), ?0(?:x0+)?, ?sizeof(?: \2| ?\(\2\)) ?\)")
_DIRECTIVE = re.compile(r"#if(?:n?def)?\b.*")
_ADDRESS_KEPT = re.compile(rf"[^=(]+= ?(?:\([\w *]+\) ?)?& ?({VARIABLE}).*")
_SELF_ASSIGNMENT = re.compile(rf"({PLACE}) *= *\1")
_BROKEN_LINE = re.compile(
    r"(?:(?<=\s[-+*/%&|^?:=])|(?<=\s(?:&&|\|\||<<|>>)))[ \t]*\n"
    r"|\n\s*(?:[-+*%&|?:]|/(?!.*=)|&&|\|\||<<|>>) "
    r"|\n\s*(?:[-+*](?=[0-9(])|[|?]|&&|<<|>>|[-+*/%&|^]?= )"
)
"""A new line beside an operator."""
_BULLET = re.compile(r"\n\s*[-+*] +(.*)")
_SETS_A_FIGURE = re.compile(rf"{PLACE} ?= ?(?:[0-9.]+|(?i:true|false))\s*")
_AND_THEN = re.compile(
    rf"({PLACE} ?:?[-+]?= ?(?:[0-9.]+|true|false|[\w. ]+[-+*/][-+*/\w. ]+?)) (?:and|AND) (.+)"
)
"""An assignment of a number, after which `and` joins statements and no truth values."""
_FLOOR_DIVISION = re.compile(r"// *(?:[0-9(]|(\w+))")
_STEP = re.compile(
    rf"(?:\+\+|--)(?P<before>{VARIABLE})|(?<![\w.*>])(?P<after>{VARIABLE})(?:\+\+|--)"
)
_CALL = re.compile(r"\^?[\w.]+(\s*\(.*\))?")
_SEND = re.compile(r"(?is)(?:\^\s*|(send|raise)\s+)(.+)|(send|raise)\s*\(\s*([^(),&\[+]+?)\s*\)")
_UNMODELLED = re.compile(r'(?s)__unmodelled\("(.*)"\)')
_DELAYED_SEND = re.compile(r'__delay\("(.+)", "(.*)", (&?)"(.*)"\)')
_CANCEL = re.compile(r'__cancel\((?:"(.+)")?\)')
_IF = re.compile(r"if\s*(?=\()")
_ELSE = re.compile(r"[\s;]*else\b(?!\s*=)")
_IF_THEN = re.compile(
    r"(?is)if\b\s*(?P<test>(?:(?!\bif\b).)+?)\s*(?:\bthen\b|\n)(?P<then>(?:(?!\bif\b).)*?)"
    r"(?:\belse\b(?P<otherwise>(?:(?!\bif\b).)*?))?(?<![.^])(?<!send )\b(?:end ?if|end|fi)\b"
)
_BRANCHING = re.compile(r"(?is)(if|while|for|foreach|else)\b(?!\s*=|\.|->)|switch\s*\(.*\{|do\s*\{")
_NOT_AS_IN_C = re.compile(
    r"(?is)\s*(then\b|do\b|:)|.*(?<![.^])(?<!send )\b(end ?if|fi)\b|.*[;\n]\s*end\s*([;\n]|$)"
)
"""What follows the brackets of an `if` that is written with `then`, a colon or `end`."""
_END = re.compile(r"(?i)(?<![.^])(?<!send )(?<!raise )\b(end\s?(if|while|for)?|fi)\s*(?=[;\n]|$)")
_NOTHING = re.compile(r"(?i)\(?(no-?op|none|nil|nothing|-)\)?")
_NEXT_SEND = re.compile(r"\s\^\w+")
_JUMP = re.compile(r"return\b.*|goto \w+|break|continue")
_LONGEST_BLOCK = 2000


def parse_actions(text: str, scope: LabelScope) -> tuple[Action, ...]:
    """The actions in a text, in order. Each call that they read is numbered, from `adc()#1`."""
    return _with_jumps_stopped((*_StatementParser(scope).block(labels.uncommented(text), 0),))


def _with_jumps_stopped(
    actions: tuple[Action, ...], *, is_last: bool = True, is_inner: bool = False
) -> tuple[Action, ...]:
    """The actions, with a stop for each `return` in a branch that would skip what follows."""
    result: list[Action] = []
    for number, action in enumerate(actions, 1):
        ends = is_last and number == len(actions)
        if isinstance(action, If):
            inside = partial(_with_jumps_stopped, is_last=ends, is_inner=True)
            result.append(If(action.test, inside(action.then), inside(action.otherwise)))
        elif is_inner and not ends and isinstance(action, Output) and _JUMP.fullmatch(action.text):
            why = f"`{action.text}` before further actions is not modelled; put those after else"
            result.append(Stop("unmodelled", why))
        else:
            result.append(action)
    return (*result,)


def statements_in(text: str) -> list[str]:
    """The texts of the outermost statements."""
    return [
        statement
        for statement, _ in _StatementParser(LabelScope()).split(labels.uncommented(text), 0)
    ]


def is_branching(text: str) -> bool:
    """Whether an action that is not understood is a loop, or depends on a condition."""
    return _BRANCHING.match(text) is not None


class _StatementParser:
    def __init__(self, scope: LabelScope) -> None:
        self._scope, self._readings = scope, Counter[str]()

    def block(self, text: str, depth: int) -> Iterator[Action]:
        return chain.from_iterable(actions for _, actions in self.split(text, depth))

    def split(self, text: str, depth: int) -> Iterator[tuple[str, tuple[Action, ...]]]:
        """The text of each statement, with its actions."""
        while text := text.lstrip("; \t\n"):
            actions, rest = self._statement(text, depth)
            yield text[: len(text) - len(rest)].strip("; \t\n"), actions
            text = rest

    def _statement(self, text: str, depth: int) -> tuple[tuple[Action, ...], str]:
        """The actions of the first statement, and the text after it."""
        if depth < limits.DIAGRAM_NESTING:
            if text.startswith("{") and text[: (end := closing_bracket(text))].endswith("}"):
                return (*self.block(text[1 : end - 1], depth + 1),), text[end:]
            if (keyword := _IF.match(text)) and (parsed := self._if(text[keyword.end() :], depth)):
                return parsed
            if block := _IF_THEN.match(text[:_LONGEST_BLOCK]):
                test = self._test(block["test"])
                then, otherwise = (
                    (*self.block(block[part] or "", depth + 1),) for part in ("then", "otherwise")
                )
                return test(then, otherwise), text[block.end() :]
        end = self._end_of_simple(text)
        if is_branching(text[:end]):
            end = _end_of_block(text, end)
            return (Output(labels.one_line(text[:end].replace("\n", "; "))),), text[end:]
        if doubt := next(self._doubtful_bullets(text[:end]), None):
            why = f"`{doubt}` may be an action, or go on with the line before; "
            why += "end that line with `;`, or with the sign"
            return (Stop("unmodelled", why),), text[end:]
        parts = self._listed(labels.one_line(text[:end]))
        return (*chain.from_iterable(map(self._simple, parts)),), text[end:]

    def _end_of_simple(self, text: str) -> int:
        """Where a statement ends: at `;`, at a new line, or at a `^m` that is no exclusive or."""
        for index, character in outside_brackets(text):
            if character == ";":
                return index
            if character == "\n":
                goes_on = _ASSIGNMENT_START.match(text) and _BROKEN_LINE.match(text, index)
                if not goes_on or self._starts_an_item(text, index):
                    return index
            elif (send := _NEXT_SEND.match(text, index)) and not (
                _SELF_ASSIGNMENT.fullmatch(text, 0, index)
                or (self._is_declared(send[0][2:]) and "=" in text[:index])
            ):
                return index
        return len(text)

    def _starts_an_item(self, text: str, newline: int) -> bool:
        """Whether the sign after a new line is the bullet of a list, and no operator."""
        if not (bullet := _BULLET.match(text, newline)):
            return False
        item = bullet[1].partition(";")[0].strip()
        if self._is_call(item):
            return bool(_SETS_A_FIGURE.fullmatch(text, 0, newline))
        return bool(_SEND.fullmatch(item) or self._assignment(item))

    def _doubtful_bullets(self, statement: str) -> Iterator[str]:
        """The lines such as `- beep()` that a statement goes on with, though they may be items."""
        breaks = (index for index, character in outside_brackets(statement) if character == "\n")
        bullets = filter(None, (_BULLET.match(statement, index) for index in breaks))
        return (bullet[0].strip() for bullet in bullets if self._is_call(bullet[1].strip()))

    def _is_call(self, text: str) -> bool:
        return bool(_CALL.fullmatch(text)) and text.endswith(")")

    def _is_declared(self, word: str) -> bool:
        return word[0].isdigit() or word in self._scope.names.constants or self._is_variable(word)

    def _is_variable(self, word: str) -> bool:
        return word in self._scope.names.types or word in self._scope.assigned

    def _if(self, text: str, depth: int) -> tuple[tuple[Action, ...], str] | None:
        """C's `if`, from its bracket on; or None if it is written otherwise."""
        end = closing_bracket(text)
        rest = _after_comment(text[end:])
        if not rest.startswith("{") and (
            not rest or _NOT_AS_IN_C.match(rest) or rest[0] in "&|<>=!"
        ):
            return None
        test = self._test(text[:end])
        then, rest = self._statement(rest, depth + 1)
        otherwise: tuple[Action, ...] = ()
        if (keyword := _ELSE.match(rest)) and (rest := _after_comment(rest[keyword.end() :])):
            otherwise, rest = self._statement(rest, depth + 1)
        return test(then, otherwise), rest

    def _test(
        self, text: str
    ) -> Callable[[tuple[Action, ...], tuple[Action, ...]], tuple[Action, ...]]:
        """A function from the two branches to the actions that choose between them."""
        test = parse_guard(text, self._scope).rewritten(self._numbering())
        return lambda then, otherwise: checked(
            test.requirements, If(test.value, test.effects + then, test.effects + otherwise)
        )

    def _numbering(self) -> Callable[[Expr], Expr]:
        """A function that numbers the calls of one statement, by where each is written."""
        numbered: dict[tuple[str, Span], str] = {}

        def rename(node: Expr) -> Expr | None:
            if not (isinstance(node, Var) and names.is_read_anew(node.name)):
                return None
            if (node.name, node.span) not in numbered:
                self._readings[node.name] += 1
                numbered[node.name, node.span] = names.reading(node.name, self._readings[node.name])
            return replace(node, name=numbered[node.name, node.span])

        return lambda expr: exp.rewritten(expr, rename)

    def _listed(self, statement: str) -> list[str]:
        """The statements that commas or `and` join. Prose with commas stays whole."""
        first = []
        while both := _AND_THEN.fullmatch(statement):
            first.append(both[1])
            statement = both[2]
        parts = labels.split_top_level(statement, ",")
        return first + (parts if parts[1:] and all(map(self._is_code, parts)) else [statement])

    def _simple(self, text: str) -> tuple[Action, ...]:
        if not text or _NOTHING.fullmatch(text):
            return ()
        if stop := _UNMODELLED.fullmatch(text):
            return (Stop("unmodelled", stop[1]),)
        if (kept := _ADDRESS_KEPT.fullmatch(text)) and self._is_variable(kept[1]):
            return (Stop("unmodelled", f"a pointer to `{kept[1]}` is not modelled"),)
        if _DIRECTIVE.fullmatch(text):
            return (Stop("unmodelled", f"`{text}` is not applied; keep the lines that count"),)
        if zeroed := self._zeroed(normalised(text)):
            return zeroed
        if delayed := _DELAYED_SEND.fullmatch(text):
            return (DelayedSend(delayed[1], delayed[2], delayed[4], bool(delayed[3])),)
        if cancel := _CANCEL.fullmatch(text):
            return (Cancel(cancel[1]),)
        if actions := self._assignment(re.sub(r"^(?:[-+] |\(void\) ?)", "", text)):
            return rewritten_actions(actions, self._numbering())
        if sent := _SEND.fullmatch(text):
            is_raised = (sent[1] or sent[3] or "").lower() == "raise"
            return (Send(sent[2] or sent[4], (), is_raised=is_raised),)
        return self._conditional(text) or self._call(text)

    def _zeroed(self, text: str) -> tuple[Action, ...]:
        """The assignments of a `memset` that clears a whole declared number, or array of them."""
        if not (call := _ZEROED.fullmatch(text)):
            return ()
        types, name = self._scope.names.types, call[2]
        if name in self._scope.arrays:
            places = [place for place in types if place.startswith(f"{name}[")]
        else:
            places = [name] if call[1] else []
        if not all(isinstance(types.get(place), Number | Boolean) for place in places):
            return ()
        return (*(Assign(place, Const(0)) for place in places),)

    def _call(self, text: str) -> tuple[Action, ...]:
        """An output. For `put(buf[n++])`, it is `put(buf[n])` and then `n++`."""
        steps = [*_STEP.finditer(text)] if _CALL.fullmatch(text) else []
        words, code = names.words_in(text), names.without_strings(text)
        is_certain = len(steps) == len(_STEP.findall(code)) and not re.search(r"[?&|]", code)
        if not (steps and is_certain and all(words.count(s[0].strip("+-")) == 1 for s in steps)):
            return (Output(text),)
        output = Output(_STEP.sub(r"\g<before>\g<after>", text))
        before = (self._assignment(step[0]) for step in steps if step["before"])
        after = (self._assignment(step[0]) for step in steps if step["after"])
        return (*chain(*before), output, *chain(*after))

    def _conditional(self, text: str) -> tuple[Action, ...]:
        """The actions of a statement `test ? this() : that()`, or none if it is no such."""
        parts = labels.split_top_level(text, "?:") if "?" in text else []
        if len(parts) != 3 or not all(map(self._is_code, parts[1:])):
            return ()
        if not parse_expression(normalised(parts[0]), self._scope) or _ASSIGNMENT.match(text):
            return ()
        return self._test(parts[0])(self._simple(parts[1]), self._simple(parts[2]))

    def _is_code(self, text: str) -> bool:
        is_call = _CALL.fullmatch(text) and not self._is_declared(text)
        return bool(is_call or _SEND.fullmatch(text) or self._assignment(text))

    def _assignment(self, text: str) -> tuple[Action, ...]:
        """The changes that a statement makes, or none if it is no assignment that can be read."""
        if not re.search(r"=|\+\+|--", text) or self._divides_as_python(text):
            return ()
        plain, kind = normalised(text).replace(":=", "="), None
        if (local := re.match(_DECLARATION, plain)) and "static" not in local[1].split():
            kind = type_named(local[1], self._scope.names.target)
            if kind or local[1].split()[-1].lower() in _UNTYPED:
                plain = plain[local.end() :]
        expr = _in_words(plain, self._scope) or parse_expression(plain, self._scope, assigns=True)
        if not (isinstance(expr, Apply) and expr.name == "store"):
            return ()
        place, value = expr.arguments
        has_fraction = any(isinstance(c, Fraction) for c in exp.constants_in(value))
        if kind and (has_fraction or kind != self._scope.names.target.signed_int):
            name = f"{kind}_t" if isinstance(kind, MachineInteger) else kind
            cast = Apply("convert", (value,), Conversion(kind, f"({name}){{}}"))
            expr = replace(expr, arguments=(place, cast))
        pure = without_side_effects(expr, self._scope)
        assigned = (a.variable for a in flattened(pure.effects) if isinstance(a, Assign))
        return (
            ()
            if any(map(names.is_unknown, assigned))
            else checked(pure.requirements, *pure.effects)
        )

    def _divides_as_python(self, text: str) -> bool:
        """Whether a `//` is followed by a divisor, and so starts no comment."""
        match = _FLOOR_DIVISION.search(names.without_strings(text))
        return bool(match and (not match[1] or self._is_declared(match[1])))


def _after_comment(text: str) -> str:
    """The text from its first statement on. Where one is to begin, `//` cannot divide."""
    return re.sub(r"^\s*(?://.*\s*)*", "", text)


def _in_words(statement: str, scope: LabelScope) -> Expr | None:
    """An assignment whose value is in the predicate syntax, as in `ok = a and b` or `s = "on"`."""
    match = _ASSIGNMENT.fullmatch(statement)
    if not (match and is_in_words(statement, scope)):
        return None
    target, value = (parse_expression(match[part].strip(), scope) for part in (1, 3))
    return target and value and Apply("store", (target, value), (match[2] or None, False))


def _end_of_block(text: str, first: int) -> int:
    """The end of a loop or conditional that is not read, whose first line ends at `first`."""
    line = text[:first].rstrip()
    if line.endswith("}"):
        return first
    if ends := [*_END.finditer(text)]:
        return ends[-1].end()
    is_as_in_c = re.fullmatch(
        r"(?is)\w+\s*\(.*[^):\s](?<!\bthen)(?<!\bdo)|\w+\s*\(.*\)\s*\w.*", line
    )
    return first if is_as_in_c else len(text)
