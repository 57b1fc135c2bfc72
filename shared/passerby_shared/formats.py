"""Every kind of stored file carries a format version."""

from passerby_shared.errors import PasserbyError


def check_format(path: object, version: int, newest_known: int) -> None:
    if version > newest_known:
        raise PasserbyError(
            f"{path} has format {version}, and this release reads up to {newest_known}: "
            "upgrade passerby"
        )
