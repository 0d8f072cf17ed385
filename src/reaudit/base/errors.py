"""The one error that is the user's to fix."""

OUT_OF_MEMORY = (
    "The machine ran out of memory. Amounts are held in memory, at about 150 bytes for each row. "
    "Use a machine with more, or audit fewer rows at a time with ingest.keep."
)


class InputError(ValueError):
    """Bad input or settings. The message names the file, the column, the cause and a remedy."""
