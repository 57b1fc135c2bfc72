import getpass
import json
import re
import shutil
import socket
import subprocess
from contextlib import ExitStack, suppress

import jinja2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt import client as paho

from bench.processes import free_port
from passerby_hub.host import CameraHealth
from passerby_hub.outputs import follower
from passerby_hub.outputs.home_assistant import slug
from passerby_shared.config.outputs import Mqtt
from passerby_shared.process import allow_many_open_files
from tests.hub.web.examples import examples
from tests.hub.web.staging import eventually, serving

MOSQUITTO = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")
needs_mosquitto = pytest.mark.skipif(not MOSQUITTO, reason="mosquitto is not installed")


class Broker:
    """It keeps its subscribers' sessions across a restart."""

    def __init__(self, folder, stack):
        self.port, self._folder, self._stack = free_port(), folder, stack

    def start(self, *lines):
        settings = [f"user {getpass.getuser()}", f"listener {self.port} 127.0.0.1"]
        settings += ["allow_anonymous true", "persistence true", *lines]
        (self._folder / "broker.conf").write_text("\n".join(settings))
        command = [MOSQUITTO, "-c", "broker.conf"]
        self._process = subprocess.Popen(command, cwd=self._folder, stderr=subprocess.DEVNULL)
        self._stack.callback(self.stop)
        eventually(self._listens)

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def _listens(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    def listen(self, name="listener", topic="#"):
        """A list that grows by (topic, payload, retained)."""
        heard, ready = [], []
        client = paho.Client(paho.CallbackAPIVersion.VERSION2, name, clean_session=False)
        client.on_message = lambda c, d, m: heard.append((m.topic, m.payload.decode(), m.retain))
        client.on_subscribe = lambda *_: ready.append(True)
        client.connect("127.0.0.1", self.port)
        client.subscribe(topic, qos=1)
        client.loop_start()
        self._stack.callback(client.loop_stop)
        self._stack.callback(client.disconnect)
        eventually(lambda: ready)
        return heard


@pytest.fixture
def broker(tmp_path, monkeypatch):
    monkeypatch.setattr(follower, "RETRY_SECONDS", (0.02, 0.1))
    monkeypatch.setattr(follower, "IDLE_SECONDS", 0.1)
    with ExitStack() as stack:
        yield Broker(tmp_path, stack)


@pytest.fixture
def publishing(staged, tmp_path, broker):
    def start(**settings):
        mqtt = Mqtt(**{"host": "127.0.0.1", "port": broker.port, **settings})
        return serving(staged, tmp_path / "data", mqtt=mqtt)

    return start


def events(heard):
    return [json.loads(payload) for _, payload, _ in heard if '"seq"' in payload]


def states(heard):
    return {topic: payload for topic, payload, _ in heard}


def trouble(served):
    return served.get("api/status")["outputs"][0]["trouble"]


@needs_mosquitto
def test_every_event_arrives_in_order_across_a_dead_broker(staged, broker, publishing):
    broker.start()
    heard = broker.listen()
    with publishing() as served:
        staged.walk(1, "door")
        eventually(lambda: len(events(heard)) == 2)
        broker.stop()
        for who in range(1, 16):  # more than paho keeps in flight
            staged.walk(who, "hall")
        assert "cannot reach the broker" in eventually(lambda: trouble(served))
        broker.start()
        log = served.get("api/events")["items"]
        eventually(lambda: log[-1] in events(heard))
        assert list({event["seq"]: event for event in events(heard)}.values()) == log
        assert "passerby/cameras/hall/match" in states(heard)
        eventually(lambda: not trouble(served))
    eventually(lambda: states(heard)["passerby/status"] == "offline")


@needs_mosquitto
def test_home_assistant_can_discover_each_camera_and_read_its_states(staged, broker, publishing):
    broker.start()
    heard, name = broker.listen(), "Café/#+ {{ 1 }}"
    with publishing(topic="site/a"):
        staged.walk(1, "door")
        staged.walk(1, name, leaves=False)
        staged.health["door"] = CameraHealth("door", False)
        eventually(lambda: states(heard).get("site/a/cameras/door/up") == "OFF")
        eventually(lambda: states(heard).get(f"site/a/cameras/{slug(name)}/people") == "1")
        eventually(lambda: "site/a/visitors" in states(heard))
        late = broker.listen("home assistant, started later")
        kept = {
            topic for topic in states(heard) if not topic.endswith(("appeared", "left", "match"))
        }
        eventually(lambda: kept <= states(late).keys())
    retained, entities = states(late[: len(kept)]), {}
    for topic, payload in retained.items():
        if found := re.fullmatch(r"homeassistant/(\w+)/[\w-]+/[\w-]+/config", topic, re.ASCII):
            entity = json.loads(payload)
            entities[entity["device"]["name"], found[1]] = entity
            assert retained[entity["availability"][0]["topic"]] == "online"
    assert len({entity["unique_id"] for entity in entities.values()}) == 7
    assert retained[entities[name, "sensor"]["state_topic"]] == "1"
    assert retained[entities[name, "binary_sensor"]["state_topic"]] == "ON"
    entity = entities[name, "event"]
    payload = json.loads(states(heard)[entity["state_topic"]])
    event = json.loads(jinja2.Template(entity["value_template"]).render(value_json=payload))
    assert event["event_type"] in entity["event_types"] and event["camera"] == name
    assert not events(late), "no event about a person is retained"


@needs_mosquitto
def test_the_manuals_subscription_gets_matches(staged, broker, publishing):
    [topic] = re.findall(r"-t '(.+)'", examples("integrations.md", "sh")[0])
    broker.start()
    heard = broker.listen(topic=topic)
    with publishing(discovery=False):
        staged.walk(1, "door"), staged.walk(1, "hall")
        assert eventually(lambda: events(heard))[0]["type"] == "match"


@needs_mosquitto
def test_a_refused_login_is_named_without_the_password(broker, publishing, tmp_path, caplog):
    subprocess.run(
        ["mosquitto_passwd", "-c", "-b", "users", "ada", "p@ss#1"], cwd=tmp_path, check=True
    )
    broker.start("allow_anonymous false", "password_file users")
    with publishing(username="ada", password="hunter2") as served:
        assert "refuses the connection" in eventually(lambda: trouble(served))
    assert "hunter2" not in caplog.text
    with publishing(username="ada", password="p@ss#1") as served:
        served.hub.walk(1, "door")
        eventually(lambda: served.get("api/status")["outputs"][0]["behind"] == 0)


@needs_mosquitto
def test_events_that_an_access_list_refuses_are_not_counted_as_delivered(
    broker, publishing, tmp_path
):
    (tmp_path / "rights").write_text("topic readwrite passerby/status\n")
    broker.start("acl_file rights")
    with publishing() as served:
        served.hub.walk(1, "door")
        assert "refuses a message" in eventually(lambda: trouble(served))
        assert served.get("api/status")["outputs"][0]["behind"] == 2


@needs_mosquitto
def test_refused_discovery_is_named_and_repeats_no_event(broker, publishing, tmp_path):
    (tmp_path / "rights").write_text("topic readwrite passerby/#\n")
    broker.start("acl_file rights")
    heard = broker.listen(topic="passerby/#")
    with publishing() as served:
        served.hub.walk(1, "door")
        assert "homeassistant/" in eventually(lambda: trouble(served))
        served.hub.walk(1, "hall")
        eventually(lambda: len(events(heard)) >= 5)
    assert [event["seq"] for event in events(heard)] == [1, 2, 3, 4, 5]


@needs_mosquitto
def test_a_hub_with_many_files_open_says_online_before_what_it_missed(staged, broker, publishing):
    broker.start()
    with publishing():
        pass
    staged.walk(1, "door")
    heard = broker.listen()
    allow_many_open_files()
    with ExitStack() as files:
        for _ in range(1100):
            files.enter_context(socket.socket())
        with publishing():
            eventually(lambda: events(heard))
    online = heard.index(("passerby/status", "online", False))
    assert not events(heard[:online])


@needs_mosquitto
def test_tls_checks_the_brokers_certificate(broker, publishing, certificate):
    port = free_port()
    broker.start(
        f"listener {port} 127.0.0.1", f"certfile {certificate[0]}", f"keyfile {certificate[1]}"
    )
    heard = broker.listen()
    with publishing(host="localhost", port=port, tls=True) as served:
        assert "CERTIFICATE_VERIFY_FAILED" in eventually(lambda: trouble(served))
    with publishing(host="localhost", port=port, tls=True, authority=certificate[0]) as served:
        served.hub.walk(1, "door")
        eventually(lambda: len(events(heard)) == 2)


@given(st.sets(st.text("a_ /+#é$", min_size=1, max_size=3), min_size=2))
def test_each_camera_gets_one_safe_topic_level_of_its_own(names):
    slugs = {slug(name) for name in names}
    assert len(slugs) == len(names) and all(re.fullmatch(r"[\w-]+", s, re.ASCII) for s in slugs)
