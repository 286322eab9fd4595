"""Model checking: properties, the symbolic engine, reductions and NuSMV."""
