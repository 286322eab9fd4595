"""The domain of whole scripts that call one function, method or property."""

import functools
import inspect
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from casewright.model.call_scripts import (
    OPERATORS,
    Attribute,
    Call,
    Imported,
    Literal,
    Recipe,
    Script,
    Variable,
    builtin,
    snake_case,
)
from casewright.sources.python.synthesis.jobs import Entry
from casewright.sources.python.synthesis.worker.domains import Domain, Many, Record, either, fixed
from casewright.sources.python.synthesis.worker.script_runner import resolve
from casewright.sources.python.synthesis.worker.type_domains import (
    Argument,
    Kinds,
    Unbuildable,
    call_with,
)

_BUILTINS = {
    "len",
    "str",
    "repr",
    "bool",
    "hash",
    "iter",
    "next",
    "abs",
    "int",
    "float",
    "reversed",
}
_MOST_STEPS = 12
_MOST_YIELDED = 20


class _Step(NamedTuple):
    """A call of a public method, or with `assigns` the setting of a property."""

    name: str
    arguments: Sequence[Argument]
    assigns: bool

    def on(self, target: Variable) -> Call:
        if self.assigns:
            return builtin("setattr", target, Literal(self.name), self.arguments[0].value)
        return call_with(Attribute(target, self.name), self.arguments)


class Calls:
    def __init__(self, kinds: Kinds, module: str) -> None:
        self._kinds, self._module = kinds, module

    def of(self, entry: Entry) -> Domain:
        owner_name, _, name = entry.name.rpartition(".")
        try:
            owner = resolve(Imported(self._module, owner_name)) if owner_name else None
            member = (
                inspect.getattr_static(owner, name)
                if owner
                else resolve(Imported(self._module, name))
            )
        except AttributeError:
            raise Unbuildable(
                f"`{entry.name}` does not exist once the module is imported"
            ) from None
        if name == "__init__" and owner and inspect.isabstract(owner):
            built = self._kinds.instances(owner, 0)
            return Record([built], lambda call: Script(inputs=(), steps=(), call=call))
        if not owner or name == "__init__" or isinstance(member, staticmethod | classmethod):
            path = Imported(self._module, owner_name if name == "__init__" else entry.name)
            return self._script(resolve(path), 0, None, lambda given: call_with(path, given))
        receiver = snake_case(owner.__name__)
        own = Variable(f"self:{receiver}")
        if isinstance(member, property) and entry.setter:
            return self._script(
                member.fset, 1, (own, owner), lambda given: _Step(name, given, True).on(own)
            )
        if isinstance(member, property | functools.cached_property):
            return self._script(lambda: None, 0, (own, owner), lambda given: Attribute(own, name))
        return self._script(
            getattr(owner, name), 1, (own, owner), lambda given: _method(own, name, given)
        )

    def _script(
        self, function: Any, skip: int, receiver: tuple[Variable, type] | None, call: Any
    ) -> Domain:
        objects = [(receiver[0].name, receiver[1])] if receiver else []
        arguments = self._kinds.arguments(function, skip=skip)
        objects += self._kinds.classes_taken(function)
        built = self._kinds.instances(receiver[1], 0) if receiver else fixed(None)

        def script(own: Recipe | None, given: list[Argument], *steps: Sequence[_Step]) -> Script:
            inputs = {objects[0][0]: own} if own else {}
            inputs |= {
                argument.name: argument.value for argument in given if argument.style != "spread"
            }
            passed = [
                e if e.style == "spread" else e._replace(value=Variable(e.name)) for e in given
            ]
            pairs = (
                (name, some)
                for (name, _), some in zip(objects, steps, strict=True)
                if name in inputs
            )
            calls = tuple(
                step.on(Variable(name)) for name, some in pairs for step in some[:_MOST_STEPS]
            )
            return Script(inputs=tuple(inputs.items()), steps=calls, call=call(passed))

        return Record([built, arguments, *(self._steps(kind) for _, kind in objects)], script)

    def _steps(self, kind: type) -> Domain:
        options = []
        for name in (name for name in dir(kind) if not name.startswith("_")):
            member = inspect.getattr_static(kind, name)
            function = member.fset if (assigns := isinstance(member, property)) else member
            if (
                inspect.isfunction(function)
                and not inspect.iscoroutinefunction(function)
                and function.__module__ not in ("collections", "enum")
            ):
                try:
                    given = self._kinds.arguments(function, skip=1, depth=2)
                except Unbuildable:
                    continue
                options.append(Record([given], functools.partial(_Step, name, assigns=assigns)))
        return Many(either(options), lambda *made: made) if options else fixed(())


def _method(own: Variable, name: str, given: list[Argument]) -> Recipe:
    """A special method is called as its users call it."""
    special = name.strip("_") if name.startswith("__") else None
    values = [argument.value for argument in given]
    if special in _BUILTINS and not given:
        return builtin(str(special), own)
    if special in OPERATORS and all(argument.style == "position" for argument in given):
        return Call(Imported("operator", str(special)), (own, *values))
    return call_with(own if special == "call" else Attribute(own, name), given)


def consuming(script: Script, result: Any) -> Script | None:
    """The script that also runs what its call returned, if that is a coroutine or an iterator."""
    if inspect.iscoroutine(result):
        result.close()
        return replace(script, call=Call(Imported("asyncio", "run"), (script.call,)))
    if hasattr(type(result), "__next__"):
        some = Call(Imported("itertools", "islice"), (script.call, Literal(_MOST_YIELDED)))
        return replace(script, call=builtin("list", some))
    return None


def unbounded(script: Script, result: Any) -> Script:
    """Without the limit that `consuming` set, if the iterator ended before it."""
    match script.call:
        case Call(_, (Call(Imported("itertools", "islice"), (inner, _)),)) if (
            len(result or ()) < _MOST_YIELDED
        ):
            return replace(script, call=builtin("list", inner))
    return script
