"""The largest input that is read. docs/input.md states these."""

MOST_COLUMNS = 2_000
MOST_GROUPS = 500
MOST_STRATA = 2_000
MOST_CATEGORIES = 100_000
LONGEST_LINE = 4_000_000
LARGEST_NUMBER = 1e30

MOST_WORKBOOK_BYTES = 2**30
"""Unpacked. A workbook is held in memory whole."""
MOST_SHEET_CELLS = 200_000_000
"""In the rectangle that a sheet spans, filled or not."""
MOST_UNPACKING_RATIO = 200
FREELY_UNPACKED_BYTES = 2**27
"""Up to this size, a packed file may have any ratio."""
