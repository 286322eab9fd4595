"""The domain of each type, and of the arguments of a function."""

import collections.abc as abc
import datetime as dt
import enum
import inspect
import itertools
import sys
import types
import typing
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

from casewright.model.call_scripts import Call, Imported, Literal, Recipe, builtin
from casewright.sources.python.synthesis.worker.domains import Domain, Many, Record, either, fixed
from casewright.sources.python.synthesis.worker.stdlib_domains import (
    FUNCTIONS,
    NONE,
    display,
    example,
    plain,
)
from casewright.sources.python.synthesis.worker.type_inference import Duck, Uses
from casewright.sources.python.synthesis.worker.value_recipes import imported, recipe_of

_DEEPEST = 4
_MOST_SUBCLASSES = 8
_EMPTY = inspect.Parameter.empty
_ANYTHING = (int, str, None, bool, float, list[int])
_MORE = (
    list[str],
    list[list[int | str]],
    dict[str, int],
    tuple[int, ...],
    abc.Iterator[int],
    abc.Callable,
)


class Unbuildable(Exception):
    pass


class Argument(NamedTuple):
    name: str
    style: str
    """`position`, `keyword`, or `spread` for `*args`."""
    value: Any


class _At(NamedTuple):
    """Where a type is named."""

    names: dict[str, Any]
    depth: int

    @property
    def deeper(self) -> "_At":
        return self._replace(depth=self.depth + 1)


def call_with(function: Recipe, arguments: Sequence[Argument]) -> Call:
    unnamed = (argument for argument in arguments if argument.style != "keyword")
    given = (
        v for _, style, value in unnamed for v in (value.items if style == "spread" else [value])
    )
    return Call(
        function, tuple(given), tuple((a.name, a.value) for a in arguments if a.style == "keyword")
    )


class Kinds:
    def __init__(self, uses: Uses, *, loose: bool) -> None:
        """With `loose`, a parameter whose type is guessed may also be anything else."""
        self._uses, self._loose = uses, loose
        self.guessed = False
        """Whether some type is a guess, so that a TypeError says nothing of the code."""

    def arguments(self, function: Any, *, skip: int = 0, depth: int = 0) -> Domain:
        """Makes a list of `Argument`. Those with defaults may be left out."""
        try:
            parameters = list(inspect.signature(function).parameters.values())[skip:]
        except (TypeError, ValueError):  # It is built in, and may take none.
            parameters = []
        fields, most_unnamed = [], 1 if isinstance(function, type) else 4
        spreads = any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters)
        for place, each in enumerate(parameters):
            keyword = each.kind is each.KEYWORD_ONLY
            positional = each.kind is each.POSITIONAL_ONLY or (spreads and not keyword)
            optional = each.default is not _EMPTY and not positional
            if each.kind is each.VAR_KEYWORD:
                fields += self._extras(function, each, depth)
            if each.kind is each.VAR_KEYWORD or (optional and each.name.startswith("_")):
                continue
            try:
                domain = self._parameter(function, each, place, self._home(function, depth))
            except Unbuildable:
                if optional:
                    continue
                raise
            named = not positional and (optional or keyword or len(parameters) > most_unnamed)
            style = "keyword" if named else "position"
            if each.kind is each.VAR_POSITIONAL:
                style, domain = "spread", Many(domain, display(tuple))
            given = Record([domain], partial(Argument, each.name, style))
            fields.append(either([fixed(None), given, given]) if optional else given)
        return Record(fields, lambda *made: [*filter(None, made)])

    def _extras(self, function: Any, parameter: inspect.Parameter, depth: int) -> list[Domain]:
        """The keywords that a function looks for in its `**kwargs`."""
        node, at = self._uses.definition(function), self._home(function, depth)
        hint = Any if parameter.annotation is _EMPTY else parameter.annotation
        keys = self._uses.keys(parameter.name, node) if node else []
        values = self._buildable([hint] if keys else [], at)
        given = (Record(values, partial(Argument, key, "keyword")) for key in keys if values)
        return [either([fixed(None), argument]) for argument in given]

    def _home(self, owner: Any, depth: int) -> _At:
        return _At(self._uses.for_checkers | vars(sys.modules.get(owner.__module__, types)), depth)

    def classes_taken(self, function: Any) -> list[tuple[str, type]]:
        """The parameters that are objects of the function's own package, with their classes."""
        at, package = self._home(function, 0), function.__module__.partition(".")[0]
        parameters = inspect.signature(function).parameters.values()
        hints = ((parameter.name, _evaluated(parameter.annotation, at)) for parameter in parameters)
        return [
            (n, h)
            for n, h in hints
            if isinstance(h, type) and h.__module__.partition(".")[0] == package
        ]

    def _parameter(
        self, function: Any, parameter: inspect.Parameter, place: int, at: _At
    ) -> Domain:
        if (hint := _evaluated(parameter.annotation, at)) not in (_EMPTY, Any, object):
            return self._of(hint, at)
        self.guessed, node = True, self._uses.definition(function)
        guesses = (
            self._uses.guess(parameter.name, node)
            if node and parameter.kind is not parameter.VAR_POSITIONAL
            else ()
        )
        given = parameter.default is not _EMPTY and recipe_of(parameter.default)
        default = [type(parameter.default)] if given and parameter.default is not None else []
        examples = self._uses.examples(function.__name__, parameter.name, place)
        seeded = [either([example(value) for value in examples])] if examples else []
        return either([self._any_of([*dict.fromkeys([*default, *guesses])], at), *seeded])

    def _any_of(self, guesses: Sequence[Any], at: _At) -> Domain:
        """A test of truth, or for None, says little about what else a value is."""
        options = self._buildable(guesses, at)
        vague = (
            not options or bool in guesses or all(guess in (None, type(None)) for guess in guesses)
        )
        return either([*options, *([self._of(Any, at)] if vague or self._loose else [])])

    def _buildable(self, hints: Iterable[Any], at: _At) -> list[Domain]:
        options = []
        for hint in hints:
            with suppress(Unbuildable):
                options.append(self._of(hint, at))
        return options

    def _of(self, hint: Any, at: _At) -> Domain:
        hint = _evaluated(hint, at)
        origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
        if hint in (None, type(None)):
            return NONE
        if isinstance(hint, Duck):
            return self._duck(hint, at)
        if origin in (typing.Union, types.UnionType):
            if options := self._buildable(sorted(arguments, key=lambda a: a is not type(None)), at):
                return either(options)
        elif origin is typing.Literal:
            return either([fixed(recipe) for a in arguments if (recipe := recipe_of(a))] or [NONE])
        elif origin in (typing.Annotated, typing.Final, typing.Required, typing.NotRequired):
            return self._of(arguments[0], at)
        elif inner := getattr(hint, "__supertype__", None) or getattr(hint, "__value__", None):
            return self._of(inner, at.deeper) if at.depth < _DEEPEST else NONE
        elif isinstance(hint, typing.TypeVar):
            return self._any_of(hint.__constraints__ or [hint.__bound__ or Any], at)
        elif hint in (Any, object, abc.Hashable):
            self.guessed = True
            return either([self._of(kind, at) for kind in _ANYTHING + _MORE * self._loose])
        elif origin is abc.Callable:
            self.guessed = True
            return FUNCTIONS
        elif origin is type:
            return fixed(
                imported(
                    next((argument for argument in arguments if isinstance(argument, type)), int)
                )
            )
        elif typing.is_typeddict(origin) and at.depth < _DEEPEST:
            return self._typed_dict(origin, self._home(origin, at.depth + 1))
        elif isinstance(origin, type):
            return (
                plain(origin)
                or self._container(origin, arguments, at.deeper)
                or self.instances(origin, at.depth)
            )
        raise Unbuildable(f"no value of the type `{hint}` can be made")

    def _typed_dict(self, kind: Any, at: _At) -> Domain:
        fields = []
        for name, hint in kind.__annotations__.items():
            entry = Record([fixed(Literal(name)), self._of(hint, at)], lambda *pair: pair)
            optional = name not in kind.__required_keys__ or "NotRequired[" in str(hint)
            fields.append(either([fixed(None), entry]) if optional else entry)
        return Record(fields, display(dict))

    def _container(self, kind: type, arguments: Sequence[Any], at: _At) -> Domain | None:
        if kind.__module__ not in ("builtins", "collections.abc", "collections"):
            return None
        if kind is tuple and arguments and arguments[-1] is not Ellipsis:
            return Record([self._of(argument, at) for argument in arguments], display(tuple))
        base = next(
            (known for known in (list, tuple, set, frozenset, dict) if issubclass(known, kind)),
            None,
        )
        is_iterator, is_map = issubclass(kind, abc.Iterator), issubclass(base or kind, dict)
        if not (base or is_iterator or is_map or kind.__name__ == "deque"):
            return None
        key, value, *_ = [*(arguments or ([str, Any] if is_map else [Any])), int]
        wrap = display(base or (dict if is_map else list))
        try:
            first = self._of(key, at)
            many = Many(
                Record([first, self._of(value, at)], lambda *pair: pair) if is_map else first, wrap
            )
        except Unbuildable:
            return fixed(wrap())
        if base or kind.__name__ == "defaultdict":
            return many
        return Record(
            [many],
            lambda items: builtin("iter", items) if is_iterator else Call(imported(kind), (items,)),
        )

    def instances(self, kind: type, depth: int) -> Domain:
        """Through its constructor, or through those of its subclasses in the module."""
        if issubclass(kind, enum.Enum):
            members: list[Any] = list(kind)
            if issubclass(kind, enum.Flag):
                members += [a | b for a, b in itertools.combinations(members[:6], 2)]
            return either([fixed(recipe_of(member)) for member in members] or [NONE])
        family, options = [kind], []
        for each in family:
            family += (
                s
                for s in type.__subclasses__(each)
                if s.__module__ == kind.__module__ and s not in family
            )
        for each in family[:_MOST_SUBCLASSES] if depth < _DEEPEST else ():
            abstract = inspect.isabstract(each) or getattr(each, "_is_protocol", False)
            if (name := imported(each)).path == each.__qualname__ and not abstract:
                with suppress(Unbuildable):
                    options.append(
                        Record([self.arguments(each, depth=depth + 1)], partial(call_with, name))
                    )
        if not options:
            raise Unbuildable(f"no `{kind.__name__}` can be built through a constructor")
        return either(options)

    def _duck(self, duck: Duck, at: _At) -> Domain:
        names = [name for name, _ in duck.attributes]

        def fits(kind: Any) -> bool:
            code = getattr(kind.__init__, "__code__", None)
            return set(names) <= {*dir(kind), *(code.co_names if code else ())}

        classes = [value for value in at.names.values() if isinstance(value, type) and fits(value)]
        if options := self._buildable(classes, at):
            return either(options)
        if any(name.startswith("_") for name in names) or at.depth >= _DEEPEST:
            raise Unbuildable("no class has the attributes that are read")
        fields = [self._any_of(kinds, at.deeper) for _, kinds in duck.attributes]
        namespace = Imported("types", "SimpleNamespace")
        return Record(fields, lambda *made: Call(namespace, (), (*zip(names, made, strict=True),)))


def _evaluated(hint: Any, at: _At) -> Any:
    """An annotation that is text. One whose names exist only for type checkers says nothing."""
    for _ in range(3):
        if isinstance(hint, typing.ForwardRef):
            hint = hint.__forward_arg__
        if isinstance(hint, str):
            try:
                hint = eval(hint, vars(typing) | vars(dt) | {"Decimal": Decimal} | at.names)
            except Exception:
                return Any
    return hint
