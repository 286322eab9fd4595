"""What the constants in a function's tests rule out."""

from collections.abc import Callable

from casewright.core.values import listed
from casewright.sources.c.reporting.forms import Form
from casewright.sources.c.syntax.short_circuit import EvaluationGraph
from casewright.sources.c.syntax.tree import JUMPS, LOOPS, Block, Decision, Span, Statement


class ConstantFacts:
    """The code that constants keep from running, each with the reason. `quote` gives its words.

    A label may be reached from anywhere. If a run contradicts a reason, nothing rests on it.
    """

    def __init__(self, form: Form, quote: Callable[[Span], str]) -> None:
        self._function, self._quote = form.function, quote
        self.unreachable: dict[Statement, str] = {}
        self.never_evaluated: dict[Decision, str] = {}
        self.never_selected: dict[Statement, str] = {}
        """Labels, and each `switch` in which some case always matches."""
        self.never_taken: dict[Statement, str] = {}
        """The same, less each label that shares its branch with a later one that is selected."""
        for switch in (s for s in self._function.body.walk() if s.constant is not None):
            self._find_never_selected(switch, form)
        if self.never_selected or any(decision.constants for decision in self._function.decisions):
            self._block(self._function.body, None)
            for statement in self._function.body.walk():
                self._find_skipped(statement.every_decision)
            self._yield_to_runs(form)

    def in_words(self, decision: Decision) -> str | None:
        """Such as "`DEBUG` is always false", if the decision has constant operands."""
        facts = (self._always(span, value) for span, value in decision.constants)
        return listed([*dict.fromkeys(facts)]) if decision.constants else None

    def _always(self, span: Span, value: bool) -> str:
        return f"`{self._quote(span)}` is always {str(value).lower()}"

    def _find_never_selected(self, switch: Statement, form: Form) -> None:
        """A run shows which case a constant selects, so that nothing rests on clang's value."""
        choices = switch.cases if switch.has_default else [*switch.cases, switch]
        if sum(map(form.selected, choices)) != 1:
            return
        reason, shares_branch = f"`{self._quote(switch.header)}` is on a constant", False
        self.never_selected |= {label: reason for label in choices if not form.selected(label)}
        for label in reversed([switch, *switch.blocks[0].walk(into_switches=False)]):
            is_label = label.kind in ("case", "default")
            shares_branch = is_label and (shares_branch or form.selected(label))
            if label in self.never_selected and not shares_branch:
                self.never_taken[label] = reason

    def _block(self, block: Block, reason: str | None) -> str | None:
        """Given why a block is never entered, returns why its end is never reached."""
        falls_through = True
        for statement in block.statements:
            if reason and self._has_entry(statement):
                reason = None
            elif not falls_through and statement.is_label:
                reason = reason or self.never_selected.get(statement)
            falls_through = statement.kind not in JUMPS
            if statement.is_label:  # It may be on the path from a later label of its run.
                continue
            if reason:
                inside = (inner for part in statement.blocks for inner in part.walk())
                self.unreachable.update(dict.fromkeys((statement, *inside), reason))
            else:
                reason = self._statement(statement)
        return reason

    def _statement(self, statement: Statement) -> str | None:
        """Rule out the blocks of a statement, and return why control never gets past it."""
        test, blocks = statement.test, statement.blocks
        fixed = EvaluationGraph(test).fixed_outcome if test and test.constants else None
        reason = self._always(test.span, fixed) if test and fixed is not None else None
        if statement.kind == "if" and reason:
            taken, skipped = (blocks[:1], blocks[1:]) if fixed else (blocks[1:], blocks[:1])
            stuck = [self._block(block, reason) for block in skipped]
            for block in taken:
                stuck.append(self._block(block, None) or (reason if _leaves(block) else None))
            return stuck[-1] if taken and all(stuck) else None
        if statement.kind == "switch":
            reasons = map(self.never_selected.get, statement.cases)
            self._block(blocks[0], next(filter(None, reasons), None))
            return None
        is_skipped = statement.kind in LOOPS and statement.kind != "do" and fixed is False
        for block in blocks:
            self._block(block, reason if is_skipped else None)
        return None

    def _find_skipped(self, decisions: list[Decision]) -> None:
        """Note the decisions in an arm of `?:`, or in an operand, that a constant skips."""
        for outer in (decision for decision in decisions if decision.constants):
            evaluated, reason = EvaluationGraph(outer).successors, self.in_words(outer)
            skipped = [span for n, span in enumerate(outer.conditions) if n not in evaluated]
            for inner in decisions:
                start, end = inner.span
                within = inner is not outer and any(a <= start and end <= b for a, b in skipped)
                if reason and (within or inner.dead_by == outer.span):
                    self.never_evaluated[inner] = reason

    def _yield_to_runs(self, form: Form) -> None:
        refuted = {why for statement, why in self.unreachable.items() if form.ran(statement)}
        for number, decision in enumerate(self._function.decisions):
            if form.recorded.vectors.get(f"{number}") and decision in self.never_evaluated:
                refuted.add(self.never_evaluated[decision])
        self.unreachable = {s: why for s, why in self.unreachable.items() if why not in refuted}
        self.never_evaluated = {
            decision: why for decision, why in self.never_evaluated.items() if why not in refuted
        }

    def _has_entry(self, statement: Statement) -> bool:
        """Whether a statement is or holds a label that can be reached from outside it."""
        if statement.is_label:
            return statement not in self.never_selected
        if statement.kind == "switch":
            return any(inner.kind == "label" for inner in statement.blocks[0].walk())
        return any(self._has_entry(s) for block in statement.blocks for s in block.statements)


def _leaves(block: Block) -> bool:
    """Whether a block ends in a jump."""
    return bool(block.statements) and block.statements[-1].kind in JUMPS
