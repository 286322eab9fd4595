"""Now `casewright.coverage.scoring`."""
