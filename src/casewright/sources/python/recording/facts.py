"""What runs showed of one version of one file. Statements and decisions go by their positions."""

from collections import defaultdict


class Facts:
    def __init__(self) -> None:
        self.statements: set[str] = set()
        self.vectors: defaultdict[str, dict[str, set[str]]] = defaultdict(dict)
        """By decision: each vector, with the tests that showed it."""
        self.clauses: defaultdict[str, set[str]] = defaultdict(set)
        """By decision: vectors with the values that short-circuit skipped."""
        self.paths: defaultdict[str, set[str]] = defaultdict(set)
        """By the first statement of a segment: the digits of its paths that ran."""
        self.problems: set[str] = set()
        """Why the file ran without being measured."""

    def saw(self, decision: str, vector: str | None, *contexts: str) -> None:
        if vector is not None:
            self.vectors[decision].setdefault(vector, set()).update(filter(None, contexts))

    def absorb(self, other: "Facts") -> None:
        self.statements |= other.statements
        self.problems |= other.problems
        for decision, vectors in other.vectors.items():
            for vector, contexts in vectors.items():
                self.saw(decision, vector, *contexts)
        for decision, rows in other.clauses.items():
            self.clauses[decision] |= rows
        for segment, paths in other.paths.items():
            self.paths[segment] |= paths
