"""Model checking: CTL properties, a symbolic engine on decision diagrams, slicing and NuSMV."""
