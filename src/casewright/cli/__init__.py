"""The `casewright` command."""

from pathlib import Path
from typing import Any

import click

import casewright
from casewright.cli import options
from casewright.cli.settings import project_defaults


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(casewright.__version__, prog_name="casewright")
@click.pass_context
def main(context: click.Context) -> None:
    """Write the fewest tests that expose mistakes in logic, and prove which cannot exist.

    \b
    Exit status: 0 done; 1 an error was found or a threshold missed;
    2 bad input or usage; 3 something is undecided.
    """
    context.default_map = project_defaults(main.commands)


@main.command()
@options.sources
@options.criterion
@click.option(
    "--keep",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="TESTS",
    help="Keep the rows of this table, with their ids, and add the fewest. Repeatable.",
)
@options.auditing
@options.reading
@options.searching
@options.writing(".xlsx, .csv, .html, .json, .txt or .py")
@click.option("--against", metavar="MODULE:FUNCTION", help="The code that a .py output tests.")
def generate(**arguments: Any) -> None:
    """Write the smallest test suite for each requirement.

    SOURCES are CSV, TSV or xlsx tables of requirements and of variables.

    \b
    casewright generate -e 'speed > 30 and (armed or manual)'
    casewright generate brakes.xlsx -o tests.xlsx
    """
    _run("generate", **arguments)


@main.command()
@options.sources
@click.argument("tests", type=click.Path(path_type=Path))
@options.criterion
@click.option(
    "--fail-under",
    type=click.FloatRange(0, 100),
    metavar="PERCENT",
    help="Exit with 1 if the score is lower.",
)
@options.auditing
@options.reading
@options.searching
@options.writing(".xlsx, .html, .json, .txt or JUnit .xml")
def assess(**arguments: Any) -> None:
    """Score existing tests, and find the cases that they lack.

    TESTS is a table with a column for each variable.

    \b
    casewright assess brakes.xlsx tests.xlsx --fail-under 100
    """
    _run("assess", **arguments)


@main.command()
@options.sources
@options.reading
@options.searching
@options.writing(".html, .json, .txt or .sarif")
def check(**arguments: Any) -> None:
    """Find constant requirements, dead conditions, gaps and overlaps."""
    _run("check", **arguments)


@main.command()
@options.sources
@click.option(
    "-c",
    "--criterion",
    default="mcdc",
    metavar="NAME",
    help="bor or bro: the sets to show. By default bro if numbers are compared.",
)
@options.reading
@options.searching
@options.writing(".html, .json or .txt")
def explain(**arguments: Any) -> None:
    """Show the truth table, normal forms and Karnaugh map of each requirement."""
    _run("explain", **arguments)


def _run(command: Any, **arguments: Any) -> None:
    from casewright.cli.running import run  # Not before it is needed, so that --help is quick.

    run(command, **arguments)
