"""The options that commands share. Each is named as the API's argument is."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click

from casewright.core.values import listed
from casewright.sources.registry import all_sources

_Callback = Callable[..., Any]
Decorator = Callable[[_Callback], _Callback]
PATH = click.Path(path_type=Path)
SECONDS = click.FloatRange(0, min_open=True)


def option(usage: str, help: str, *keyword: str, **settings: Any) -> Decorator:
    """An option with a value, as in `-c/--criterion NAME`, and its `keyword` if that differs."""
    names, _, metavar = usage.partition(" ")
    return click.option(*names.split("/"), *keyword, metavar=metavar or None, help=help, **settings)


def repeatable(usage: str, help: str, *keyword: str, **settings: Any) -> Decorator:
    """An `option` that may be given several times, and yields a tuple of its values."""
    return option(usage, f"{help} Repeatable.", *keyword, multiple=True, **settings)


def flag(name: str, help: str) -> Decorator:
    """An option without a value, which is true if it is given."""
    return click.option(name, is_flag=True, help=help)


def _together(*decorators: Decorator) -> Decorator:
    def apply(command: _Callback) -> _Callback:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def _own_criteria() -> Iterator[str]:
    """A sentence for each set of criteria that only some sources have."""
    titles = defaultdict(list)
    for source in (source for source in all_sources() if source.own_criteria):
        titles[source.own_criteria, source.default_criterion].append(source.title)
    for (names, default), sources in titles.items():
        subject, more = listed(sources), f", and default to {default}" * (default != "mcdc")
        yield f"{subject[0].upper()}{subject[1:]} also have {listed([*names])}{more}."


def _column_mapping(context: object, parameter: object, pairs: list[str]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write ROLE=HEADING, as in predicate=Rule")
    return {role: heading for role, _, heading in (pair.partition("=") for pair in pairs)}


sources = click.argument("sources", nargs=-1, type=PATH)

criterion = repeatable(
    "-c/--criterion NAME",
    "mcdc (the default), unique-cause, masking, pc, cc, coc, gacc, cacc, racc, gicc, ricc, "
    "ic, mutp, cutpnfp, mnfp, mumcut, faults, bor or bro. "
    + " ".join(_own_criteria())
    + " Where a source allows several, one suite meets them all.",
)

encoding = option("--encoding NAME", "Of text files; detected by default.")

input_options = _together(
    repeatable("-e PREDICATE", "A predicate, as a requirement of its own.", "predicates"),
    repeatable(
        "--var 'NAME: TYPE'",
        "Declare a variable: bool, int, real, string, uint8_t, 0..250, 0.0..5.0 step 0.5, "
        "{OFF, ON} or {0=P, 1=R}. 'NAME = VALUE' declares a constant.",
        "variables",
    ),
    repeatable("--assume PREDICATE", "A fact that every case respects; for code, in its language."),
    repeatable(
        "--only ID", "Only this requirement, group, process or function; * and ? are wildcards."
    ),
    option(
        "--syntax NAME",
        "standard (the default), c, st for IEC 61131-3, algebra for ab + bc', or sofl.",
        default="standard",
    ),
    option(
        "--arithmetic KIND",
        "For types such as uint8 and float: both (the default), exact or machine.",
    ),
    option("--target MODEL", "The sizes of C's types: ilp32 (the default), lp64, ip16 and more."),
    repeatable(
        "--column ROLE=HEADING",
        "Read a column with another heading, as in predicate=Rule.",
        "columns",
        callback=_column_mapping,
    ),
    encoding,
)

build_options = _together(
    option(
        "--compile-commands FILE",
        "C: the compile_commands.json, if it is not near the file; or none, for no build's flags.",
        type=PATH,
    ),
    option("--compiler COMMAND", "C: the compiler, in place of the build's or cc."),
    repeatable("-I/--include-dir DIR", "C: look for headers here.", "include_dirs", type=PATH),
    repeatable("-D/--define NAME[=VALUE]", "C: define a macro.", "defines"),
    repeatable("--cflags FLAGS", "C: other flags of the compiler, as in --cflags=-std=c99."),
    repeatable("--keyword NAME", "C: a keyword that only this compiler has.", "keywords"),
)

search_options = _together(
    option(
        "--time-limit SECONDS",
        "For each requirement, process, function or property, or stage of a machine's suite.",
        type=SECONDS,
        default=10.0,
        show_default=True,
    ),
    option(
        "--jobs N",
        "Processes to work in. By default a long job takes all cores, unless it runs your code.",
        type=click.IntRange(1),
    ),
)

tolerance = click.option(
    "--tolerance",
    metavar="TIME",
    help="Diagrams: how early or late a recorded timeout may be, such as 50ms. By default, 5% of "
    "its duration.",
)

fairness = click.option(
    "--fairness/--no-fairness",
    default=True,
    help="Diagrams: whether a machine that can always step does step. By default it does.",
)

reduction_options = _together(
    option(
        "--slice N", "Diagrams: start from the relevance levels up to N.", type=click.IntRange(1, 4)
    ),
    flag("--abstract", "Diagrams: start from the related variables."),
)

nusmv_options = _together(
    option("--nusmv PATH", "Diagrams: check properties with this program."),
    option(
        "--out-dir DIR",
        "Diagrams: keep the .smv, .out, .result and .ce files here.",
        type=click.Path(path_type=Path, file_okay=False),
    ),
)

audit_options = _together(
    flag("--faults", "Show which case detects which mutant."),
    option(
        "--justifications FILE",
        "A TOML file of reasons for leaving obligations uncovered.",
        type=PATH,
    ),
)

data_file = option(
    "--data-file FILE",
    "Where the coverage data is kept.",
    type=PATH,
    default=".casewright",
    show_default=True,
)

omit = repeatable("--omit PATTERN", "Leave out these files or folders; * and ? are wildcards.")
coverage_config = option(
    "--coverage-config FILE", "The settings of coverage.py, if not where it looks; or none."
)

_force = flag(
    "--force", "Replace a table, diagram or code file that someone has written or edited."
)

_FORMATS = click.Choice(["text", "json"], case_sensitive=False)
format = option("--format", "Of standard output.", type=_FORMATS, default="text")


def output_options(formats: str) -> Decorator:
    """The options `-o`, `--force` and `--format`, for a command that writes these `formats`."""
    path, help = click.Path(path_type=Path, dir_okay=False), f"Also write a {formats} file."
    return _together(repeatable("-o/--output", help, "outputs", type=path), _force, format)
