"""The scanner and parser, which turn SOFL text into syntax trees. Names are not resolved here."""
