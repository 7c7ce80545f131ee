"""The one error that users see without a traceback."""


class InputError(Exception):
    """Bad input. The message names the file, the cause and the fix."""
