"""The source for requirements: predicates in tables or given one by one, read as decisions."""
