"""Parses the text of an effect or of a state's behaviour into untyped actions.

What is no assignment is an `Output` with its text, or a `Send` with no receivers yet.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

from casewright.core import expressions as exp
from casewright.core import limits
from casewright.core.diagnostics import Span
from casewright.core.expressions import Apply, Expr, Var
from casewright.core.machine.c_types import type_named
from casewright.core.machine.numbers import Conversion, MachineInteger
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
from casewright.sources.statecharts.action_language.names import VARIABLE
from casewright.sources.statecharts.action_language.side_effects import without_side_effects
from casewright.sources.statecharts.readers import labels
from casewright.sources.statecharts.readers.labels import outside_brackets

_PLACE = rf"{VARIABLE}(?:\[[^\]]*\][\w.]*)*"
_LOCAL = re.compile(rf"((?:\w+ ){{1,3}})(?={VARIABLE} ?=(?!=))")
_ASSIGNMENT = re.compile(rf"({_PLACE}) ?([-+*/%]?)=(?!=)(.+)")
_WRITTEN = re.compile(
    rf"(?<![\w.])({_PLACE})\s*(?:(?:[-+*/%&|^:]|<<|>>)?=(?!=)|\+\+|--)"
    rf"|(?:\+\+|--|[(,]\s*&)({_PLACE})"
)
_CALL = re.compile(r"\^?[\w.]+(\s*\(.*\))?")
_SEND = re.compile(r"(?is)(?:\^\s*|(send|raise)\s+)(.+)|(send|raise)\s*\(\s*([^(),]+?)\s*\)")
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


def assigned_names(text: str) -> list[str]:
    """The variables that an action which is not understood may change."""
    code = re.sub(r""""[^"]*"|'[^']*'""", "", normalised(text))
    return [before or after for before, after in _WRITTEN.findall(code)]


def is_branching(text: str) -> bool:
    """Whether an action that is not understood is a loop, or depends on a condition."""
    return _BRANCHING.match(text) is not None


def _closing(text: str) -> int:
    """The position after the bracket that closes the one with which the text begins."""
    return next((index for index, _ in outside_brackets(text) if index), len(text))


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
            if text.startswith("{") and text[: (end := _closing(text))].endswith("}"):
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
        parts = self._split_at_commas(labels.one_line(text[:end]))
        return (*chain.from_iterable(map(self._simple, parts)),), text[end:]

    def _end_of_simple(self, text: str) -> int:
        """Where a statement ends: at `;`, at a new line, or at a `^m` that is no exclusive or."""
        for index, character in outside_brackets(text):
            if character in ";\n":
                return index
            if (send := _NEXT_SEND.match(text, index)) and not (
                self._is_declared(send[0][2:]) and "=" in text[:index]
            ):
                return index
        return len(text)

    def _is_declared(self, word: str) -> bool:
        known = self._scope.names
        return (
            word[0].isdigit()
            or word in known.types
            or word in known.constants
            or word in self._scope.assigned
        )

    def _if(self, text: str, depth: int) -> tuple[tuple[Action, ...], str] | None:
        """C's `if`, from its bracket on; or None if it is written otherwise."""
        end = _closing(text)
        rest = text[end:].lstrip()
        if not rest.startswith("{") and (
            not rest or _NOT_AS_IN_C.match(rest) or rest[0] in "&|<>=!"
        ):
            return None
        test = self._test(text[:end])
        then, rest = self._statement(rest, depth + 1)
        otherwise: tuple[Action, ...] = ()
        if (keyword := _ELSE.match(rest)) and (rest := rest[keyword.end() :].lstrip()):
            otherwise, rest = self._statement(rest, depth + 1)
        return test(then, otherwise), rest

    def _test(
        self, text: str
    ) -> Callable[[tuple[Action, ...], tuple[Action, ...]], tuple[Action, ...]]:
        """A function from the two branches to the actions that choose between them."""
        test = parse_guard(text, self._scope).rewritten(self._numbering())
        return lambda then, otherwise: test.checked(
            If(test.value, test.effects + then, test.effects + otherwise)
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

    def _split_at_commas(self, statement: str) -> list[str]:
        """The parts between its commas if all are code. Prose stays whole."""
        parts = labels.split_top_level(statement, ",")
        if len(parts) < 2:
            return [statement]
        is_code = (_CALL.fullmatch(p) or _SEND.fullmatch(p) or self._assignment(p) for p in parts)
        return parts if all(is_code) else [statement]

    def _simple(self, text: str) -> tuple[Action, ...]:
        if not text or _NOTHING.fullmatch(text):
            return ()
        if stop := _UNMODELLED.fullmatch(text):
            return (Stop("unmodelled", stop[1]),)
        if delayed := _DELAYED_SEND.fullmatch(text):
            return (DelayedSend(delayed[1], delayed[2], delayed[4], bool(delayed[3])),)
        if cancel := _CANCEL.fullmatch(text):
            return (Cancel(cancel[1]),)
        if actions := self._assignment(text):
            return rewritten_actions(actions, self._numbering())
        if sent := _SEND.fullmatch(text):
            is_raised = (sent[1] or sent[3] or "").lower() == "raise"
            return (Send(sent[2] or sent[4], (), is_raised=is_raised),)
        return (Output(text),)

    def _assignment(self, text: str) -> tuple[Action, ...]:
        """The changes that a statement makes, or none if it is no assignment that can be read."""
        if not re.search(r"=|\+\+|--", text):
            return ()
        plain, kind = normalised(text).replace(":=", "="), None
        if local := _LOCAL.match(plain):
            kind = type_named(local[1], self._scope.names.target)
            if kind or local[1].split()[-1] in ("var", "let", "const", "auto", "bool"):
                plain = plain[local.end() :]
        expr = _in_words(plain, self._scope) or parse_expression(plain, self._scope, assigns=True)
        if not (isinstance(expr, Apply) and expr.name == "store"):
            return ()
        if isinstance(kind, MachineInteger) and kind != self._scope.names.target.signed_int:
            cast = Apply("convert", expr.arguments[1:], Conversion(kind, f"({kind}_t){{}}"))
            expr = replace(expr, arguments=(expr.arguments[0], cast))
        pure = without_side_effects(expr, self._scope)
        assigned = (a.variable for a in flattened(pure.effects) if isinstance(a, Assign))
        return () if any(map(names.is_unknown, assigned)) else pure.checked(*pure.effects)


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
