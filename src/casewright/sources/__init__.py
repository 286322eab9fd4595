"""The kinds of input: requirements, SOFL, statecharts and Python."""
