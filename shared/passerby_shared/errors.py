"""The one exception that users are meant to see, and the check that every stored file passes."""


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


def check_format(path: object, version: int, newest_known: int) -> None:
    if version > newest_known:
        raise PasserbyError(
            f"{path} has format {version}, and this release reads up to {newest_known}: "
            "upgrade passerby"
        )
