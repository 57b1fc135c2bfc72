"""Hubs and workers of different releases."""

import shutil
import threading
from contextlib import closing
from pathlib import Path

import msgpack
import pytest
import zmq

from bench.processes import until
from passerby_edge.transport.backlog import spool_folder
from passerby_edge.transport.spool import read_entries, read_spool
from passerby_edge.transport.uplink import Uplink
from passerby_edge.video.health import HealthMonitor
from passerby_shared.config.settings import Site
from passerby_shared.protocol.addresses import local_endpoints
from passerby_shared.protocol.client import Client, HubAway
from passerby_shared.protocol.messages import WIRE_VERSION
from passerby_shared.protocol.requests import Acknowledgement, Check

RELEASED = Path(__file__).parents[2] / "samples" / "format-1.spool"
HELLO = next(read_spool(RELEASED))
SIGHTINGS = "SELECT coalesce(sum(sightings), 0) FROM tracks"


def test_a_worker_of_version_1_is_heard_and_answered_in_its_own_words(live_hub):
    request = {"version": 1, "id": 7, "kind": "deliver", "session": "s"}
    request |= {"camera": HELLO.camera, "spool": HELLO.spool}
    request["signature"] = HELLO.body.signature.model_dump()
    request["messages"] = [(entry.number, entry.message) for entry in read_entries(RELEASED)]
    with zmq.Context.instance().socket(zmq.REQ) as socket:
        socket.connect(local_endpoints(live_hub.data).requests)
        socket.send(msgpack.packb(request))
        reply = msgpack.unpackb(socket.recv())
    assert reply.pop("time")
    assert reply == {"version": 1, "id": 7, "kind": "acknowledgement", "watched": False}
    assert live_hub.rows(SIGHTINGS) == [(2,)]


def test_an_upgraded_worker_delivers_its_old_spool(live_hub):
    signature, folder = HELLO.body.signature, spool_folder(live_hub.data, HELLO.camera)
    folder.mkdir(parents=True)
    name = f"{1:020}.{HELLO.spool}.{signature.descriptors}-{signature.embedder}.spool"
    shutil.copy(RELEASED, folder / name)
    monitor, stop = HealthMonitor(HELLO.camera), threading.Event()
    with closing(Uplink(live_hub.site, HELLO.camera, signature, monitor, stop)) as uplink:
        until(lambda: not uplink.backlog.pending)
    assert (live_hub.rows(SIGHTINGS), uplink.backlog.lost) == ([(2,)], 0)


def test_what_is_refused_for_its_version_is_never_acknowledged(live_hub, speaker):
    door = speaker(live_hub.site, "door")
    messages = door.track(person=1)
    number, last = messages[-1]
    newer = msgpack.packb(msgpack.unpackb(last) | {"version": WIRE_VERSION + 1})
    with pytest.raises(HubAway, match="upgrade"):
        door.deliver([*messages[:-1], (number, newer)])
    with pytest.raises(HubAway, match="upgrade"):
        door.deliver(messages, version=WIRE_VERSION + 1)
    assert door.deliver().taken == 0
    assert door.deliver(messages).taken == number


def test_a_client_waits_for_a_hub_of_version_1_to_be_upgraded(tmp_path):
    refusal = {"version": 1, "id": 0, "kind": "refusal", "final": True, "reason": "not 1"}
    endpoint = local_endpoints(tmp_path).requests
    Path(endpoint.removeprefix("ipc://")).parent.mkdir()
    with zmq.Context.instance().socket(zmq.ROUTER) as hub, Client(Site(data=tmp_path)) as client:
        hub.bind(endpoint)

        def refuse():
            hub.send_multipart([hub.recv_multipart()[0], msgpack.packb(refusal)])

        (thread := threading.Thread(target=refuse)).start()
        with pytest.raises(HubAway, match="earlier release"):
            client.ask(Check(), Acknowledgement)
        thread.join()
