"""The main loop of a worker: a line of JSON comes in for each job, and lines of JSON go out."""

import json
import os
import sys
import traceback

from casewright.core.diagnostics import InputError, UsageError
from casewright.reports.json.results import as_json
from casewright.workbench.tasks import JobRunner


def main() -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # A solver may print.

    def send(**answer: object) -> None:
        print(json.dumps(answer, default=as_json), file=answers, flush=True)

    runner = JobRunner(lambda done, total: send(progress=[done, total]))
    for line in sys.stdin:
        try:
            send(answer=runner.run(json.loads(line)))
        except InputError as error:
            send(error=error.diagnostic.sentence)
        except UsageError as error:
            send(error=str(error))
        except Exception as error:  # The page must hear of it, whatever it is.
            traceback.print_exc()
            send(error=f"the job failed with {error!r}; the terminal has more")


if __name__ == "__main__":
    main()
