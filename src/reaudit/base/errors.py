"""The exception for bad input, and the message for running out of memory."""

OUT_OF_MEMORY = (
    "The machine ran out of memory. Amounts are held in memory, at about 150 bytes for each row. "
    "Use a machine with more, or audit fewer rows at a time with ingest.keep."
)


class InputError(ValueError):
    """Raised when the data or the settings are invalid, as opposed to a bug in reaudit.

    The message says what is wrong and, where they apply, names the file, the column and a remedy.
    It is a subclass of `ValueError`. The commands print the message without a traceback, and
    exit with status 2.

    Examples
    --------
    >>> import reaudit
    >>> from reaudit.estimators import PlugInClassifier
    >>> try:
    ...     PlugInClassifier().fit([[0.0], [1.0]], [0, 1])
    ... except reaudit.InputError as error:
    ...     print(error)
    fit needs sensitive_features: one group for each row.
    """
