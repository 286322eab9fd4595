"""The heading of a group's suite: its hit policy, its inputs and outputs, and its rules."""

from collections.abc import Iterator

from casewright.core.values import counted
from casewright.formats.text_escaping import inert, width
from casewright.model.decisions import Decision
from casewright.model.rule_groups import RuleGroup
from casewright.reports.outputs import group_in_words, rule_text
from casewright.reports.terminal.layout import Screen, padded

_MOST_RULES = 40


def group_heading_lines(group: RuleGroup, context: Decision, screen: Screen) -> Iterator[str]:
    """`context` has the inputs of the group, and what is assumed of them."""
    yield f"{screen.strong(group.name)}  {group_in_words(group)}"
    inputs, outputs = ([*map(str, variables)] for variables in (context.variables, group.outputs))
    yield from screen.facts(inputs=inputs, outputs=outputs, assumes=context.assumed)
    yield ""
    rules = group.every_rule[: None if screen.detail == "all" else _MOST_RULES]
    texts = padded([*map(rule_text, rules)])
    if any(width(text) > screen.columns // 2 for text in texts):
        texts = [text.rstrip() for text in texts]
    for rule, id, text in zip(rules, padded([r.subject for r in rules]), texts, strict=True):
        action = f"  -> {inert(rule.action)}" if rule.action else ""
        if width(line := f"  {id}  {text}{action}".rstrip()) <= screen.columns:
            yield line
        else:
            yield f"  {id}  {text.rstrip()}"
            yield from [f"  {' ' * width(id)}{action}"] * bool(action)
    if more := len(group.every_rule) - len(rules):
        yield f"  {counted(more, 'more rule')} not shown; -o FILE.xlsx lists them all."
    yield ""
