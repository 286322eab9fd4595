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
from inspect import Parameter
from types import NoneType
from typing import Any, NamedTuple

from casewright.model.call_scripts import Imported, Literal, Recipe, ScriptCall, ScriptVariable
from casewright.sources.python.synthesis.worker import domains
from casewright.sources.python.synthesis.worker import stdlib_domains as stdlib
from casewright.sources.python.synthesis.worker.domains import Domain, ProductOf, just, one_of
from casewright.sources.python.synthesis.worker.type_inference import DuckType, TypeInference
from casewright.sources.python.synthesis.worker.value_recipes import name_of, recipe_of

_DEEPEST = 4
_MOST_SUBCLASSES = 8
_EMPTY = Parameter.empty
_ANYTHING = (int, str, None, bool, float, list[int])
_CONTAINERS = (list[str], list[list[int | str]], dict[str, int], tuple[int, ...])
_MORE = (*_CONTAINERS, abc.Iterator[int], abc.Callable)


class Unbuildable(Exception):
    """No value of some type can be made."""


class Argument(NamedTuple):
    name: str
    style: str
    """`position`, `keyword`, or `spread` for `*args`."""
    value: Any

    def as_variable(self) -> "Argument":
        return self if self.style == "spread" else self._replace(value=ScriptVariable(self.name))


class _TypeScope(NamedTuple):
    """The names in which a type hint is evaluated, and how deeply the type is nested."""

    names: dict[str, Any]
    depth: int

    @property
    def deeper(self) -> "_TypeScope":
        return self._replace(depth=self.depth + 1)


def call_with(function: Recipe, arguments: Sequence[Argument]) -> ScriptCall:
    unnamed = (argument for argument in arguments if argument.style != "keyword")
    given = (v for a in unnamed for v in (a.value.items if a.style == "spread" else [a.value]))
    keywords = ((name, value) for name, style, value in arguments if style == "keyword")
    return ScriptCall(function, tuple(given), tuple(keywords))


class TypeDomains:
    def __init__(self, inference: TypeInference, *, loose: bool) -> None:
        """With `loose`, a parameter whose type is guessed may also be anything else."""
        self._inference, self._loose = inference, loose
        self.guessed = False
        """Whether some type is a guess, so that a TypeError says nothing of the code."""

    def arguments(self, function: Any, *, skip: int = 0, depth: int = 0) -> Domain:
        """The domain of a function's lists of `Argument`. Those with defaults may be left out."""
        try:
            parameters = list(inspect.signature(function).parameters.values())[skip:]
        except (TypeError, ValueError):  # It is built in, and may take none.
            parameters = []
        fields, most_unnamed = [], 1 if isinstance(function, type) else 4
        spreads = any(p.kind is p.VAR_POSITIONAL for p in parameters)
        for place, parameter in enumerate(parameters):
            kind, name = parameter.kind, parameter.name
            keyword = kind is Parameter.KEYWORD_ONLY
            positional = kind is Parameter.POSITIONAL_ONLY or (spreads and not keyword)
            optional = parameter.default is not _EMPTY and not positional
            if kind is Parameter.VAR_KEYWORD:
                fields += self._extra_keywords(function, parameter, depth)
            if kind is Parameter.VAR_KEYWORD or (optional and name.startswith("_")):
                continue
            try:
                domain = self._parameter(function, parameter, place, depth)
            except Unbuildable:
                if optional:
                    continue
                raise
            named = not positional and (optional or keyword or len(parameters) > most_unnamed)
            style = "keyword" if named else "position"
            if kind is Parameter.VAR_POSITIONAL:
                style, domain = "spread", domains.ListOf(domain, stdlib.display_of(tuple))
            given = ProductOf([domain], partial(Argument, name, style))
            fields.append(one_of([just(None), given, given]) if optional else given)
        return ProductOf(fields, lambda *made: [*filter(None, made)])

    def _extra_keywords(self, function: Any, parameter: Parameter, depth: int) -> list[Domain]:
        """The keywords that a function looks for in its `**kwargs`."""
        node, scope = self._inference.definition(function), self._scope_of(function, depth)
        hint = Any if parameter.annotation is _EMPTY else parameter.annotation
        keys = self._inference.keys(parameter.name, node) if node else []
        values = self._buildable([hint] if keys else [], scope)
        given = (ProductOf(values, partial(Argument, key, "keyword")) for key in keys if values)
        return [one_of([just(None), argument]) for argument in given]

    def _scope_of(self, owner: Any, depth: int) -> _TypeScope:
        names = vars(sys.modules.get(owner.__module__, types))
        return _TypeScope(self._inference.type_checking_names | names, depth)

    def object_parameters(self, function: Any) -> list[tuple[str, type]]:
        """The parameters that are objects of the function's own package, with their classes."""
        scope, package = self._scope_of(function, 0), function.__module__.partition(".")[0]
        parameters = inspect.signature(function).parameters.values()
        hints = ((p.name, _evaluated(p.annotation, scope)) for p in parameters)
        classes = ((name, hint) for name, hint in hints if isinstance(hint, type))
        return [(name, cls) for name, cls in classes if cls.__module__.partition(".")[0] == package]

    def _parameter(self, function: Any, parameter: Parameter, place: int, depth: int) -> Domain:
        scope = self._scope_of(function, depth)
        if (hint := _evaluated(parameter.annotation, scope)) not in (_EMPTY, Any, object):
            return self._for_type(hint, scope)
        self.guessed, node = True, self._inference.definition(function)
        is_spread = parameter.kind is parameter.VAR_POSITIONAL
        guesses = self._inference.guess(parameter.name, node) if node and not is_spread else ()
        given = parameter.default is not _EMPTY and recipe_of(parameter.default)
        default = [type(parameter.default)] if given and parameter.default is not None else []
        examples = self._inference.examples(function.__name__, parameter.name, place)
        seeded = [one_of([stdlib.example_domain(value) for value in examples])] if examples else []
        return one_of([self._for_guesses([*dict.fromkeys([*default, *guesses])], scope), *seeded])

    def _for_guesses(self, guesses: Sequence[Any], scope: _TypeScope) -> Domain:
        """The domain of guessed types. It is wider if only truth, or None, was tested."""
        options = self._buildable(guesses, scope)
        vague = not options or bool in guesses or all(g in (None, NoneType) for g in guesses)
        return one_of([*options, *([self._for_type(Any, scope)] if vague or self._loose else [])])

    def _buildable(self, hints: Iterable[Any], scope: _TypeScope) -> list[Domain]:
        options = []
        for hint in hints:
            with suppress(Unbuildable):
                options.append(self._for_type(hint, scope))
        return options

    def _for_type(self, hint: Any, scope: _TypeScope) -> Domain:
        hint = _evaluated(hint, scope)
        origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
        if hint in (None, NoneType):
            return stdlib.NONE
        if isinstance(hint, DuckType):
            return self._for_duck_type(hint, scope)
        if origin in (typing.Union, types.UnionType):
            none_first = sorted(arguments, key=lambda a: a is not NoneType)
            if options := self._buildable(none_first, scope):
                return one_of(options)
        elif origin is typing.Literal:
            literals = [just(recipe) for a in arguments if (recipe := recipe_of(a))]
            return one_of(literals or [stdlib.NONE])
        elif origin in (typing.Annotated, typing.Final, typing.Required, typing.NotRequired):
            return self._for_type(arguments[0], scope)
        elif inner := getattr(hint, "__supertype__", None) or getattr(hint, "__value__", None):
            return self._for_type(inner, scope.deeper) if scope.depth < _DEEPEST else stdlib.NONE
        elif isinstance(hint, typing.TypeVar):
            return self._for_guesses(hint.__constraints__ or [hint.__bound__ or Any], scope)
        elif hint in (Any, object, abc.Hashable):
            self.guessed = True
            return one_of([self._for_type(kind, scope) for kind in _ANYTHING + _MORE * self._loose])
        elif origin is abc.Callable:
            self.guessed = True
            return stdlib.FUNCTIONS
        elif origin is type:
            return just(name_of(next((a for a in arguments if isinstance(a, type)), int)))
        elif typing.is_typeddict(origin) and scope.depth < _DEEPEST:
            return self._typed_dict(origin, self._scope_of(origin, scope.depth + 1))
        elif isinstance(origin, type):
            domain = stdlib.domain_of(origin) or self._container(origin, arguments, scope.deeper)
            return domain or self.instances(origin, scope.depth)
        raise Unbuildable(f"no value of the type `{hint}` can be made")

    def _typed_dict(self, kind: Any, scope: _TypeScope) -> Domain:
        fields = []
        for name, hint in kind.__annotations__.items():
            entry = domains.pair_of(just(Literal(name)), self._for_type(hint, scope))
            optional = name not in kind.__required_keys__ or "NotRequired[" in str(hint)
            fields.append(one_of([just(None), entry]) if optional else entry)
        return ProductOf(fields, stdlib.display_of(dict))

    def _container(self, kind: type, arguments: Sequence[Any], scope: _TypeScope) -> Domain | None:
        if kind.__module__ not in ("builtins", "collections.abc", "collections"):
            return None
        if kind is tuple and arguments and arguments[-1] is not Ellipsis:
            fields = [self._for_type(argument, scope) for argument in arguments]
            return ProductOf(fields, stdlib.display_of(tuple))
        base = next((t for t in (list, tuple, set, frozenset, dict) if issubclass(t, kind)), None)
        is_iterator, is_map = issubclass(kind, abc.Iterator), issubclass(base or kind, dict)
        if not (base or is_iterator or is_map or kind.__name__ == "deque"):
            return None
        key, value, *_ = [*(arguments or ([str, Any] if is_map else [Any])), int]
        wrap = stdlib.display_of(base or (dict if is_map else list))
        try:
            first = self._for_type(key, scope)
            item = domains.pair_of(first, self._for_type(value, scope)) if is_map else first
        except Unbuildable:
            return just(wrap())
        many = domains.ListOf(item, wrap)
        if base or kind.__name__ == "defaultdict":
            return many
        constructor = Imported("builtins", "iter") if is_iterator else name_of(kind)
        return ProductOf([many], lambda items: ScriptCall(constructor, (items,)))

    def instances(self, kind: type, depth: int) -> Domain:
        """The domain of a class's objects, built by its constructor or those of its subclasses."""
        if issubclass(kind, enum.Enum):
            members: list[Any] = list(kind)
            if issubclass(kind, enum.Flag):
                members += [a | b for a, b in itertools.combinations(members[:6], 2)]
            return one_of([just(recipe_of(member)) for member in members] or [stdlib.NONE])
        family, options = [kind], []
        for cls in family:
            subclasses = (s for s in type.__subclasses__(cls) if s.__module__ == kind.__module__)
            family += (subclass for subclass in subclasses if subclass not in family)
        for cls in family[:_MOST_SUBCLASSES] if depth < _DEEPEST else ():
            abstract = inspect.isabstract(cls) or getattr(cls, "_is_protocol", False)
            if (name := name_of(cls)).path == cls.__qualname__ and not abstract:
                with suppress(Unbuildable):
                    arguments = self.arguments(cls, depth=depth + 1)
                    options.append(ProductOf([arguments], partial(call_with, name)))
        if not options:
            raise Unbuildable(f"no `{kind.__name__}` can be built through a constructor")
        return one_of(options)

    def _for_duck_type(self, duck: DuckType, scope: _TypeScope) -> Domain:
        names = [name for name, _ in duck.attributes]

        def fits(kind: Any) -> bool:
            code = getattr(kind.__init__, "__code__", None)
            return set(names) <= {*dir(kind), *(code.co_names if code else ())}

        classes = [v for v in scope.names.values() if isinstance(v, type) and fits(v)]
        if options := self._buildable(classes, scope):
            return one_of(options)
        if any(name.startswith("_") for name in names) or scope.depth >= _DEEPEST:
            raise Unbuildable("no class has the attributes that are read")
        fields = [self._for_guesses(kinds, scope.deeper) for _, kinds in duck.attributes]
        namespace = Imported("types", "SimpleNamespace")
        return ProductOf(
            fields, lambda *made: ScriptCall(namespace, (), (*zip(names, made, strict=True),))
        )


def _evaluated(hint: Any, scope: _TypeScope) -> Any:
    """A type hint, evaluated if it is text. `Any` if that fails, as with an unknown name."""
    for _ in range(3):
        if isinstance(hint, typing.ForwardRef):
            hint = hint.__forward_arg__
        if isinstance(hint, str):
            try:
                hint = eval(hint, vars(typing) | vars(dt) | {"Decimal": Decimal} | scope.names)
            except Exception:
                return Any
    return hint
