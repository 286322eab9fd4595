"""The `casewright` command."""

import sys
from pathlib import Path
from typing import Any

import click

import casewright
from casewright.cli import options
from casewright.cli.options import flag, option, repeatable
from casewright.cli.project_defaults import read_defaults
from casewright.cli.selftest import selftest
from casewright.cli.streams_and_signals import exit_if_output_failed, guarded_process
from casewright.core.diagnostics import UsageError

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


class _CommandGroup(click.Group):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with guarded_process():
            return super().__call__(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:  # Click would exit with 1, which means that a fault was found.
            click.echo("\nStopped.", err=True)
            sys.exit(130)


@click.group(
    cls=_CommandGroup,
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
    context.default_map = read_defaults(main.commands)


@main.command()
@options.sources
@options.criterion
@repeatable(
    "--keep TESTS",
    "Keep the rows of this table, with their ids and results, and add the fewest. "
    "For Python and C: coverage data, whose gaps to close.",
    type=options.PATH,
)
@options.audit_options
@options.input_options
@options.build_options
@options.search_options
@options.output_options(".xlsx, .csv, .html, .json, .txt, .py or .c")
@option(
    "--against MODULE:FUNCTION",
    "The code that a .py output tests. For SOFL, a module. For diagrams, an adapter.",
)
@option(
    "--framework NAME",
    "C: what runs the tests of a .c output: none or unity.",
    type=click.Choice(["none", "unity"]),
    default="none",
)
@flag(
    "--invalid",
    "Requirements: also try the values just outside each range. "
    "SOFL and Python: also break each conjunct of a pre-condition. "
    "Diagrams: also send the events that each state must ignore.",
)
@option(
    "--max-steps N",
    "Diagrams: the most steps in a sequence, counting its start.",
    type=click.IntRange(1),
)
@flag("--to-final", "Diagrams: end each sequence in a final state.")
@options.tolerance
@flag("--allow-side-effects", "Python, C: let the code write files, connect and start processes.")
def generate(**arguments: Any) -> None:
    """Write the smallest test suite for each requirement, process, machine or function.

    SOURCES are CSV, TSV or xlsx tables of requirements and of variables; SOFL
    specifications; diagrams; or Python or C files, whose code is then run.

    \b
    casewright generate -e 'speed > 30 and (armed or manual)'
    casewright generate brakes.xlsx -o tests.xlsx
    casewright generate atm.sofl -o tests.xlsx
    casewright generate turnstile.puml turnstile.ctl -o tests.xlsx
    casewright generate price.py::discount -o test_price.py
    casewright generate brake.c -o test_brake.c
    """
    _call_api("generate", **arguments)


@main.command()
@options.sources
@options.criterion
@option("--fail-under PERCENT", "Exit with 1 if the score is lower.", type=click.FloatRange(0, 100))
@options.audit_options
@options.input_options
@options.search_options
@options.output_options(".xlsx, .html, .json, .txt or JUnit .xml")
@option("--against MODULE", "SOFL: run the cases on this module's functions.")
@flag("--invalid", "Also ask for the cases that generate --invalid adds.")
@options.tolerance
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

    own_suffixes = source_for(sources[:1]).test_suffixes if sources[1:] else ()
    is_own = any(Path(file).suffix.lower() in own_suffixes for file in sources[-1:])
    tests = sources[-1:] if is_own or source_for(sources[-1:]) is default_source() else ()
    _call_api("assess", sources=sources[: len(sources) - len(tests)], tests=tests, **arguments)


@main.command()
@options.sources
@options.input_options
@options.build_options
@options.search_options
@options.fairness
@options.reduction_options
@options.nusmv_options
@options.output_options(".html, .json, .txt, .sarif or, for traces, .puml")
def check(**arguments: Any) -> None:
    """Find constant requirements, dead conditions, gaps, overlaps, the faults of a
    specification or a diagram, and unreachable code. Prove or refute the properties of diagrams.
    """
    _call_api("check", **arguments)


@main.command()
@options.sources
@option(
    "-c/--criterion NAME",
    "bor or bro: the sets to show. By default bro if numbers are compared.",
    multiple=True,
)
@option(
    "--events A,B,X=1",
    "Diagrams: run these events, changes of inputs and waits (wait 2s) in turn.",
    multiple=True,
    callback=lambda context, parameter, given: given or None,
)
@options.input_options
@options.build_options
@options.search_options
@options.output_options(".html, .json or .txt")
def explain(**arguments: Any) -> None:
    """Show a requirement's truth table, normal forms and map; scenarios; paths; or how a diagram
    was read.
    """
    _call_api("explain", **arguments)


@main.command()
@options.sources
@flag("--fix", "Make the safe fixes in the copy, and list them.")
@repeatable("--only NAME", "Only this diagram.")
@options.encoding
@options.fairness
@options.reduction_options
@options.output_options(".puml, .svg or .smv")
def export(**arguments: Any) -> None:
    """Write diagrams as PlantUML or as a picture. With no -o, PlantUML is printed.

    \b
    casewright export model.asta -o model.puml -o model.svg
    """
    _call_api("export", **arguments)


@main.command(context_settings={"allow_interspersed_args": False})
@click.argument("program", nargs=-1, required=True, metavar="SCRIPT [ARGUMENTS]...")
@click.option("-m", "module", is_flag=True, help="Run a module, as python -m does.")
@repeatable(
    "--source NAME",
    "A folder, file or package to measure; by default coverage.py's, or the current folder.",
    "sources",
)
@options.omit
@options.coverage_config
@option("--python PATH", "Run under this interpreter, which need not have casewright installed.")
@flag("--append", "Add this run to the earlier ones.")
@flag("--asserts", "Count the test of an assert as a decision.")
@flag("--clauses", "Also record skipped values, for cacc and the like.")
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


@main.command(context_settings={"allow_interspersed_args": False, "ignore_unknown_options": True})
@click.argument("command", nargs=-1, metavar="COMPILER [ARGUMENTS]...")
def cc(command: tuple[str, ...]) -> None:
    """Compile C so that its runs record their conditions and paths.

    \b
    make CC='casewright cc gcc'

    \b
    Before COMPILER:
      --keyword NAME    A keyword that only this compiler has; NAME() if it takes arguments.
      --exact-warnings  Always compile the original too, so that no warning can be missed.
      --bare            The target has no files: keep the flags in one array, to be dumped.
      --data-dir DIR    Keep .casewright-c in DIR, and not in the current folder.

    \b
    In place of COMPILER:
      --reset [DIR]...                Forget the runs so far, and keep the build.
      --runtime FILE.c [OBJECTS]...   Write the bare runtime, for a link that is not wrapped.
    """
    from casewright.cli.measuring import compile_c

    compile_c(command)


@main.command()
@click.argument("sources", nargs=-1, type=options.PATH, metavar="[PATHS]...")
@option(
    "-c/--criterion NAME",
    "masking (the default), unique-cause, pc, cc or coc; "
    "after run --clauses, also cacc, racc and the other clause criteria.",
    multiple=True,
    callback=lambda context, parameter, given: "+".join(given) or "masking",
)
@repeatable(
    "--fail-under [MEASURE=]PERCENT",
    "Exit with 1 if conditions score lower; or paths, with paths=80.",
)
@flag("--module-paths", "Count the paths of modules and classes too.")
@flag("--prove", "Leave out what is proved to be infeasible.")
@option(
    "--time-limit SECONDS",
    "For the proofs about each function.",
    type=options.SECONDS,
    default=10.0,
)
@options.build_options
@option("--compare-branch BRANCH", "Only the lines changed since BRANCH.")
@repeatable("--only NAME", "Only this function.")
@options.omit
@repeatable("--exclude-also REGEX", "Treat matching lines as if marked no cover.")
@options.coverage_config
@option(
    "--detail",
    "How much the text shows. The default, gaps, lists 16 missing paths a function.",
    type=click.Choice(["table", "brief", "gaps", "all"]),
    default="gaps",
)
@options.data_file
@options.output_options(".html, .json, .md, .txt, lcov .info or Cobertura .xml")
@flag("--lcov-mcdc", "Add MCDC records, which need lcov 2.3.")
def report(**arguments: Any) -> None:
    """Show the statement, decision, condition and path coverage of measured runs.

    \b
    casewright report --fail-under conditions=90 --fail-under paths=75
    casewright report shop/price.py -o coverage.html
    """
    _call_api("report", **arguments)


@main.command()
@click.argument("sources", nargs=-1, type=options.PATH, metavar="[DATA]...")
@flag("--append", "Keep what the data file holds already.")
@options.data_file
@options.format
def combine(**arguments: Any) -> None:
    """Merge the data of runs from other checkouts or machines.

    DATA are data files, or folders that hold them; by default .casewright.* in this folder.
    For C they are also the folders of builds, logs or dumps from a bare target, and the JSON
    of gcov and llvm-cov.
    """
    _call_api("combine", outputs=(), **arguments)


@main.command()
@click.argument("folder", default=".", type=_FOLDER)
@option(
    "--port N",
    "0 takes any that is free.",
    type=click.IntRange(0, 65535),
    default=8765,
    show_default=True,
)
@flag("--no-browser", "Only print the address.")
def serve(folder: Path, port: int, no_browser: bool) -> None:
    """Open the workbench on a folder: edit, generate, look and save in the browser."""
    from casewright import workbench

    def announce(address: str) -> None:
        click.echo(f"The workbench is at {address} (Ctrl-C stops it)")
        exit_if_output_failed()

    try:
        workbench.serve(folder, port, browser=not no_browser, announce=announce)
    except UsageError as error:
        raise click.UsageError(str(error)) from None


main.add_command(selftest)


def _call_api(command: Any, **arguments: Any) -> None:
    from casewright.cli.api_commands import run_command  # Late, so that --help is quick.

    run_command(command, **arguments)
