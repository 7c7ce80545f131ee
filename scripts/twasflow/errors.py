"""The one error that users see without a traceback."""

ERROR_MARK = "twasflow error: "


class InputError(Exception):
    """Bad input. The message names the file, the cause and the fix."""
