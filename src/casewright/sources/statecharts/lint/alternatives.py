"""Tells guards that name alternatives in words, such as `[in stock]` and `[sold out]`.

Each is an unknown of its own, so any could hold together, or none. Their author knows better.
"""

import re
from collections.abc import Mapping, Sequence

from casewright.core.expressions import Expr, Gate, Not, Var, names_in
from casewright.model.statecharts.semantics import StateVariable

_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])|[^\W\d_A-Za-z]+")
_CODE = re.compile(r"[\w.]+(\s*(\(.*\)|\[.*\])[\w.]*)?")
_REMARK = re.compile(r"\w+ \((\w+)\)")
_EMPTY_WORDS = {"is", "has", "was", "are", "the", "get", "not", "of", "in", "to", "on", "or", "any"}


def name_alternatives(
    guards: Sequence[Expr], variables: Mapping[str, StateVariable], *, are_cases: bool
) -> bool:
    """Whether several different guards are evidently meant to exclude each other.

    They `are_cases` of one question if they leave a choice, or share a trigger. Otherwise each is
    awaited for its own sake, and only their wording can relate them.
    """
    free = [[name for name in names_in(guard) if _is_free(variables.get(name))] for guard in guards]
    if not guards[1:] or len({frozenset(names_in(guard)) for guard in guards}) == 1:
        return False
    if are_cases and all(map(names_in, guards)) and any(_is_prose(n) for ns in free for n in ns):
        return True
    lone = [
        names[0] for guard, names in zip(guards, free, strict=True) if names and _is_lone(guard)
    ]
    if len(lone) < len(guards):
        return False
    are_words = all(map(_WORD.fullmatch, lone))
    return (are_cases and are_words) or bool(set.intersection(*map(_stems, lone)))


def leading_alternatives(
    guards: Sequence[Expr], variables: Mapping[str, StateVariable]
) -> list[Expr]:
    """The first conjuncts, if they name cases, as those of `[ok]` and `[failed && n < 3]` do."""
    heads = [g.operands[0] if isinstance(g, Gate) and g.kind == "and" else g for g in guards]
    are_named = all(map(_is_lone, heads)) and name_alternatives(heads, variables, are_cases=True)
    return heads if are_named else []


def differ_by_remark(first: Sequence[str], second: Sequence[str], read: Sequence[str]) -> bool:
    """Whether two labels' triggers differ by a word such as that of `error (early)`.

    A word that is `read` by a guard is a parameter.
    """
    written = {*first, *second}
    remarks = [match[1] for match in map(_REMARK.fullmatch, written) if match]
    return bool(remarks) and {*first}.isdisjoint(second) and {*remarks}.isdisjoint(read)


def _is_free(variable: StateVariable | None) -> bool:
    return bool(variable and variable.role != "variable" and not variable.declared)


def _is_prose(name: str) -> bool:
    return not _CODE.fullmatch(name)


def _is_lone(guard: Expr) -> bool:
    return isinstance(guard.operand if isinstance(guard, Not) else guard, Var)


def _stems(name: str) -> set[str]:
    """The telling words of a name, less the arguments of a call, and less `un`, `in` or `dis`."""
    words = {word.lower() for word in _WORD.findall(re.sub(r"(?<=\w)\(.*\)|^(\w+\.)+", "", name))}
    return {re.sub(r"^(un|in|dis|non)(?=\w{4})", "", word) for word in words - _EMPTY_WORDS}
