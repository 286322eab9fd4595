"""Finds the names that are one typing error away from another."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from string import ascii_letters

_SHORTEST = 5


class MisspellingIndex:
    """Some names, indexed by their misspellings."""

    def __init__(self, names: Iterable[str]) -> None:
        self._near: defaultdict[str, list[str]] = defaultdict(list)
        for name in names:
            for key in _keys(name):
                self._near[key].append(name)

    def meant_by(self, name: str) -> list[str]:
        """The indexed names of which `name` may be a misspelling."""
        near = dict.fromkeys(other for key in _keys(name) for other in self._near.get(key, ()))
        return [other for other in near if _is_typo(name, other)]


def _folded(name: str) -> str:
    return "".join(letter for letter in name.casefold() if letter not in " _-")


def _keys(name: str) -> list[str]:
    """The index keys of a name. Two names that are one typing error apart share one."""
    folded = _folded(name)
    places = range(len(folded)) if _SHORTEST <= len(folded) < 60 else ()
    return [
        folded,
        *[f"{folded[:1]} {sorted(folded)}"] * (len(folded) == _SHORTEST - 1),  # `tmep` and `temp`.
        *(folded[:at] + folded[at + 1 :] for at in places if folded[at] in ascii_letters),
    ]


def _is_typo(first: str, second: str) -> bool:
    """Whether two names differ by what looks like a typing error.

    `inputOK` and `inputNOK`, or `stateA` and `stateB`, differ on purpose.
    """
    if _folded(first) == _folded(second):
        return first != second and len(first) > 1
    extra = (Counter(first) - Counter(second)) + (Counter(second) - Counter(first))
    if not extra:
        return sum(a != b for a, b in zip(first, second, strict=True)) == 2
    changed = [a != b for a, b in zip(first, second, strict=False)]
    replaced = len(first) == len(second) and sum(changed) == 1 and not (changed[0] or changed[-1])
    mixed_case = not (first.isupper() or second.isupper())
    deliberate = any(letter.isupper() and mixed_case for letter in extra)
    return not deliberate and ((extra.total() == 1 and not changed[0]) or replaced)
