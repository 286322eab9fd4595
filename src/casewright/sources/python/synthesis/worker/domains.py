"""The values that an input can take: how to draw one, change it a little, and make it plainer."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from casewright.model.call_scripts import Literal
from casewright.sources.python.synthesis.worker import scalar_mutation
from casewright.sources.python.synthesis.worker.random_values import Dice

_MOST_ITEMS = 70


class Source(Protocol):
    """Random values, or symbolic ones."""

    def choice(self, count: int) -> int: ...
    def length(self) -> int: ...
    def scalar(self, kind: type) -> Any: ...


class Draft(NamedTuple):
    """A value, as a tree that knows the domain of each of its parts."""

    domain: Maker
    value: Any = None
    parts: tuple[Draft, ...] = ()

    def made(self) -> Any:
        return self.domain.make(self)

    def places(self, path: tuple[int, ...] = ()) -> Iterator[tuple[tuple[int, ...], Draft]]:
        yield path, self
        for at, part in enumerate(self.parts):
            yield from part.places((*path, at))

    def put(self, path: Sequence[int], new: Draft) -> Draft:
        if not path:
            return new
        at, parts = path[0], self.parts
        return self._replace(parts=(*parts[:at], parts[at].put(path[1:], new), *parts[at + 1 :]))

    def size(self) -> int:
        own = len(repr(self.value)) if isinstance(self.domain, Scalar) else 1 + bool(self.value)
        return own + sum(part.size() for part in self.parts)


@dataclass(eq=False)
class Scalar:
    kind: type
    wrap: Callable[[Any], Any] = Literal
    origin: Any = None
    """The plainest value, if that is not the empty one."""

    def simplest(self) -> Draft:
        return Draft(self, self.kind() if self.origin is None else self.origin)

    def draw(self, source: Source) -> Draft:
        return Draft(self, source.scalar(self.kind))

    def mutate(self, draft: Draft, dice: Dice) -> Draft:
        return Draft(self, scalar_mutation.mutated(draft.value, dice))

    def simpler(self, draft: Draft) -> Iterator[Draft]:
        return (
            Draft(self, value)
            for value in scalar_mutation.simpler(draft.value, self.simplest().value)
        )

    def make(self, draft: Draft) -> Any:
        return self.wrap(draft.value)


@dataclass(eq=False)
class Either:
    """The plainest option comes first."""

    options: Sequence[Domain]

    def simplest(self, at: int = 0) -> Draft:
        return Draft(self, at, (self.options[at].simplest(),))

    def draw(self, source: Source) -> Draft:
        at = source.choice(len(self.options))
        return Draft(self, at, (self.options[at].draw(source),))

    def mutate(self, draft: Draft, dice: Dice) -> Draft:
        return self.draw(dice)

    def simpler(self, draft: Draft) -> Iterator[Draft]:
        return map(self.simplest, range(draft.value))

    def make(self, draft: Draft) -> Any:
        return draft.parts[0].made()


@dataclass(eq=False)
class Record:
    fields: Sequence[Domain]
    wrap: Callable[..., Any]
    related: Callable[[Dice], Sequence[Any] | None] = lambda dice: None
    """May give a value for each field, which are then scalars, from what the code compared."""

    def simplest(self) -> Draft:
        return Draft(self, None, tuple(field.simplest() for field in self.fields))

    def draw(self, source: Source) -> Draft:
        return Draft(self, None, tuple(field.draw(source) for field in self.fields))

    def mutate(self, draft: Draft, dice: Dice) -> Draft:
        if values := self.related(dice):
            parts = zip(draft.parts, values, strict=True)
            return Draft(self, None, tuple(part._replace(value=value) for part, value in parts))
        other = self.draw(dice).parts
        return Draft(
            self, None, tuple(map(dice.pick, zip(draft.parts, draft.parts, other, strict=True)))
        )

    def simpler(self, draft: Draft) -> Iterator[Draft]:
        return iter(())

    def make(self, draft: Draft) -> Any:
        return self.wrap(*(part.made() for part in draft.parts))


@dataclass(eq=False)
class Many:
    item: Domain
    wrap: Callable[..., Any]

    def simplest(self) -> Draft:
        return Draft(self)

    def draw(self, source: Source) -> Draft:
        return Draft(self, None, tuple(self.item.draw(source) for _ in range(source.length())))

    def mutate(self, draft: Draft, dice: Dice) -> Draft:
        items, at = list(draft.parts), dice.choice(len(draft.parts) + 1)
        match dice.choice(6):
            case 0:
                del items[at - 1 : at]
            case 1 | 2 if items:
                items[at:at] = [items[at - 1]] * (
                    1 if dice.choice(2) else min(abs(dice.step()), _MOST_ITEMS)
                )
            case 3 if items:
                items.insert(at, items.pop(dice.choice(len(items))))
            case _:
                items.insert(at, self.item.draw(dice))
        return Draft(self, None, tuple(items[:_MOST_ITEMS]))

    def simpler(self, draft: Draft) -> Iterator[Draft]:
        return (Draft(self, None, parts) for parts in scalar_mutation.shorter(draft.parts))

    def make(self, draft: Draft) -> Any:
        return self.wrap(*(part.made() for part in draft.parts))


class Seeded(NamedTuple):
    """Always gives one draft, which then changes within its own domain."""

    draft: Draft

    def simplest(self) -> Draft:
        return self.draft

    def draw(self, source: Source) -> Draft:
        return self.draft


Maker = Scalar | Either | Record | Many
Domain = Maker | Seeded


def fixed(value: Any) -> Domain:
    return Record((), lambda: value)


def either(options: Sequence[Domain]) -> Domain:
    return options[0] if len(options) == 1 else Either(options)


def mutated(draft: Draft, dice: Dice) -> Draft:
    """With one part changed, or a few."""
    for _ in range(dice.pick((1, 1, 1, 2, 2, 4))):
        places = [(p, d) for p, d in draft.places() if d.parts or not isinstance(d.domain, Record)]
        if not places:
            break
        path, part = dice.pick(places)
        twins = [
            other
            for _, other in places
            if type(other.value) is type(part.value) and isinstance(other.domain, Scalar)
        ]
        if isinstance(part.domain, Scalar) and len(twins) > 1 and not dice.choice(8):
            draft = draft.put(path, part._replace(value=dice.pick(twins).value))
        else:
            draft = draft.put(path, part.domain.mutate(part, dice))
    return draft
