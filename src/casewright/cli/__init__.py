"""The `casewright` command."""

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
    Exit status: 0 done; 2 bad input or usage; 3 something is undecided.
    """
    context.default_map = project_defaults(main.commands)


@main.command()
@options.sources
@options.criterion
@options.reading
@options.searching
@options.writing
def generate(**arguments: Any) -> None:
    """Write the smallest test suite for each requirement.

    SOURCES are CSV, TSV or xlsx tables of requirements and of variables.

    \b
    casewright generate -e 'speed > 30 and (armed or manual)'
    casewright generate brakes.xlsx -o tests.xlsx
    """
    from casewright.cli.running import run

    run(casewright.generate, **arguments)
