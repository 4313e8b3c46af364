"""Failures that reach the user as a message, not a traceback."""


class InputError(ValueError):
    """A mistake that the user can mend. The message names the place, the cause and the remedy."""


class FitError(RuntimeError):
    """Work that failed on valid input, such as a chain that diverged."""
