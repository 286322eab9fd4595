"""`pytest --mcdc`. Unless it is asked to measure, this adds its options and loads nothing more."""

import os

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("casewright", "condition and path coverage").addoption
    add(
        "--mcdc",
        action="append",
        nargs="?",
        const=".",
        metavar="SOURCE",
        help="Measure this package, folder or file; by default the current folder. Repeatable.",
    )
    add(
        "--mcdc-report",
        action="append",
        metavar="KIND",
        help="term (the default), term-missing, or html, json, xml, lcov or lcov-mcdc with an "
        "optional :FILE. Repeatable; an empty one asks for none.",
    )
    add(
        "--mcdc-fail-under",
        action="append",
        metavar="[MEASURE=]PERCENT",
        help="Fail if conditions score lower; or paths, with paths=80. Repeatable.",
    )
    add("--mcdc-criterion", metavar="NAME", help="masking (the default), unique-cause, and others.")
    add(
        "--mcdc-omit", action="append", metavar="PATTERN", help="Leave out these files. Repeatable."
    )
    add("--mcdc-data-file", metavar="FILE", help="Where the data is kept; by default .casewright.")
    for name, help in {
        "append": "Add this run to the earlier ones.",
        "context": "Record which test showed each vector.",
        "clauses": "Also record skipped values, for cacc and the like.",
        "asserts": "Count the test of an assert as a decision.",
    }.items():
        add(f"--mcdc-{name}", action="store_true", help=help)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """The earliest hook that has the options. No conftest has imported the program yet."""
    options = early_config.known_args_namespace
    if options.mcdc and not (options.collectonly or options.help):
        from casewright.pytest_plugin.measuring import Measuring

        early_config.pluginmanager.register(Measuring(early_config), "casewright-measuring")
    if "CASEWRIGHT_RUN" in os.environ:
        from casewright.pytest_plugin.asserts import measure_rewritten_modules

        measure_rewritten_modules(early_config)
