"""Calls the Python function of a process; docs/sofl-code.md states the convention."""

import inspect
import keyword
import reprlib
import traceback
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from casewright.core.diagnostics import refusal
from casewright.core.values import Inputs, Mark, Value, listed
from casewright.model.processes import Process, plain_name
from casewright.sources.sofl.running.conversion import Mismatch, from_python, to_python

_ABSENT = object()


class Failure(NamedTuple):
    why: str


def function_of(process: Process, module: object) -> Callable[..., Any]:
    """The one of the same name, letter case and underscores apart."""
    name = process.name
    known = [
        member
        for member in dir(module)
        if callable(getattr(module, member, None)) and member[0] != "_"
    ]
    alike = [
        member
        for member in known
        if member.lower().replace("_", "") == name.lower().replace("_", "")
    ]
    routines = [member for member in alike if not inspect.isclass(getattr(module, member))]
    if not routines:
        message = f"the code has no function {name}"
        raise refusal(
            "unknown-name",
            message,
            hint="write it, or use --only",
        )
    function: Callable[..., Any] = getattr(module, name if name in routines else routines[0])
    return function


def _spelt(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


def call(process: Process, inputs: Inputs, module: object) -> Inputs | Failure:
    """The outputs and final stores. Raises `InputError` if the function does not fit."""
    function = function_of(process, module)
    types = {plain_name(variable.name): variable.type for variable in process.inputs}
    try:
        values = {
            name: to_python(inputs[name], declared, module) for name, declared in types.items()
        }
    except Exception as error:
        if isinstance(error, TypeError) and "unhashable" in str(error):
            message = f"the inputs of {process.name} cannot be built: {error}"
            raise refusal("usage", message, hint="a dataclass in a set needs frozen=True") from None
        return Failure(f"its inputs could not be built: {_described(error)}")
    arguments = _arguments(process, function, values)
    held = {
        name for name in process.stores if _spelt(name) not in arguments and hasattr(module, name)
    }
    for name in held & values.keys():
        setattr(module, name, values[name])
    try:
        returned = function(**arguments)
    except (Exception, SystemExit) as error:
        return Failure(f"it raised {_described(error)}")
    after = values | {name: getattr(module, name) for name in held}
    outputs = _outputs(process, returned, after)
    if isinstance(outputs, Failure):
        return outputs
    for name in (store for store in process.stores if store in types and store not in outputs):
        if _read(name, after[name], types[name]) != inputs[name]:
            return Failure(f"it changed the store `{name}`, which it may only read")
    return outputs


def _arguments(
    process: Process, function: Callable[..., Any], values: Mapping[str, Any]
) -> dict[str, Any]:
    signature = inspect.signature(function)
    takes_any = any(
        parameter.kind is parameter.VAR_KEYWORD for parameter in signature.parameters.values()
    )
    arguments = {
        _spelt(name): value
        for name, value in values.items()
        if name not in process.stores or name in signature.parameters or takes_any
    }
    unset = (name for name in process.stores if name in signature.parameters and name not in values)
    arguments |= dict.fromkeys(unset)
    try:
        signature.bind(**arguments)
    except TypeError as error:
        hint = f"it should take the inputs, and may take the stores: {', '.join(values) or 'none'}"
        raise refusal(
            "usage", f"{process.name}{signature} does not fit the process: {error}", hint=hint
        ) from None
    return arguments


def _outputs(process: Process, returned: Any, stores: Mapping[str, Any]) -> Inputs | Failure:
    """By the first reading of what was returned under which each value is of the right kind."""
    names = [output.name for output in process.outputs]
    own = [name for name in names if name not in process.stores]
    readings = [_values(process, reading, stores) for reading in _readings(returned, names, own)]
    wanted = listed([f"`{name}`" for name in names]) or "nothing"
    misfit = Failure(
        f"it returned {reprlib.repr(returned)}, but a dict or tuple of {wanted} is expected"
    )
    return min([*readings, misfit], key=lambda reading: isinstance(reading, Failure))


def _values(
    process: Process, given: Mapping[str, Any], stores: Mapping[str, Any]
) -> Inputs | Failure:
    """A store that is not returned counts as the function left it."""
    outputs = {}
    for output in process.outputs:
        value = given.get(
            output.name, stores.get(output.name, None if Mark.NIL in output.type else _ABSENT)
        )
        if value is _ABSENT:
            return Failure(f"it returned no value for `{output.name}`")
        if isinstance(read := _read(output.name, value, output.type), Failure):
            return read
        outputs[output.name] = read
    return outputs


def _readings(returned: Any, names: list[str], own: list[str]) -> Iterator[Mapping[str, Any]]:
    named = returned._asdict() if hasattr(returned, "_asdict") else returned
    if (
        isinstance(named, Mapping)
        and named.keys() <= {*names}
        and (named or len(own or names) != 1)
    ):
        yield named
    for order in (names, own):
        if isinstance(returned, tuple) and len(returned) == len(order) > 1:
            yield dict(zip(order, returned, strict=True))
    if returned is None and len(own) != 1:
        yield {}
    elif len(own or names) == 1:
        yield {(own or names)[0]: returned}
    if not isinstance(returned, tuple | Mapping) and any(hasattr(returned, name) for name in names):
        yield {name: getattr(returned, name) for name in names if hasattr(returned, name)}


def _read(name: str, given: Any, declared: Any) -> Value | Failure:
    try:
        return from_python(given, declared)
    except Mismatch:
        return Failure(
            f"it gave {reprlib.repr(given)} for `{name}`, which is not of type {declared}"
        )


def _described(error: BaseException) -> str:
    last = traceback.extract_tb(error.__traceback__)[-1]
    return f"{error!r} at {Path(last.filename).name}:{last.lineno}"
