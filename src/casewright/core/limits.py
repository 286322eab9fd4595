"""The sizes past which input is refused. docs/limits.md states each of them."""

FILE_BYTES = 20_000_000
UNPACKED_BYTES = 100_000_000
WORKBOOK_ELEMENTS = 4_000_000
"""The elements of a workbook's XML. A cell with a value takes two."""
WORKBOOK_CELLS = 20_000_000
"""Blank cells before the last of a row count too, as do rows and what ranges change."""
TABLE_CELLS = 1_000_000
"""The rows of a decision table's sheet, times its columns."""
PREDICATE_CHARACTERS = 20_000
EXPONENT = 64
SQUARE_ROOTS = 4
"""The square roots in one condition."""
NUMBER_DIGITS = 40
DECIMAL_EXPONENT = 324
"""That of the smallest double."""
NESTING = 120
CONDITIONS = 256
COC_ROWS = 4096
DNF_TERMS = 2000
OBLIGATIONS = 50_000
GROUP_OBLIGATIONS = 500_000
MUTANTS = 10_000
MIXED_MUTANTS = 2000
MUTATED_MEMBERS = 16
TABLE_CLAUSES = 8
KEPT_CASES = 200_000
REGION_PATHS = 128
ELEMENTS = 100_000
EVALUATION_STEPS = 300_000
EXPRESSION_NODES = 20_000
SCENARIOS = 256
BOUNDARY_SIZE = 256
CHOICES = 32
DIAGRAM_NESTING = 50
XML_NESTING = 200
DMN_INVOCATIONS = 500
"""The invocations of knowledge models in one decision, each of which is written out."""
DMN_FEEDING_RULES = 300
"""The rules of a table that ranks them, if another table tests its result."""
OBJECT_NESTING = 200_000
LINE_CHARACTERS = 4000
PREPROCESSOR_STEPS = 30_000
"""The lines and calls that PlantUML's preprocessor runs, beyond a few for each line written."""
PREPROCESSOR_CHARACTERS = 2_000_000
PREPROCESSOR_NESTING = 40
CHAINED_BEHAVIOURS = 30
"""The behaviours that one event of StateSmith can run, one after the other."""
COMPOUND_TRANSITIONS = 1000
VERTICES = 100_000
CIRCUIT_NODES = 200_000
"""The nodes of the decision diagram for one bit of a calculation in a state machine."""
TABULATED_VALUES = 65_536
"""The values of an operand, where a state machine has an operator that is tried on each."""
RUN_WAITS = 400
"""The waits of a trace, between which timers fire."""
RUN_STEPS = 5000
"""The steps of a trace or a test sequence that are spent on counting."""
ARRAY_ELEMENTS = 256
"""The elements of an array of a state machine."""
TIMEOUTS = 10_000
"""The timers that fire during one wait of `explain --events`."""
RACE_STATES = 64
"""The states in which two timers that are due together are tried in both orders."""
VALUE_PAIRS = 1_000_000
OUTCOMES = 1000
SETTLING = 20_000
"""The configurations that one step of a test may pass."""
INTERACTION_MESSAGES = 2000
"""The messages of a sequence diagram, with its references and counted loops written out."""
UPLOAD_BYTES = 30_000_000
"""The size of a request to the workbench. A file grows by a third on its way there."""
LISTED_FILES = 2000
