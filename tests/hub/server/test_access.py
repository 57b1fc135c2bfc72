import json
import stat
import sys
import time

import pytest
import zmq

from bench.processes import until
from passerby import subscribe
from passerby_shared.config.site_file import check_site
from passerby_shared.protocol.addresses import local_endpoints
from passerby_shared.protocol.client import Client, HubAway, Refused
from passerby_shared.protocol.keys import Keyring, read_client_key
from passerby_shared.protocol.messages import encode
from passerby_shared.protocol.requests import Acknowledgement, Check, Events, Forget, Read, Receipt


def plain_socket(kind, endpoint, key=None):
    socket = zmq.Context.instance().socket(kind)
    socket.linger = 0
    if key:
        key = read_client_key(key)
        socket.curve_serverkey = key.hub.encode()
        socket.curve_publickey, socket.curve_secretkey = key.public.encode(), key.secret.encode()
    if kind == zmq.SUB:
        socket.subscribe(b"")
    socket.connect(endpoint)
    return socket


def test_with_no_set_up_nothing_is_open_to_others(start_hub, speaker):
    hub = start_hub(hub={})
    door = speaker(hub.site, "door")
    door.deliver(door.track(person=1))
    assert len(hub.server._sockets.routers) == 1
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in hub.data.rglob("*")}
    assert {"requests", "events", "hub.db", "hub.db-wal"} <= modes.keys()
    assert not any(mode & 0o077 for mode in (*modes.values(), hub.data.stat().st_mode))


def test_a_key_does_only_what_it_was_made_for(live_hub, speaker):
    worker, reader = live_hub.enrol("box", "door"), live_hub.enrol("app")
    door = speaker(worker, "door")
    door.deliver(door.track(person=1))
    assert len(list(subscribe(live_hub.address, key=reader.hub.key, after=0, timeout=0))) == 2
    for site, camera in (worker, "hall"), (reader, "door"):
        with pytest.raises(Refused, match="may not speak for"):
            speaker(site, camera).deliver()
    with pytest.raises(Refused, match="may not read"):
        door.client.ask(Read(after=0), Events)
    for site in worker, reader:
        with Client(site) as client, pytest.raises(Refused, match="own user"):
            client.ask(Forget(persons=(1,)), Receipt)


def test_strangers_get_nothing(live_hub, tmp_path):
    unlisted = live_hub.enrol("gone")
    live_hub.keyring.revoke("gone")
    with Client(unlisted) as client, pytest.raises(Refused, match="does not admit"):
        client.ask(Check(), Acknowledgement)
    assert live_hub.server.counters()["refused_keys"] == 1
    Keyring(tmp_path / "elsewhere").enrol("lost", (), tmp_path / "lost.key")
    lost = check_site({"hub": {"address": live_hub.address, "key": tmp_path / "lost.key"}})
    with Client(lost) as client, pytest.raises(HubAway, match="another hub"):
        client.ask(Check(), Acknowledgement)
    with plain_socket(zmq.DEALER, f"tcp://{live_hub.address}") as keyless:
        keyless.send(encode(Read(after=0)))
        assert not keyless.poll(300)


def test_revoking_cuts_off_a_connected_worker(live_hub, speaker):
    door = speaker(live_hub.enrol("box", "door"), "door")
    door.deliver()
    live_hub.keyring.revoke("box")
    with pytest.raises(Refused, match="revoked"):
        until(lambda: not door.deliver(), 10)


def test_plain_sub_sockets_hear_events_only_with_a_subscribers_key(live_hub, speaker):
    endpoint = f"tcp://127.0.0.1:{live_hub.port + 1}"
    keys = [live_hub.enrol(*grant).hub.key for grant in [["a"], ["b"], ["box", "door"]]]
    kept, revoked, worker, keyless = (plain_socket(zmq.SUB, endpoint, k) for k in [*keys, None])
    local = plain_socket(zmq.SUB, local_endpoints(live_hub.data).events)
    door = speaker(live_hub.site, "door")

    def heard_by(*sockets):
        """Subscriptions take a moment, so someone walks by until all have heard."""
        for socket in sockets:
            while socket.poll(0):
                socket.recv()
        door.deliver(door.track(person=door.number + 1))
        time.sleep(0.1)
        return all(socket.poll(0) for socket in sockets)

    with kept, revoked, worker, keyless, local:
        until(lambda: heard_by(kept, revoked, local), 20)
        assert json.loads(local.recv())["type"] == "appeared"
        live_hub.keyring.revoke("b")
        until(lambda: not heard_by(revoked), 20)
        until(lambda: heard_by(kept), 20)
        assert not any(socket.poll(0) for socket in (revoked, worker, keyless))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux counts a connection's bytes")
@pytest.mark.parametrize(("kind", "step", "size"), [(zmq.DEALER, 0, 1 << 20), (zmq.XSUB, 1, 4000)])
def test_a_message_of_endless_frames_is_cut_off(live_hub, speaker, caplog, kind, step, size):
    key, door = live_hub.enrol("app").hub.key, speaker(live_hub.enrol("box", "door"), "door")
    for _ in range(40):  # as much in whole messages is no fault
        door.deliver(still=bytes(1 << 19))
    assert "hung up" not in caplog.text
    with plain_socket(kind, f"tcp://127.0.0.1:{live_hub.port + step}", key) as peer:
        time.sleep(0.2)  # XSUB drops what is sent before it has connected
        peer.send_multipart([b"x" * size] * 300, copy=False)
        until(lambda: "hung up on 127.0.0.1" in caplog.text, 20)
    door.deliver(door.track(person=1))
