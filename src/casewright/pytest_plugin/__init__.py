"""`pytest --mcdc`. Unless it is asked to measure, this adds nothing and loads nothing more.

Every pytest run of the environment imports this module, so it must load under any pytest and
pluggy, and must not take an option's name from another plug-in or a conftest.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from typing import Any

import pytest

_OLDEST_PYTEST = (6, 2)
_OPTIONS: dict[str, dict[str, Any]] = {
    "--mcdc": {
        "action": "append",
        "nargs": "?",
        "const": "",
        "metavar": "SOURCE",
        "help": "Measure this package, folder or file; by default the source in the settings, or "
        "the current folder. Repeatable.",
    },
    "--mcdc-report": {
        "action": "append",
        "metavar": "KIND",
        "help": "term (the default), term-missing, or html, json, markdown, xml, lcov or "
        "lcov-mcdc with an optional :FILE. Repeatable; an empty one asks for none.",
    },
    "--mcdc-fail-under": {
        "action": "append",
        "metavar": "[MEASURE=]PERCENT",
        "help": "Fail if conditions score lower; or paths, with paths=80. Repeatable.",
    },
    "--mcdc-criterion": {
        "metavar": "NAME",
        "help": "masking (the default), unique-cause, and others.",
    },
    "--mcdc-omit": {
        "action": "append",
        "metavar": "PATTERN",
        "help": "Leave out these files. Repeatable.",
    },
    "--mcdc-data-file": {
        "metavar": "FILE",
        "help": "Where the data is kept; by default .casewright.",
    },
    "--mcdc-append": {"action": "store_true", "help": "Add this run to the earlier ones."},
    "--mcdc-context": {"action": "store_true", "help": "Record which test showed each vector."},
    "--mcdc-clauses": {
        "action": "store_true",
        "help": "Also record skipped values, for cacc and the like.",
    },
    "--mcdc-asserts": {
        "action": "store_true",
        "help": "Count the test of an assert as a decision.",
    },
}


class _OwnModuleFinder:
    """Keeps casewright's modules from pytest's hook, which takes all of a plug-in's for its own.

    It would compile each again to rewrite its asserts: over a second, wherever it has no cache.
    """

    def uninstall(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if not name.startswith("casewright."):
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        others = (finder for finder in later if not hasattr(finder, "mark_rewrite"))
        return next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)


@pytest.hookimpl(hookwrapper=True)  # `wrapper=True` would need pluggy 1.1.
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Iterator[None]:
    """The earliest hook that has the arguments. No conftest has imported the program yet."""
    _, unknown = parser.parse_known_and_unknown_args(args)
    is_asked = any(argument.partition("=")[0] in _OPTIONS for argument in unknown)
    if is_asked or "CASEWRIGHT_RUN" in os.environ:
        sys.meta_path.insert(0, finder := _OwnModuleFinder())
        early_config.add_cleanup(finder.uninstall)
    if is_asked:
        _add_options(parser)
        _start(early_config, parser, args)
    if "CASEWRIGHT_RUN" in os.environ:
        from casewright.pytest_plugin.asserts import measure_rewritten_modules

        measure_rewritten_modules(early_config)
    yield
    if getattr(early_config.known_args_namespace, "help", False) and _names_are_free(parser):
        _add_options(parser)


def _add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("casewright", "condition and path coverage")
    for name, attributes in _OPTIONS.items():
        group.addoption(name, **attributes)


def _names_are_free(parser: pytest.Parser) -> bool:
    try:
        return parser.parse_known_and_unknown_args([*_OPTIONS])[1] == [*_OPTIONS]
    except pytest.UsageError:  # One of them is known, and lacks its value.
        return False


def _start(config: pytest.Config, parser: pytest.Parser, args: list[str]) -> None:
    options = parser.parse_known_args(args)
    # pytest looks for conftests beside these, and has taken the `shop` of `--mcdc shop` for one.
    config.known_args_namespace.file_or_dir = options.file_or_dir
    if options.collectonly or options.help:
        return
    if not options.mcdc:
        # In `addopts`, a threshold is a default for the runs that measure.
        typed = map(str, config.invocation_params.args)
        if any(argument.startswith("--mcdc-fail-under") for argument in typed):
            raise pytest.UsageError("--mcdc-fail-under has nothing to judge without --mcdc")
        return
    release = tuple(int(part) for part in pytest.__version__.split(".")[:2] if part.isdigit())
    if release < _OLDEST_PYTEST:
        message = f"--mcdc needs pytest 6.2 or later, and this is {pytest.__version__}"
        raise pytest.UsageError(f"{message}; upgrade it with pip")
    from casewright.pytest_plugin.measuring import MeasuringPlugin

    config.pluginmanager.register(MeasuringPlugin(config, options), "casewright-measuring")
