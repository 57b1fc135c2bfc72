"""The one exception that users are meant to see."""


class PasserbyError(Exception):
    """A fault that the user can mend. Its text is one line that names the cause and the fix.

    Example:
        try:
            passerby.replay("footage", "result")
        except passerby.PasserbyError as error:
            sys.exit(str(error))
    """


class FootageMoved(PasserbyError):
    """A file is no longer where a replay read it."""
