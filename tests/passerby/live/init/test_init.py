import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import SecretStr

from passerby.live.init.channels import Channel, Login, Stream, best_first
from passerby.live.init.site_draft import SiteDraft

UNSHARE = ["unshare", "--net", "--map-root-user"]
# Both ends of the link are inside, so nothing that is sent can leave.
WIRING = """
ip link set lo up
ip link add cameras type veth peer name switch
for host in 1 10 11; do ip address add 192.0.2.$host/24 dev cameras; done
ip link set cameras up
ip link set switch up
exec "$@"
"""


def test_init_against_mock_devices():
    if not shutil.which("ip") or subprocess.run([*UNSHARE, "true"]).returncode:
        pytest.skip("needs iproute2, and leave to make a network namespace")
    tests = [sys.executable, "-m", "pytest", "-q", Path(__file__).with_name("in_namespace.py")]
    done = subprocess.run([*UNSHARE, "sh", "-ec", WIRING, "sh", *tests], capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()


def test_the_cheapest_stream_that_suffices_comes_first():
    streams = [
        Stream("fit", (640, 360), 10),
        Stream("large", (1920, 1080), 25),
        Stream("jpeg", (640, 360), 10, is_jpeg=True),
        Stream("unknown"),
        Stream("slow", (704, 576), 1),
        Stream("small", (352, 288), 25),
    ]
    assert best_first(reversed(streams)) == streams


@pytest.mark.skipif(os.getuid() != 0, reason="needs root, to give a file to another group")
def test_a_services_file_keeps_its_group_mode_and_line_ends(tmp_path):
    (path := tmp_path / "site.toml").write_bytes(b"# mine\r\n")
    os.chown(path, 0, 10001)
    path.chmod(0o640)
    draft = SiteDraft(path)
    draft.add(Channel("door", []), "rtsp://192.0.2.10/1", Login("", SecretStr("")))
    assert [camera.name for camera in draft.save().camera] == ["door"]
    assert (path.stat().st_gid, path.stat().st_mode & 0o777) == (10001, 0o640)
    assert path.read_bytes().endswith(b'/1"\r\n')
