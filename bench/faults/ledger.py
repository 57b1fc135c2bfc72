"""`passerby`, with each worker noting every sighting before and after it is spooled.

multiprocessing imports the main module in each worker, which is how they get this patch.
"""

import os

from passerby_shared.process import use_one_thread

use_one_thread()
from passerby.cli import main  # noqa: E402
from passerby_edge.transport.uplink import Uplink  # noqa: E402

send = Uplink.send


def noted_send(self, time, bodies):
    file = os.open(os.environ["LEDGER"], os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    tracks = [f"{self.backlog.spool} {body.track}" for body in bodies if body.kind == "sighting"]
    os.write(file, "".join(f"begun {track}\n" for track in tracks).encode())
    send(self, time, bodies)
    os.write(file, "".join(f"spooled {track}\n" for track in tracks).encode())
    os.close(file)


Uplink.send = noted_send
if __name__ == "__main__":
    main()
