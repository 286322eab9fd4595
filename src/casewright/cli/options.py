"""The options that commands share. Each is named as the API's argument is."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]
PATH = click.Path(path_type=Path)
SECONDS = click.FloatRange(0, min_open=True)


def repeatable(*names: str, help: str, **settings: Any) -> Decorator:
    return click.option(*names, multiple=True, help=f"{help} Repeatable.", **settings)


def _together(*decorators: Decorator) -> Decorator:
    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def _mapping(context: click.Context, option: click.Parameter, pairs: list[str]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write ROLE=HEADING, as in predicate=Rule")
    return {role: heading for role, _, heading in (pair.partition("=") for pair in pairs)}


sources = click.argument("sources", nargs=-1, type=PATH)

criterion = click.option(
    "-c",
    "--criterion",
    metavar="NAME",
    help="mcdc (the default), unique-cause, masking, pc, cc, coc, gacc, cacc, racc, gicc, ricc, "
    "ic, mutp, cutpnfp, mnfp, mumcut, faults, bor or bro. "
    "For Python, the default is masking, and path is one more. "
    "Diagrams also have states, transitions and transition-pairs.",
)

encoding = click.option("--encoding", metavar="NAME", help="Of text files; detected by default.")

reading = _together(
    repeatable(
        "-e", "predicates", metavar="PREDICATE", help="A predicate, as a requirement of its own."
    ),
    repeatable(
        "--var",
        "variables",
        metavar="'NAME: TYPE'",
        help="Declare a variable: bool, int, real, string, 0..250, 0.0..5.0 step 0.5 or {OFF, ON}.",
    ),
    repeatable(
        "--assume",
        metavar="PREDICATE",
        help="A fact that every case respects; for Python, in Python.",
    ),
    repeatable(
        "--only",
        metavar="ID",
        help="Only this requirement, group, process or function; * and ? are wildcards.",
    ),
    click.option(
        "--syntax",
        default="standard",
        metavar="NAME",
        help="standard (the default), algebra for the textbook's ab + bc', or sofl.",
    ),
    repeatable(
        "--column",
        "columns",
        metavar="ROLE=HEADING",
        callback=_mapping,
        help="Read a column with another heading, as in predicate=Rule.",
    ),
    encoding,
)

searching = _together(
    click.option(
        "--time-limit",
        type=SECONDS,
        default=10.0,
        show_default=True,
        metavar="SECONDS",
        help="For each requirement, process, function or property, or stage of a machine's suite.",
    ),
    click.option(
        "--jobs",
        type=click.IntRange(1),
        default=1,
        show_default=True,
        metavar="N",
        help="Processes to work in.",
    ),
)

fairness = click.option(
    "--fairness/--no-fairness",
    default=True,
    help="Diagrams: whether a machine that can always step does step. By default it does.",
)

reducing = _together(
    click.option(
        "--slice",
        type=click.IntRange(1, 4),
        metavar="N",
        help="Diagrams: start from the relevance levels up to N.",
    ),
    click.option("--abstract", is_flag=True, help="Diagrams: start from the related variables."),
)

verifying = _together(
    click.option("--nusmv", metavar="PATH", help="Diagrams: check properties with this program."),
    click.option(
        "--out-dir",
        type=click.Path(path_type=Path, file_okay=False),
        metavar="DIR",
        help="Diagrams: keep the .smv, .out, .result and .ce files here.",
    ),
)

auditing = _together(
    click.option("--faults", is_flag=True, help="Show which case detects which mutant."),
    click.option(
        "--justifications",
        type=PATH,
        metavar="FILE",
        help="A TOML file of reasons for leaving obligations uncovered.",
    ),
)


data_file = click.option(
    "--data-file",
    type=PATH,
    default=".casewright",
    show_default=True,
    metavar="FILE",
    help="Where the coverage data is kept.",
)

omit = repeatable(
    "--omit", metavar="PATTERN", help="Leave out these files or folders; * and ? are wildcards."
)


format = click.option(
    "--format",
    type=click.Choice(["text", "json"], case_sensitive=False),
    default="text",
    help="Of standard output.",
)


def writing(formats: str) -> Decorator:
    return _together(
        click.option(
            "-o",
            "--output",
            "outputs",
            multiple=True,
            type=click.Path(path_type=Path, dir_okay=False),
            help=f"Also write a {formats} file. Repeatable.",
        ),
        click.option(
            "--force",
            is_flag=True,
            help="Replace a table, diagram or code file that someone has written or edited.",
        ),
        format,
    )
