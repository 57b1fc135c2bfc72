import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import passerby
from tests.fixtures.videos import answers


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A Ray cluster of one core on loopback: its address, and its workers' temporary folder."""
    scratch = tmp_path_factory.mktemp("ray")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on any system: loopback only
        patch.setenv("RAY_AUTH_MODE", "disabled")
        patch.setenv("RAY_TMPDIR", "/tmp")  # a socket's path must be short
        patch.setenv("TMPDIR", str(scratch))
        clusters = pytest.importorskip("ray.cluster_utils")
        # That process asks cloud metadata services where it is, even with usage statistics off.
        patch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
        head = {"num_cpus": 1, "object_store_memory": 100 << 20, "node_ip_address": "127.0.0.1"}
        head |= {"include_dashboard": False, "no_monitor": True}
        cluster = clusters.Cluster(initialize_head=True, head_node_args=head)
        yield cluster.address, scratch
        cluster.shutdown()


def test_ray_gives_the_local_results_though_a_worker_is_killed(
    cluster, clean, demo_footage, tmp_path
):
    address, scratch = cluster

    def kill_a_worker_at_work():
        deadline = time.monotonic() + 120
        while not (drafts := list(scratch.glob("passerby-*/*"))):
            assert time.monotonic() < deadline
            time.sleep(0.005)
        os.kill(int(drafts[0].suffix[1:]), signal.SIGKILL)  # a draft is named for its process

    with ThreadPoolExecutor() as pool:
        killed = pool.submit(kill_a_worker_at_work)
        passerby.replay(demo_footage, tmp_path / "out", ray=address)
        killed.result()
    assert answers(tmp_path / "out") == answers(clean.out)
    assert not list(scratch.glob("passerby-*"))


def test_an_address_without_a_cluster_is_refused_at_once(short, tmp_path):
    pytest.importorskip("ray")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(passerby.PasserbyError, match="cannot join a Ray cluster"):
            passerby.replay(short, tmp_path / "out", ray=address)
    with pytest.raises(passerby.PasserbyError, match="leave it out"):
        passerby.replay(short, tmp_path / "out", ray="local")
