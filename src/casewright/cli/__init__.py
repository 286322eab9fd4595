"""The `casewright` command."""

import sys
from pathlib import Path
from typing import Any

import click

import casewright
from casewright.cli import options
from casewright.cli.process import exit_if_output_failed, whole_process
from casewright.cli.selftest import selftest
from casewright.cli.settings import project_defaults


class _Commands(click.Group):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with whole_process():
            return super().__call__(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:  # Click would exit with 1, which means that a fault was found.
            click.echo("\nStopped.", err=True)
            sys.exit(130)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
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
@options.repeatable(
    "--keep",
    type=options.PATH,
    metavar="TESTS",
    help="Keep the rows of this table, with their ids and results, and add the fewest. "
    "For Python: coverage data, whose gaps to close.",
)
@options.auditing
@options.reading
@options.searching
@options.writing(".xlsx, .csv, .html, .json, .txt or .py")
@click.option(
    "--against",
    metavar="MODULE:FUNCTION",
    help="The code that a .py output tests. For SOFL, a module. For diagrams, an adapter.",
)
@click.option(
    "--invalid",
    is_flag=True,
    help="SOFL and Python: also break each conjunct of a pre-condition. "
    "Diagrams: also send the events that each state must ignore.",
)
@click.option(
    "--max-steps",
    type=click.IntRange(1),
    metavar="N",
    help="Diagrams: the most steps in a sequence, counting its start.",
)
@click.option("--to-final", is_flag=True, help="Diagrams: end each sequence in a final state.")
@click.option(
    "--allow-side-effects",
    is_flag=True,
    help="Python: let the code write files, connect and start processes.",
)
def generate(**arguments: Any) -> None:
    """Write the smallest test suite for each requirement, process, machine or function.

    SOURCES are CSV, TSV or xlsx tables of requirements and of variables; SOFL
    specifications; diagrams; or Python files, whose code is then run.

    \b
    casewright generate -e 'speed > 30 and (armed or manual)'
    casewright generate brakes.xlsx -o tests.xlsx
    casewright generate atm.sofl -o tests.xlsx
    casewright generate turnstile.puml turnstile.ctl -o tests.xlsx
    casewright generate price.py::discount -o test_price.py
    """
    _run("generate", **arguments)


@main.command()
@options.sources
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
@click.option("--against", metavar="MODULE", help="SOFL: run the cases on this module's functions.")
@click.option(
    "--invalid",
    is_flag=True,
    help="SOFL and diagrams: also ask for the cases that generate --invalid adds.",
)
def assess(sources: tuple[Path, ...], **arguments: Any) -> None:
    """Score existing tests, and find the cases that they lack.

    The last of the SOURCES is the tests: a table with a column for each variable, or for
    diagrams a row for each step. With --against it can be left out, and the cases are then
    generated.

    \b
    casewright assess brakes.xlsx tests.xlsx --fail-under 100
    casewright assess atm.sofl --against atm
    """
    from casewright.sources.registry import default_source, source_for

    tests = sources[-1:] if source_for(sources[-1:]) is default_source() else ()
    _run("assess", sources=sources[: len(sources) - len(tests)], tests=tests, **arguments)


@main.command()
@options.sources
@options.reading
@options.searching
@options.fairness
@options.reducing
@options.verifying
@options.writing(".html, .json, .txt, .sarif or, for traces, .puml")
def check(**arguments: Any) -> None:
    """Find constant requirements, dead conditions, gaps, overlaps, the faults of a
    specification or a diagram, and unreachable Python. Prove or refute the properties of diagrams.
    """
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
@click.option(
    "--events",
    multiple=True,
    metavar="A,B,X=1",
    callback=lambda context, option, given: given or None,
    help="Diagrams: run these events, and changes of inputs, in turn.",
)
@options.reading
@options.searching
@options.writing(".html, .json or .txt")
def explain(**arguments: Any) -> None:
    """Show a requirement's truth table, normal forms and map; scenarios; paths; or how a diagram
    was read.
    """
    _run("explain", **arguments)


@main.command()
@options.sources
@click.option("--fix", is_flag=True, help="Make the safe fixes in the copy, and list them.")
@options.repeatable("--only", metavar="NAME", help="Only this diagram.")
@options.encoding
@options.fairness
@options.reducing
@options.writing(".puml, .svg or .smv")
def export(**arguments: Any) -> None:
    """Write diagrams as PlantUML or as a picture. With no -o, PlantUML is printed.

    \b
    casewright export model.asta -o model.puml -o model.svg
    """
    _run("export", **arguments)


@main.command(context_settings={"allow_interspersed_args": False})
@click.argument("program", nargs=-1, required=True, metavar="SCRIPT [ARGUMENTS]...")
@click.option("-m", "module", is_flag=True, help="Run a module, as python -m does.")
@options.repeatable(
    "--source",
    "sources",
    metavar="NAME",
    help="A folder, file or package to measure; by default the current folder.",
)
@options.omit
@click.option("--append", is_flag=True, help="Add this run to the earlier ones.")
@click.option("--asserts", is_flag=True, help="Count the test of an assert as a decision.")
@click.option("--clauses", is_flag=True, help="Also record skipped values, for cacc and the like.")
@options.data_file
def run(**arguments: Any) -> None:
    """Run a Python program, and record its conditions and paths.

    It exits with the program's own status.

    \b
    casewright run script.py
    casewright run --source shop -m unittest
    """
    from casewright.cli.measuring import run

    run(**arguments)


@main.command()
@click.argument("sources", nargs=-1, type=options.PATH, metavar="[PATHS]...")
@click.option(
    "-c",
    "--criterion",
    default="masking",
    metavar="NAME",
    help="masking (the default), unique-cause, pc, cc or coc; "
    "after run --clauses, also cacc, racc and the other clause criteria.",
)
@options.repeatable(
    "--fail-under",
    metavar="[MEASURE=]PERCENT",
    help="Exit with 1 if conditions score lower; or paths, with paths=80.",
)
@click.option("--module-paths", is_flag=True, help="Count the paths of modules and classes too.")
@click.option("--prove", is_flag=True, help="Leave out what is proved to be infeasible.")
@click.option(
    "--time-limit",
    type=options.SECONDS,
    default=10.0,
    metavar="SECONDS",
    help="For the proofs about each function.",
)
@click.option("--compare-branch", metavar="BRANCH", help="Only the lines changed since BRANCH.")
@options.repeatable("--only", metavar="NAME", help="Only this function.")
@options.omit
@click.option(
    "--detail",
    type=click.Choice(["table", "brief", "gaps", "all"]),
    default="gaps",
    help="How much the text shows. The default, gaps, lists 16 missing paths a function.",
)
@options.data_file
@options.writing(".html, .json, .txt, lcov .info or Cobertura .xml")
@click.option("--lcov-mcdc", is_flag=True, help="Add MCDC records, which need lcov 2.3.")
def report(**arguments: Any) -> None:
    """Show the statement, decision, condition and path coverage of measured runs.

    \b
    casewright report --fail-under conditions=90 --fail-under paths=75
    casewright report shop/price.py -o coverage.html
    """
    _run("report", **arguments)


@main.command()
@click.argument("sources", nargs=-1, type=options.PATH, metavar="[DATA]...")
@click.option("--append", is_flag=True, help="Keep what the data file holds already.")
@options.data_file
@options.format
def combine(**arguments: Any) -> None:
    """Merge the data of runs from other checkouts or machines.

    DATA are data files, or folders that hold them; by default .casewright.* in this folder.
    """
    _run("combine", outputs=(), **arguments)


@main.command()
@click.argument(
    "folder", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8765,
    show_default=True,
    metavar="N",
    help="0 takes any that is free.",
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def serve(folder: Path, port: int, no_browser: bool) -> None:
    """Open the workbench on a folder: edit, generate, look and save in the browser."""
    from casewright import workbench
    from casewright.core.diagnostics import UsageError

    def announce(address: str) -> None:
        click.echo(f"The workbench is at {address} (Ctrl-C stops it)")
        exit_if_output_failed()

    try:
        workbench.serve(folder, port, browser=not no_browser, announce=announce)
    except UsageError as error:
        raise click.UsageError(str(error)) from None


main.add_command(selftest)


def _run(command: Any, **arguments: Any) -> None:
    from casewright.cli.running import run  # Not before it is needed, so that --help is quick.

    run(command, **arguments)
