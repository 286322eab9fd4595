"""Connected components of items that are linked by shared keys, as expressions are by variables."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")


def components(items: Sequence[T], keys_of: Callable[[T], Iterable[Hashable]]) -> list[list[T]]:
    """The smallest groups of items such that no two groups share a key.

    Each group keeps the order of `items`, and the groups are in the order of their first items.
    """
    groups: dict[int, list[T]] = {}
    for item, leader in zip(items, _leaders(map(keys_of, items)), strict=True):
        groups.setdefault(leader, []).append(item)
    return list(groups.values())


def linked_to(
    keys: Iterable[Hashable], items: Sequence[T], keys_of: Callable[[T], Iterable[Hashable]]
) -> list[T]:
    """The items, in order, that a chain of shared keys links to `keys`, and those with no key.

    This is the cone of influence: a constraint without variables may be false, so it always counts.
    """
    item_keys = [list(keys_of(item)) for item in items]
    start, *leaders = _leaders([keys, *item_keys])
    return [item for i, item in enumerate(items) if leaders[i] == start or not item_keys[i]]


def _leaders(key_sets: Iterable[Iterable[Hashable]]) -> list[int]:
    """For each set of keys, the index of the set that stands for its component (union-find)."""
    parents: list[int] = []
    first_with: dict[Hashable, int] = {}

    def leader(index: int) -> int:
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    for index, keys in enumerate(key_sets):
        parents.append(index)
        for key in keys:
            parents[leader(first_with.setdefault(key, index))] = index
    return [leader(index) for index in range(len(parents))]
