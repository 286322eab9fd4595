"""Times generation for single large predicates on one core of a Linux machine, start-up included.

Criteria given as arguments are run on TCAS II instead.
"""

import sys
from pathlib import Path

import workloads
from harness import casewright

TCAS = Path(__file__).parents[1] / "examples" / "tcas.csv"


def generate(name, *arguments):
    run = casewright("generate", *arguments)
    suites = run.output["suites"]
    cases, bound = (sum(len(s["cases"]) for s in suites), sum(s["lower_bound"] for s in suites))
    print(
        f"| {name} | {cases:,} | {bound:,} | {run.seconds:.2f} | {run.megabytes:.0f} |", flush=True
    )


def main(criteria):
    print("| Job | Cases | Lower bound | Seconds | MB |\n|---|---|---|---|---|")
    for criterion in criteria or ("mcdc", "racc", "faults"):
        generate(f"TCAS II, `{criterion}`", TCAS, "-c", criterion)
    if criteria:
        return
    for criterion in ("mcdc", "racc"):
        singular = workloads.singular(100)
        generate(f"100 singular conditions, `{criterion}`", "-e", singular, "-c", criterion)


if __name__ == "__main__":
    main(sys.argv[1:])
