"""What state machines mean: their normal form, variables and actions, and the steps they take."""
