"""The list of keys that the hub admits, kept up with its file."""

import logging
import threading

from passerby_shared.errors import PasserbyError
from passerby_shared.private import file_stamp
from passerby_shared.protocol.keys import Grant, Keyring

log = logging.getLogger("passerby")


class AllowList:
    """Safe for any thread."""

    def __init__(self, keyring: Keyring) -> None:
        self.grants: dict[str, Grant] = {}  # by public key
        self._keyring, self._lock = keyring, threading.Lock()
        self._stamp: object = None
        self._lost_subscriber = False

    def refresh(self) -> None:
        """A list that cannot be read admits nobody."""
        with self._lock:
            if (stamp := file_stamp(self._keyring.allowed)) == self._stamp:
                return
            try:
                grants = self._keyring.grants()
            except PasserbyError as error:
                log.error("no key is admitted: %s", error)
                grants = []
            lost = set(self.grants.values()) - set(grants)
            self._lost_subscriber |= any(grant.role == "subscriber" for grant in lost)
            self._stamp, self.grants = stamp, {grant.public: grant for grant in grants}

    def take_lost_subscriber(self) -> bool:
        """Whether a subscriber's key has left the list since this was last asked."""
        with self._lock:
            lost, self._lost_subscriber = self._lost_subscriber, False
            return lost
