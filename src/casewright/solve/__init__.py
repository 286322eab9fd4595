"""The solvers, behind small interfaces. Each package loads on first use."""
