"""The one error that is the user's to fix."""


class InputError(ValueError):
    """Bad input or settings. The message names the file, the column, the cause and a remedy."""
