"""Carries out a script."""

import dis
import importlib
import inspect
from dataclasses import dataclass, field
from functools import cache, reduce
from typing import Any, assert_never

from casewright.model.call_scripts import (
    Attribute,
    Call,
    Display,
    Imported,
    Literal,
    Recipe,
    Script,
    Variable,
)
from casewright.sources.python.synthesis.jobs import Item, Items
from casewright.sources.python.synthesis.worker.call_limits import Stopped
from casewright.sources.python.synthesis.worker.loader import Loaded


class Invalid(Exception):
    """The inputs cannot be built, or break a precondition."""


@cache
def resolve(name: Imported) -> Any:
    return reduce(getattr, name.path.split("."), importlib.import_module(name.module))


_signature = cache(inspect.signature)


class Scene:
    """The inputs of one script, once they are built."""

    def __init__(self, loaded: Loaded) -> None:
        self._loaded, self.values = loaded, dict[str, Any]()
        self.checking = bool(loaded.preconditions)
        self.broken: list[Item] = []
        """The conjuncts that the refused call would break."""

    def prepare(self, script: Script) -> None:
        for name, recipe in script.inputs:
            self.values[name] = self.build(recipe)
        for step in script.steps:
            self.build(step)

    def build(self, recipe: Recipe) -> Any:
        match recipe:
            case Literal(value):
                return value
            case Variable(name):
                return self.values[name]
            case Imported():
                return resolve(recipe)
            case Attribute(of, name):
                owner = self.build(of)
                if self.checking:
                    self._check(getattr, [owner, name], {})
                return getattr(owner, name)
            case Display(kind, items):
                built = [self.build(item) for item in items]
                return (
                    dict(zip(built[::2], built[1::2], strict=True)) if kind is dict else kind(built)
                )
            case Call(function, arguments, keywords):
                called = self.build(function)
                given, named = (
                    [self.build(argument) for argument in arguments],
                    {k: self.build(v) for k, v in keywords},
                )
                if self.checking:
                    self._check(called, given, named)
                return called(*given, **named)
            case _:
                assert_never(recipe)

    def _check(self, called: Any, given: list[Any], named: dict[str, Any]) -> None:
        if called is setattr or called is getattr:
            accessors = inspect.getattr_static(type(given[0]), given[1], None)
            called = getattr(accessors, "fset" if called is setattr else "fget", None)
            given = [given[0], *given[2:]]
        elif isinstance(called, type):
            called, given = called.__init__, [None, *given]  # type: ignore[misc]
        elif inspect.ismethod(called):
            called, given = called.__func__, [called.__self__, *given]
        if id(called) not in self._loaded.preconditions:
            return
        entry, conjuncts = self._loaded.preconditions[id(called)]
        bound = _signature(called).bind(*given, **named)
        bound.apply_defaults()
        names = vars(self._loaded.module) | bound.arguments
        for at, code in enumerate(conjuncts):
            try:
                self.broken += [] if eval(code, names) else [Item("broken", str(entry), str(at))]
            except Exception:  # As in `x is not None and x > 0`, once the first is broken.
                if not self.broken:
                    raise Invalid from None
        if self.broken:
            raise Invalid


@dataclass(slots=True)
class Outcome:
    result: Any = None
    error: BaseException | None = None
    items: Items = frozenset()
    usable: bool = False
    """Whether the call was made, and ran to its end."""
    scene: Scene | None = None
    broken: list[Item] = field(default_factory=list)

    @property
    def crashed(self) -> bool:
        """Whether it raised, and not by a `raise` or `sys.exit` of the user's."""
        return (
            self.error is not None
            and not isinstance(self.error, SystemExit)
            and not is_deliberate(self.error)
        )


def is_deliberate(error: BaseException) -> bool:
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    return bool(last and last.tb_frame.f_code.co_code[last.tb_lasti] == dis.opmap["RAISE_VARARGS"])


def run(
    script: Script,
    loaded: Loaded,
    seconds: float,
    *,
    checked: bool = True,
) -> Outcome:
    """Without `checked`, the call itself may break a precondition."""
    scene, outcome = Scene(loaded), Outcome()
    loaded.environment.reset()
    try:
        with loaded.guard.watching(seconds):
            loaded.clear_caches()
            scene.prepare(script)
            outcome.scene = scene
            scene.checking &= checked
            loaded.take_items()
            try:
                outcome.result = scene.build(script.call)
            except (Invalid, Stopped, MemoryError, RecursionError, KeyboardInterrupt):
                outcome.broken = scene.broken
                raise
            except BaseException as error:
                outcome.error = error
            outcome.usable = True
    except BaseException as error:
        if isinstance(error, MemoryError):
            loaded.guard.obstacle = "it takes too much memory"
        outcome.error = error
    outcome.usable &= not loaded.guard.obstacle
    outcome.items = loaded.take_items()
    return outcome
