"""The tests generated for twelve small C files: what they cover, and the mutants that they kill.

The mutants are made here, in the text of the source, by code that shares nothing with casewright.
Each moves the boundary of a comparison, negates a comparison or a test, swaps `&&` and `||`, or
puts a number off by one. The written test file is built against each, and kills it by failing or
by passing its limit on CPU time. A mutant that does not compile is left out.
equivalent_c_mutants.toml lists those that no test can kill.
"""

import argparse
import json
import re
import resource
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from itertools import accumulate
from pathlib import Path

HERE = Path(__file__).parent
EQUIVALENT = tomllib.loads((HERE / "equivalent_c_mutants.toml").read_text(encoding="utf-8"))
COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
TOKEN = re.compile(
    r"""\#\s*(?:include|if)[^\n]*|"(?:[^"\\]|\\.)*"|(?P<character>'(?:[^'\\]|\\.)')"""
    r"|(?P<number>\d(?:[eE][-+]|[\w.])*)|\w+|->|<<=?|>>=?|[<>=!]=|&&|\|\||\S"
)
OPERATORS = {"<": ("<=", ">="), "<=": ("<", ">"), ">": (">=", "<="), ">=": (">", "<")}
OPERATORS |= {"==": ("!=",), "!=": ("==",), "&&": ("||",), "||": ("&&",), "!": ("",)}
SIZE = re.compile(r"(\b(?!return\b)\w+ \w+\[|\w+ \w+ : |\], \w+\[)$")
"""What precedes the length of an array or the width of a bit-field, which are parts of types."""
COLUMNS = "tests", "covered", "proved", "undecided", "seconds", "mutants", "killed", "equivalent"


def changes(text):
    """Each mutant, as the start and end of what it replaces, and the new text."""
    tokens = list(TOKEN.finditer(text))
    for at, token in enumerate(tokens):
        yield from ((*token.span(), other) for other in OPERATORS.get(token[0], ()))
        if token.lastgroup and not SIZE.search(text, 0, token.start()):
            yield from ((*token.span(), f"({token[0]} {sign} 1)") for sign in "+-")
        if token[0] in ("if", "while"):
            start, end = tokens[at + 1].start(), closing(tokens[at + 1 :])
            yield start, end, f"(!{text[start:end]})"


def closing(tokens):
    depths = accumulate((token[0] == "(") - (token[0] == ")") for token in tokens)
    return next(token.end() for token, depth in zip(tokens, depths, strict=True) if not depth)


def mutants(text):
    """The text of each mutant, by a name such as `12:9 <=`."""
    for start, end, new in changes(text):
        line, column = text.count("\n", 0, start) + 1, start - text.rfind("\n", 0, start)
        change = "!" if new.startswith("(!") else new[-4:-1].replace(" ", "") if " " in new else new
        yield f"{line}:{column} {change}".strip(), text[:start] + new + text[end:]


def passes(work, compiler):
    """Whether test.c passes, or None if it does not compile."""
    build = [compiler, "-w", "test.c", "-lm", "-o", "test"]
    if subprocess.run(build, cwd=work, capture_output=True).returncode:
        return None

    def limit():
        resource.setrlimit(resource.RLIMIT_CPU, (1, 1))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return not subprocess.run([work / "test"], cwd=work, preexec_fn=limit, **quiet).returncode


def cpu_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def generated(source):
    """The figures of `generate`, which writes test.c beside the source."""
    command = [sys.executable, "-m", "casewright", "generate", source.name, "-o", "test.c"]
    start = cpu_seconds()
    run = subprocess.run([*command, "--format", "json"], cwd=source.parent, capture_output=True)
    seconds, suites = cpu_seconds() - start, json.loads(run.stdout)["suites"]
    statuses = Counter(each["status"] for suite in suites for each in suite["obligations"])
    return Counter(
        tests=sum(len(suite["cases"]) for suite in suites),
        covered=statuses["covered"],
        proved=statuses["infeasible"],
        undecided=statuses["undecided"],
        seconds=seconds,
    )


def measured(subject, work, options):
    # The comments say which outcomes are impossible.
    text = COMMENT.sub(lambda comment: re.sub(".", " ", comment[0]), subject.read_text())
    (source := work / subject.name).write_text(text)
    figures, labelled = generated(source), EQUIVALENT.get(subject.stem, {})
    equivalent = {name for names in labelled.values() for name in names}
    assert passes(work, options.compiler), f"the tests of {subject.name} fail"
    for name, mutant in () if options.no_mutants else mutants(text):
        source.write_text(mutant)
        if (survives := passes(work, options.compiler)) is None:
            continue
        assert survives or name not in equivalent, f"{subject.name} {name} is wrongly labelled"
        figures.update(mutants=1, killed=not survives, equivalent=name in equivalent)
        if options.survivors and survives and name not in equivalent:
            line = mutant.splitlines()[int(name.partition(":")[0]) - 1].strip()
            print(f"  {subject.name} {name}: {line}", file=sys.stderr)
    return figures


def row(name, figures):
    killed, total = figures["killed"], figures["mutants"]
    shares = (1000 * killed // max(n, 1) / 10 for n in (total, total - figures["equivalent"]))
    cells = (*(round(figures[column], 1) for column in COLUMNS), *(f"{n}%" for n in shares))
    return f"| {name} | {' | '.join(map(str, cells))} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subjects", nargs="*", type=Path)
    parser.add_argument("--compiler", default="cc", help="builds the tests against each mutant")
    parser.add_argument("--survivors", action="store_true", help="list those not labelled")
    parser.add_argument("--no-mutants", action="store_true", help="only generate")
    options, total = parser.parse_args(), Counter()
    print(f"| file | {' | '.join(COLUMNS)} | of all | of those that can be killed |")
    for subject in options.subjects or sorted((HERE / "subjects" / "c").glob("*.c")):
        with tempfile.TemporaryDirectory() as work:
            figures = measured(subject, Path(work), options)
        total.update(figures)
        print(row(f"`{subject.name}`", figures), flush=True)
    print(row("All", total))


if __name__ == "__main__":
    main()
