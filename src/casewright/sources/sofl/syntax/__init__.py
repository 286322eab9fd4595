"""Reads the text of SOFL into trees. Names are not looked up here."""
