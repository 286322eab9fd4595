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
from casewright.sources.sofl.execution import value_conversion

_ABSENT = object()


class CallFailure(NamedTuple):
    """Why a call gave no result that could be judged."""

    why: str


CallOutcome = Inputs | CallFailure


def _find_function(process: Process, module: object) -> Callable[..., Any]:
    """The module's function that is named after the process, letter case and underscores apart."""
    name = process.name
    alike = (word for word in dir(module) if word[0] != "_" and _folded(word) == _folded(name))
    members = {word: getattr(module, word, None) for word in alike}
    routines = [word for word, f in members.items() if callable(f) and not inspect.isclass(f)]
    if not routines:
        message = f"the code has no function {name}"
        raise refusal("unknown-name", message, hint="write it, or use --only")
    function: Callable[..., Any] = getattr(module, name if name in routines else routines[0])
    return function


def _folded(name: str) -> str:
    return name.lower().replace("_", "")


def _parameter_name(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


def call_function(process: Process, inputs: Inputs, module: object) -> CallOutcome:
    """The outputs and final stores of a call. Raises `InputError` if the function does not fit."""
    function = _find_function(process, module)
    types = {plain_name(variable.name): variable.type for variable in process.inputs}
    try:
        values = {
            name: value_conversion.to_python(inputs[name], types[name], module) for name in types
        }
    except Exception as error:
        if isinstance(error, TypeError) and "unhashable" in str(error):
            message = f"the inputs of {process.name} cannot be built: {error}"
            raise refusal("usage", message, hint="a dataclass in a set needs frozen=True") from None
        return CallFailure(f"its inputs could not be built: {_describe_error(error)}")
    arguments = _keyword_arguments(process, function, values)
    not_passed = (name for name in process.stores if _parameter_name(name) not in arguments)
    held = {name for name in not_passed if hasattr(module, name)}
    for name in held & values.keys():
        setattr(module, name, values[name])
    try:
        returned = function(**arguments)
    except (Exception, SystemExit) as error:
        return CallFailure(f"it raised {_describe_error(error)}")
    after = values | {name: getattr(module, name) for name in held}
    outputs = _outputs(process, returned, after)
    if isinstance(outputs, CallFailure):
        return outputs
    for name in (store for store in process.stores if store in types and store not in outputs):
        if _sofl_value(name, after[name], types[name]) != inputs[name]:
            return CallFailure(f"it changed the store `{name}`, which it may only read")
    return outputs


def _keyword_arguments(
    process: Process, function: Callable[..., Any], values: Mapping[str, Any]
) -> dict[str, Any]:
    signature = inspect.signature(function)
    takes_any = any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values())
    unwanted = () if takes_any else {*process.stores} - signature.parameters.keys()
    arguments = {_parameter_name(name): values[name] for name in values if name not in unwanted}
    unset = (name for name in process.stores if name in signature.parameters and name not in values)
    arguments |= dict.fromkeys(unset)
    try:
        signature.bind(**arguments)
    except TypeError as error:
        hint = f"it should take the inputs, and may take the stores: {', '.join(values) or 'none'}"
        message = f"{process.name}{signature} does not fit the process: {error}"
        raise refusal("usage", message, hint=hint) from None
    return arguments


def _outputs(process: Process, returned: Any, stores: Mapping[str, Any]) -> CallOutcome:
    """The outputs, by the first reading of `returned` in which each is of the right kind."""
    names = [output.name for output in process.outputs]
    flows = [name for name in names if name not in process.stores]
    readings = [_values(process, reading, stores) for reading in _readings(returned, names, flows)]
    wanted = listed([f"`{name}`" for name in names]) or "nothing"
    misfit = f"it returned {reprlib.repr(returned)}, but a dict or tuple of {wanted} is expected"
    outcomes = [*readings, CallFailure(misfit)]
    return min(outcomes, key=lambda outcome: isinstance(outcome, CallFailure))


def _values(process: Process, given: Mapping[str, Any], stores: Mapping[str, Any]) -> CallOutcome:
    """The outputs as SOFL values. A store that is not returned counts as the function left it."""
    outputs = {}
    for output in process.outputs:
        default = stores.get(output.name, None if Mark.NIL in output.type else _ABSENT)
        value = given.get(output.name, default)
        if value is _ABSENT:
            return CallFailure(f"it returned no value for `{output.name}`")
        if isinstance(read := _sofl_value(output.name, value, output.type), CallFailure):
            return read
        outputs[output.name] = read
    return outputs


def _readings(returned: Any, names: list[str], flows: list[str]) -> Iterator[Mapping[str, Any]]:
    """The ways to read a returned value as named outputs. `flows` are those that are no stores."""
    named = returned._asdict() if hasattr(returned, "_asdict") else returned
    single = len(flows or names) == 1
    if isinstance(named, Mapping) and named.keys() <= {*names} and (named or not single):
        yield named
    for order in (names, flows):
        if isinstance(returned, tuple) and len(returned) == len(order) > 1:
            yield dict(zip(order, returned, strict=True))
    if returned is None and len(flows) != 1:
        yield {}
    elif single:
        yield {(flows or names)[0]: returned}
    if not isinstance(returned, tuple | Mapping) and any(hasattr(returned, name) for name in names):
        yield {name: getattr(returned, name) for name in names if hasattr(returned, name)}


def _sofl_value(name: str, given: Any, declared: Any) -> Value | CallFailure:
    try:
        return value_conversion.from_python(given, declared)
    except value_conversion.ConversionError:
        shown = reprlib.repr(given)
        return CallFailure(f"it gave {shown} for `{name}`, which is not of type {declared}")


def _describe_error(error: BaseException) -> str:
    last = traceback.extract_tb(error.__traceback__)[-1]
    return f"{error!r} at {Path(last.filename).name}:{last.lineno}"
