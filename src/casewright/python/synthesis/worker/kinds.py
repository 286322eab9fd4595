"""The domain of each type, and of the arguments of a function."""

import collections.abc as abc
import datetime as dt
import enum
import inspect
import pathlib
import sys
import types
import typing
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

from casewright.core.scripts import Call, Display, Imported, Literal, Recipe, builtin
from casewright.python.synthesis.worker.dice import Dice
from casewright.python.synthesis.worker.domains import Domain, Many, Record, Scalar, either, fixed
from casewright.python.synthesis.worker.inference import Duck, Uses
from casewright.python.synthesis.worker.observing import imported, recipe_of

_DEEPEST = 4
_SOME_FUNCTIONS = ("bool", "str", "abs", "len")
_MOMENTS: dict[type, dict[str, int]] = {
    dt.date: {"year": 2020, "month": 1, "day": 1},
    dt.datetime: {"year": 2020, "month": 1, "day": 1, "hour": 0, "minute": 0},
    dt.time: {"hour": 0, "minute": 0, "second": 0},
    dt.timedelta: {"days": 0, "seconds": 0},
}
_NONE = fixed(Literal(None))
_EMPTY = inspect.Parameter.empty


class Unbuildable(Exception):
    pass


class Argument(NamedTuple):
    name: str
    style: str
    """`position`, `keyword`, or `spread` for `*args`."""
    value: Any


def call_with(function: Recipe, arguments: Sequence[Argument]) -> Call:
    given = [
        v
        for _, style, value in arguments
        if style != "keyword"
        for v in (value.items if style == "spread" else [value])
    ]
    return Call(
        function, tuple(given), tuple((a.name, a.value) for a in arguments if a.style == "keyword")
    )


def _display(kind: type) -> Callable[..., Recipe]:
    def wrap(*items: Any) -> Recipe:
        if kind is dict:
            return Display(
                dict, tuple(each for pair in dict(filter(None, items)).items() for each in pair)
            )
        if kind in (set, frozenset):
            unique = Display(set, tuple(dict.fromkeys(items)))
            return unique if kind is set else builtin("frozenset", unique)
        return Display(kind, items)

    return wrap


def _moment(kind: type) -> Domain:
    names = _MOMENTS[kind]

    def wrap(*values: Recipe) -> Recipe:
        named = tuple(zip(names, values, strict=True))
        name = Imported("datetime", kind.__name__)
        return Call(name, (), named) if kind is dt.timedelta else Call(name, values)

    def related(dice: Dice) -> list[int] | None:
        if (value := dice.operand(kind)) is None:
            return None
        with suppress(OverflowError, TypeError):
            value += dt.timedelta(days=dice.pick((0, 1, -1, dice.step(), -dice.step())))
        return [getattr(value, name) for name in names]

    return _Moment([Scalar(int, origin=each) for each in names.values()], wrap, related)


class _Moment(Record):
    def draw(self, source: Any) -> Any:
        """Most triples of numbers are no date."""
        plain = self.simplest()
        spans = (source.choice(12 if isinstance(source, Dice) else 2) for _ in plain.parts)
        return plain._replace(
            parts=tuple(
                p._replace(value=p.value + n) for p, n in zip(plain.parts, spans, strict=True)
            )
        )


class Kinds:
    def __init__(self, uses: Uses, file: str) -> None:
        self._uses, self._file = uses, file
        self.guessed = False
        """Whether some parameter's type is a guess, so that a TypeError says nothing of the code."""

    def arguments(self, function: Any, *, skip: int = 0, depth: int = 0) -> Domain:
        """Makes a list of `Argument`. Those with defaults may be left out."""
        try:
            parameters = list(inspect.signature(function).parameters.values())[skip:]
        except (TypeError, ValueError):
            raise Unbuildable(
                f"`{getattr(function, '__name__', function)}` has no signature"
            ) from None
        fields, most_unnamed = [], 1 if isinstance(function, type) else 4
        spreads = any(each.kind is each.VAR_POSITIONAL for each in parameters)
        for each in parameters:
            positional = each.kind is each.POSITIONAL_ONLY or (
                spreads and each.kind is not each.KEYWORD_ONLY
            )
            optional = each.default is not _EMPTY and not positional
            if each.kind is each.VAR_KEYWORD or (optional and each.name.startswith("_")):
                continue
            named = optional or each.kind is each.KEYWORD_ONLY or len(parameters) > most_unnamed
            style = "keyword" if named and not positional else "position"
            try:
                domain = self._parameter(function, each, depth)
            except Unbuildable:
                if optional:
                    continue
                raise
            if each.kind is each.VAR_POSITIONAL:
                style, domain = "spread", Many(domain, _display(tuple))
            given = Record(
                [domain], lambda value, name=each.name, style=style: Argument(name, style, value)
            )
            fields.append(either([fixed(None), given, given]) if optional else given)
        return Record(fields, lambda *made: [*filter(None, made)])

    def classes_taken(self, function: Any) -> list[tuple[str, type]]:
        """The parameters that are objects of the function's own package, with their classes."""
        home, package = (
            vars(sys.modules[function.__module__]),
            function.__module__.partition(".")[0],
        )
        hints = (
            (n, _evaluated(p.annotation, home))
            for n, p in inspect.signature(function).parameters.items()
        )
        return [
            (n, h)
            for n, h in hints
            if isinstance(h, type) and h.__module__.partition(".")[0] == package
        ]

    def _parameter(self, function: Any, parameter: inspect.Parameter, depth: int) -> Domain:
        home = vars(sys.modules.get(function.__module__, types))
        if (hint := _evaluated(parameter.annotation, home)) not in (_EMPTY, Any, object):
            return self.of(hint, depth, home)
        self.guessed = True
        body = function.__init__ if isinstance(function, type) else function
        code = getattr(inspect.unwrap(body), "__code__", None)
        node = (
            self._uses.by_line.get(code.co_firstlineno)
            if code and code.co_filename == self._file
            else None
        )
        guesses = (
            self._uses.guess(parameter.name, node)
            if node and parameter.kind is not parameter.VAR_POSITIONAL
            else ()
        )
        default = [type(parameter.default)] * (
            recipe_of(parameter.default) not in (None, Literal(None))
        )
        return self._any_of([*dict.fromkeys([*default, *guesses])], depth, home)

    def _any_of(self, guesses: Sequence[Any], depth: int, home: dict[str, Any]) -> Domain:
        """A test of truth, or for None, says little about what else a value is."""
        vague = all(each in (None, type(None)) for each in guesses)
        options = self._buildable(guesses, depth, home)
        return either(
            [*options, *[self.of(Any, depth, home)] * (vague or not options or bool in guesses)]
        )

    def _buildable(self, hints: Sequence[Any], depth: int, home: dict[str, Any]) -> list[Domain]:
        options = []
        for each in hints:
            with suppress(Unbuildable):
                options.append(self.of(each, depth, home))
        return options

    def of(self, hint: Any, depth: int, home: dict[str, Any]) -> Domain:
        hint = _evaluated(hint, home)
        origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
        if hint in (None, type(None)):
            return _NONE
        if isinstance(hint, Duck):
            return self._duck(hint, depth, home)
        if origin in (typing.Union, types.UnionType):
            ordered = sorted(arguments, key=lambda each: each is not type(None))
            if options := self._buildable(ordered, depth, home):
                return either(options)
        elif origin is typing.Literal:
            return either(
                [fixed(recipe) for each in arguments if (recipe := recipe_of(each))] or [_NONE]
            )
        elif origin in (typing.Annotated, typing.Final, typing.Required, typing.NotRequired):
            return self.of(arguments[0], depth, home)
        elif inner := getattr(hint, "__supertype__", None) or getattr(hint, "__value__", None):
            return self.of(inner, depth + 1, home) if depth < _DEEPEST else _NONE
        elif isinstance(hint, typing.TypeVar):
            return self._any_of(hint.__constraints__ or [hint.__bound__ or Any], depth, home)
        elif hint in (Any, object, _EMPTY, abc.Hashable):
            self.guessed = True
            return either(
                [self.of(each, depth, home) for each in (int, str, None, bool, float, list[int])]
            )
        elif origin in (abc.Callable, typing.Callable):
            self.guessed = True
            return either([fixed(Imported("builtins", each)) for each in _SOME_FUNCTIONS])
        elif origin is type:
            return fixed(
                imported(arguments[0])
                if arguments and isinstance(arguments[0], type)
                else Imported("builtins", "int")
            )
        elif isinstance(origin, type):
            return (
                _plain(origin)
                or self._container(origin, arguments, depth, home)
                or self.instances(origin, depth)
            )
        raise Unbuildable(f"no value of the type `{hint}` can be made")

    def _container(
        self, kind: type, arguments: Sequence[Any], depth: int, home: dict[str, Any]
    ) -> Domain | None:
        def part(hint: Any) -> Domain:
            return self.of(hint, depth + 1, home)

        if typing.is_typeddict(kind) and depth < _DEEPEST:
            own, fields = vars(sys.modules[kind.__module__]), []
            for name, hint in kind.__annotations__.items():
                entry = Record(
                    [self.of(hint, depth + 1, own)], lambda value, name=name: (Literal(name), value)
                )
                optional = name not in kind.__required_keys__ or "NotRequired[" in str(hint)  # type: ignore[attr-defined]
                fields.append(either([fixed(None), entry]) if optional else entry)
            return Record(fields, _display(dict))
        if kind is tuple and arguments and arguments[-1] is not Ellipsis:
            return Record([part(each) for each in arguments], _display(tuple))
        if kind.__module__ not in ("builtins", "collections.abc", "collections"):
            return None
        base = next(
            (each for each in (list, tuple, set, frozenset, dict) if issubclass(each, kind)), None
        )
        shape = base or (
            dict if issubclass(kind, dict) else list if kind.__name__ == "deque" else None
        )
        if not shape:
            return (
                Record(
                    [self.of(list[(*arguments, Any)[0]], depth, home)],
                    lambda items: builtin("iter", items),
                )
                if issubclass(kind, abc.Iterator)
                else None
            )  # type: ignore[misc]
        key, value, *_ = (
            *arguments,
            *(
                (str, Any)
                if shape is dict and not arguments
                else (int, int)
                if depth > 1
                else (Any, int)
            ),
        )
        try:
            item = (
                Record([part(key), part(value)], lambda *pair: pair) if shape is dict else part(key)
            )
        except Unbuildable:
            return fixed(_display(shape)())
        many = Many(item, _display(shape))
        return (
            many
            if base or kind.__name__ == "defaultdict"
            else Record([many], lambda items: Call(imported(kind), (items,)))
        )

    def instances(self, kind: type, depth: int) -> Domain:
        """Through its constructor, or through those of its subclasses in the module."""
        if issubclass(kind, enum.Enum):
            return either([fixed(recipe_of(each)) for each in kind] or [_NONE])
        family, options = [kind], []
        for each in family:
            family += (
                s
                for s in type.__subclasses__(each)
                if s.__module__ == kind.__module__ and s not in family
            )
        for each in family[:8] if depth < _DEEPEST else ():
            name = imported(each)
            if (
                name.path.endswith(each.__name__)
                and not inspect.isabstract(each)
                and not getattr(each, "_is_protocol", False)
            ):
                with suppress(Unbuildable):
                    given = (
                        fixed([])
                        if issubclass(each, BaseException) and each.__module__ == "builtins"
                        else self.arguments(each, depth=depth + 1)
                    )
                    options.append(Record([given], lambda made, name=name: call_with(name, made)))
        if not options:
            raise Unbuildable(f"no `{kind.__name__}` can be built through a constructor")
        return either(options)

    def _duck(self, duck: Duck, depth: int, home: dict[str, Any]) -> Domain:
        names = [name for name, _ in duck.attributes]

        def fits(kind: type) -> bool:
            code = getattr(kind.__init__, "__code__", None)  # type: ignore[misc]
            return set(names) <= {*dir(kind), *(code.co_names if code else ())}

        classes = [each for each in home.values() if isinstance(each, type) and fits(each)]
        if options := self._buildable(classes, depth, home):
            return either(options)
        if any(name.startswith("_") for name in names) or depth >= _DEEPEST:
            raise Unbuildable("no class has the attributes that are read")
        fields = [self._any_of(kinds, depth + 1, home) for _, kinds in duck.attributes]
        return Record(
            fields,
            lambda *made: Call(
                Imported("types", "SimpleNamespace"), (), (*zip(names, made, strict=True),)
            ),
        )


def _plain(kind: type) -> Domain | None:
    def through(
        name: Imported, scalar: type, show: Callable[[Any], Any] = lambda value: value
    ) -> Domain:
        return Scalar(scalar, lambda value: Call(name, (Literal(show(value)),)))

    if kind in (int, float, str, bytes):
        return Scalar(kind)
    if kind is bool:
        return either([fixed(Literal(False)), fixed(Literal(True))])
    if kind is Decimal:
        return through(imported(kind), float, lambda value: f"{value:.6f}".rstrip("0").rstrip("."))
    if kind is bytearray:
        return through(imported(kind), bytes)
    if kind.__module__ in ("fractions", "numbers") or kind is complex:
        return Scalar(int) if kind.__module__ == "numbers" else through(imported(kind), int)
    if issubclass(kind, pathlib.PurePath):
        return through(Imported("pathlib", kind.__name__), str)
    return _moment(kind) if kind in _MOMENTS else None


def _evaluated(hint: Any, home: dict[str, Any]) -> Any:
    """An annotation that is text. One whose names exist only for type checkers is as good as none."""
    for _ in range(3):
        if isinstance(hint, typing.ForwardRef):
            hint = hint.__forward_arg__
        if isinstance(hint, str):
            try:
                hint = eval(hint, vars(typing) | vars(dt) | {"Decimal": Decimal} | home)
            except Exception:
                return Any
    return hint
