"""`casewright selftest`."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from casewright.cli import options


@click.command()
@options.output_options(".html, .json or .txt")
def selftest(outputs: Sequence[Path], format: str, force: bool) -> None:
    """Run known-answer cases on this installation.

    The report is evidence for a tool qualification. It is no certification.

    \b
    casewright selftest -o selftest.html
    """
    # Not before they are needed, so that --help is quick.
    from casewright.core.diagnostics import Log
    from casewright.runtime.files import write_bytes
    from casewright.selftest.cases import load_cases
    from casewright.selftest.installation import this_installation
    from casewright.selftest.report import SelfTestReport, as_json, as_text, writer_for
    from casewright.selftest.runner import run_case

    log, writers = Log(), {}
    for path in outputs:
        with log.catching():
            writers[path] = writer_for(path)
    installation = this_installation()
    outcomes = [] if log.failed else [*map(run_case, load_cases())]
    written = []
    for path, writer in writers.items() if outcomes else ():
        with log.catching():
            write_bytes(path, writer(SelfTestReport(installation, outcomes)))
            written.append(path)
    report = SelfTestReport(installation, outcomes, [*log])
    if format == "json":
        click.echo(as_json(report), nl=False)
    elif outcomes:
        click.echo(as_text(report), nl=False)
    for line in (*map(str, log), *(f"wrote {path}" for path in written)):
        click.echo(line, err=True)
    sys.exit(2 if log.failed else 0 if report.passed else 1)
