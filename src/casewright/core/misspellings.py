"""Finds the names that are one slip of the fingers away from another."""

from collections import Counter, defaultdict
from collections.abc import Iterable

_SHORTEST = 5


class Spellings:
    """Some names, indexed by their misspellings."""

    def __init__(self, names: Iterable[str]) -> None:
        self._near: defaultdict[str, list[str]] = defaultdict(list)
        for name in names:
            for key in _keys(name):
                self._near[key].append(name)

    def meant_by(self, name: str) -> list[str]:
        """The names for which `name` may be a slip."""
        near = dict.fromkeys(other for key in _keys(name) for other in self._near.get(key, ()))
        return [other for other in near if _is_slip(name, other)]


def _folded(name: str) -> str:
    return "".join(each for each in name.casefold() if each not in " _-")


def _keys(name: str) -> list[str]:
    """Two names that are one slip apart have a key in common."""
    folded = _folded(name)
    places = range(len(folded)) if _SHORTEST <= len(folded) < 60 else ()
    return [
        folded,
        *[f"{folded[:1]} {sorted(folded)}"] * (len(folded) == _SHORTEST - 1),  # `tmep` and `temp`.
        *(
            folded[:at] + folded[at + 1 :]
            for at in places
            if folded[at].isalpha() and folded[at].isascii()
        ),
    ]


def _is_slip(one: str, two: str) -> bool:
    """`inputOK` and `inputNOK`, or `stateA` and `stateB`, differ on purpose."""
    if _folded(one) == _folded(two):
        return one != two and len(one) > 1
    extra = (Counter(one) - Counter(two)) + (Counter(two) - Counter(one))
    if not extra:
        return sum(a != b for a, b in zip(one, two, strict=True)) == 2
    changed = [a != b for a, b in zip(one, two, strict=False)]
    replaced = len(one) == len(two) and sum(changed) == 1 and not (changed[0] or changed[-1])
    mixed_case = not (one.isupper() or two.isupper())
    meant = any(each.isupper() and mixed_case for each in extra)
    return not meant and ((extra.total() == 1 and not changed[0]) or replaced)
