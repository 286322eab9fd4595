"""The mistakes that `check` finds in requirements."""
