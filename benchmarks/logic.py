"""Times generation and scoring on one core of a Linux machine, start-up included.

Criteria given as arguments are run on TCAS II instead.
"""

import sys
import tempfile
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
    return run


def assess(folder):
    print("\n| 10,000 rows, 300 requirements | Score | Seconds | MB |\n|---|---|---|---|")
    for name, subjects in (("Each row names one", 300), ("Each row serves all", None)):
        tests = workloads.tests(folder, 10_000, subjects)
        run = casewright("assess", *workloads.requirements(folder, 300), tests)
        score = run.output["score"]["percent"]
        print(f"| {name} | {score}% | {run.seconds:.2f} | {run.megabytes:.0f} |", flush=True)


def main(criteria):
    print("| Job | Cases | Lower bound | Seconds | MB |\n|---|---|---|---|---|")
    for criterion in criteria or ("mcdc", "racc", "faults"):
        generate(f"TCAS II, `{criterion}`", TCAS, "-c", criterion)
    if criteria:
        return
    for criterion in ("mcdc", "racc"):
        singular = workloads.singular(100)
        generate(f"100 singular conditions, `{criterion}`", "-e", singular, "-c", criterion)
    with tempfile.TemporaryDirectory() as folder:
        small, large = (
            generate(f"{n:,} typed requirements, `mcdc`", *workloads.requirements(Path(folder), n))
            for n in (300, 3000)
        )
        print(
            f"\nTen times the requirements take {large.seconds / small.seconds:.1f} times as long."
        )
        assess(Path(folder))


if __name__ == "__main__":
    main(sys.argv[1:])
