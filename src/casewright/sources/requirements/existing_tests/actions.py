"""Matches the actions that tests expect with those of the requirements."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from casewright.core.syntax.tokens import normal_name
from casewright.model.decisions import Decision


def _key(action: str) -> str:
    """An action without what does not matter in it: letter case, spacing, a final full stop."""
    return re.sub(r"[\s_]|:(?==)", "", normal_name(action).casefold()).rstrip(".")


def action_keys(action: str | None) -> set[str]:
    """The keys of the actions in a list that has semicolons or line breaks between them."""
    return set(filter(None, map(_key, re.split("[;\n]", action or ""))))


class Actions:
    """An index of the actions that the requirements ask for."""

    def __init__(self, decisions: Iterable[Decision]) -> None:
        self.causing: defaultdict[str, list[Decision]] = defaultdict(list)
        """The requirements that ask for each action, by its key."""
        for decision in decisions:
            for part in action_keys(decision.action):
                self.causing[part].append(decision)
        self.named_in = cache(self._named_in)

    def _named_in(self, cell: str) -> set[str]:
        """The keys of the actions in a cell. A comma separates only actions that are known."""
        named = set()
        for part in action_keys(cell):
            pieces = set(part.split(","))
            is_list = part not in self.causing and pieces <= self.causing.keys()
            named |= pieces if is_list else {part}
        return named

    def are_named_in(self, cells: Iterable[str]) -> bool:
        return any(not self.named_in(cell).isdisjoint(self.causing) for cell in cells)
