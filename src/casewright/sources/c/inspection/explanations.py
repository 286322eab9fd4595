"""Lists the decisions and paths of a function, and the tests that lead to each decision."""

import re
from collections.abc import Iterator, Sequence

from casewright.coverage.outline import ParsedScope
from casewright.coverage.scoring.paths import score_function
from casewright.model.explanations import DecisionExplanation, FunctionExplanation
from casewright.sources.c.reporting.function_outline import FunctionOutline
from casewright.sources.c.syntax.tree import JUMPS, Block, Decision, Statement
from casewright.sources.c.unit_file import UnitFile


def explain_function(file: UnitFile, scope: ParsedScope) -> FunctionExplanation | None:
    if not (function := score_function(file, scope)):
        return None
    tests = dict(_LeadingTests(file.outlines[scope]).in_block(scope.node.body, ()))
    decisions = (
        DecisionExplanation(
            d.text, d.extent, d.text, " && ".join(tests[d.statement.node]) or "True"
        )
        for d in filter(file.exclusions.counts, scope.decisions)
    )
    return FunctionExplanation(
        name=scope.name,
        place=file.place(scope.lines.start),
        decisions=tuple(decisions),
        paths=tuple(sorted(function.paths, key=lambda path: (path.lines[0].start, path.digits))),
        uncut=function.uncut,
    )


class _LeadingTests:
    """Finds the tests that every run has passed on its way to a statement, each as it was then."""

    def __init__(self, outline: FunctionOutline) -> None:
        self._outline = outline

    def in_block(
        self, block: Block, passed: Sequence[str], switch: Statement | None = None
    ) -> Iterator[tuple[Statement, Sequence[str]]]:
        at_entry, labels = passed, list[Statement]()
        falls_through, previous = False, None
        for statement in block.statements:
            if statement.kind == "label" or (statement.is_label and not switch):
                passed = at_entry = ()
            elif statement.is_label and switch:
                if not (previous and previous.is_label):
                    labels, falls_through = [], bool(previous and previous.kind not in JUMPS)
                labels.append(statement)
                passed = (*at_entry, *([] if falls_through else self._selection(switch, labels)))
            yield statement, passed
            yield from self._inside(statement, passed)
            passed, previous = self._after(statement, passed), statement

    def _inside(
        self, statement: Statement, passed: Sequence[str]
    ) -> Iterator[tuple[Statement, Sequence[str]]]:
        if statement.kind == "switch":
            yield from self.in_block(statement.blocks[0], passed, statement)
            return
        test = None if statement.kind == "do" else statement.test
        for block, value in zip(statement.blocks, (True, False), strict=False):
            yield from self.in_block(block, (*passed, *self._test(test, value)))

    def _after(self, statement: Statement, passed: Sequence[str]) -> Sequence[str]:
        inside = (each for block in statement.blocks for each in block.walk())
        if any(each.kind == "label" for each in inside):
            return ()
        if statement.kind == "if":
            leaves = [
                bool(b.statements) and b.statements[-1].kind in JUMPS for b in statement.blocks
            ]
            if leaves.count(True) == 1:
                return (*passed, *self._test(statement.test, not leaves[0]))
        return passed

    def _test(self, test: Decision | None, value: bool) -> list[str]:
        if not test or not test.conditions:
            return []
        text = self._outline.locate(test.span).text
        if not value and _is_negation(text):
            return [text[1:].lstrip()]
        if not value:
            return [f"!{text}" if text.isidentifier() else f"!({text})"]
        return [f"({text})" if "||" in text or "?" in text else text]

    def _selection(self, switch: Statement, labels: Sequence[Statement]) -> list[str]:
        def text(statement: Statement, keyword: str) -> str:
            return self._outline.locate(statement.header).text.removeprefix(keyword).strip(" :")

        subject = text(switch, "switch")
        subject = (
            subject[1:-1]
            if subject[1:-1].replace("->", "").replace(".", "").isidentifier()
            else subject
        )
        if any(label.kind == "default" for label in labels):
            others = (label for label in switch.cases if label not in labels)
            return [f"{subject} != {text(label, 'case')}" for label in others]
        choices = " || ".join(f"{subject} == {text(label, 'case')}" for label in labels)
        return [f"({choices})" if labels[1:] else choices]


def _is_negation(text: str) -> bool:
    """Whether a test is `!` before a name, a member, an element, a call or parentheses."""
    changes = 1
    while changes:
        text, changes = re.subn(r"\([^()\"']*\)|\[[^][\"']*\]", "_", text)
    return bool(re.fullmatch(r"!\s*(\w|\.|->)+", text))
