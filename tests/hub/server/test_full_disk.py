"""On a real disk of its own, in a private mount namespace."""

import shutil
import subprocess
import sys

import pytest

from tests.fixtures.stage import Stage

SCRIPT = """
mount -t tmpfs -o size=24m none "$1" && cp "$2" "$1/hub.db" || exit 77
"$3" - "$1" <<'END'
import sys
from contextlib import suppress
from pathlib import Path

from passerby_hub.forgetting import erase
from passerby_hub.server.store_owner import StoreOwner
from passerby_shared.config.settings import Site
from passerby_shared.protocol.requests import Forget

data = Path(sys.argv[1])


def fill():
    with suppress(OSError), (data / "another program's").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(1 << 16))


with StoreOwner(Site(data=data), serving=True) as owner:
    for person in (1, 2):
        fill()
        print(owner.run(lambda hub: erase(hub, Forget(persons=(person,)), 9999)).tracks)
fill()
with StoreOwner(Site(data=data)) as owner:
    print(owner.run(lambda hub: erase(hub, Forget(between=(0, 9999)), 9999)).tracks)
END
"""


@pytest.mark.skipif(not shutil.which("unshare"), reason="unshare is not on PATH")
def test_forgetting_works_with_no_byte_free(tmp_path):
    stage = Stage(tmp_path / "hub.db")
    for person in range(280):  # more than the ballast holds
        stage.visit("door", 2 * person, person, stay=1)
    stage.play(settle=2).hub.close()
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["unshare", "-rm", "true"], check=False).returncode:
        pytest.skip("this user cannot make a mount namespace")
    command = ["unshare", "-rm", "sh", "-c", SCRIPT, "sh", disk, stage.path, sys.executable]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == 77:
        pytest.skip("this user cannot mount a tmpfs")
    assert done.stdout.split() == ["1", "1", "278"], done.stderr
