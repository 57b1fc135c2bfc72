import json
import threading
import time
from base64 import b64encode
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bench.processes import free_port
from passerby_hub.outputs import follower
from passerby_shared.config.outputs import Webhook
from passerby_shared.errors import PasserbyError
from tests.hub.web.examples import examples
from tests.hub.web.staging import eventually, serving

SECRET = "a secret that is long enough"


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.open.wait()
        status = self.server.rejects(body) or self.server.status
        (self.server.taken if status == 204 else self.server.refused).append((self.headers, body))
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        if self.server.retry_after:
            self.send_header("Retry-After", self.server.retry_after)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setattr(follower, "RETRY_SECONDS", (0.02, 0.1))
    monkeypatch.setattr(follower, "IDLE_SECONDS", 0.1)
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.status, server.taken, server.refused, server.open = 204, [], [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/key-in-the-path"
        server.tracks = lambda: [json.loads(body).get("track") for _, body in server.taken]
        server.rejects, server.retry_after = lambda body: None, None
        server.open.set()
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.open.set()
        server.shutdown()


@pytest.fixture
def hooked(staged, tmp_path, receiver):
    def start(**settings):
        hook = Webhook(**{"url": receiver.url, "secret": SECRET, **settings})
        return serving(staged, tmp_path / "data", webhooks=[hook])

    return start


def match(hub, who):
    hub.walk(who, "door")
    return hub.walk(who, "hall")


@pytest.mark.parametrize(
    "secret", [SECRET, f"whsec_{b64encode(SECRET.encode()).decode()}", "${HOOK}"]
)
def test_a_match_arrives_signed(staged, receiver, hooked, secret, monkeypatch):
    monkeypatch.setenv("HOOK", SECRET)
    with hooked(secret=secret) as served:
        match(staged, 1)
        [(headers, body)] = eventually(lambda: receiver.taken)
        assert [json.loads(body)] == served.get("api/events", type="match")["items"]
    exec(examples("integrations.md", "python")[0], manual := {})
    assert manual["is_genuine"](SECRET.encode(), headers, body)
    assert not manual["is_genuine"](SECRET.encode(), headers, body.replace(b"hall", b"yard"))


@pytest.mark.parametrize("status", [500, 404, 307])
def test_a_failing_receiver_is_reported_and_loses_nothing(staged, receiver, hooked, status, caplog):
    caplog.set_level("INFO")
    receiver.status = status
    with hooked() as served:
        tracks = [match(staged, who) for who in (1, 2, 3)]
        eventually(lambda: len(receiver.refused) > 2)
        [output] = served.get("api/status")["outputs"]
        receiver.status = 204
        eventually(lambda: receiver.tracks() == tracks)
    assert str(status) in output["trouble"] and output["behind"] > 10
    assert len({(h["Webhook-Id"], body) for h, body in receiver.refused + receiver.taken}) == 3
    assert str(status) in caplog.text and "key-in-the-path" not in caplog.text + str(output)


def test_a_receiver_that_hangs_holds_up_nothing(staged, receiver, hooked):
    receiver.open.clear()
    with hooked() as served:
        tracks = [match(staged, who) for who in (1, 2)]
        assert len(served.get("api/matches")["items"]) == 2 and not receiver.taken
        receiver.open.set()
        eventually(lambda: receiver.tracks() == tracks)


def test_a_new_output_starts_at_the_present_and_a_restart_goes_on(staged, receiver, hooked):
    match(staged, 1)
    with hooked() as served:
        second = match(staged, 2)
        eventually(lambda: served.get("api/status")["outputs"][0]["behind"] == 0)
    third = match(staged, 3)
    with hooked():
        eventually(lambda: third in receiver.tracks())
    assert receiver.tracks() == [second, third]


def test_events_that_expired_undelivered_are_counted_aloud(staged, receiver, hooked, caplog):
    with hooked():
        pass
    match(staged, 1)
    staged.call(lambda hub, _: hub.db.executescript("DELETE FROM events"))
    track = match(staged, 2)
    with hooked():
        eventually(lambda: receiver.tracks() == [track])
    assert "5 events expired" in caplog.text


def test_a_person_forgotten_during_an_outage_is_not_sent_after_it(staged, receiver, hooked):
    with hooked():
        pass
    match(staged, 1)
    staged.forget(1)
    with hooked():
        eventually(lambda: receiver.taken and b"forgotten" in receiver.taken[-1][1])
    assert not [body for _, body in receiver.taken if b"hall" in body or b"door" in body]


@pytest.mark.parametrize(
    "settings",
    [{"url": "ftp://hunter2"}, {"url": "hunter2"}, {"secret": "hunter2"}, {"secret": "whsec_é"}],
)
def test_bad_settings_are_named_and_not_repeated(hooked, settings):
    with (
        pytest.raises(PasserbyError, match=rf"webhook\[1\].{next(iter(settings))}") as error,
        hooked(**settings),
    ):
        pass
    assert "hunter2" not in str(error.value)


def output_of(served):
    return served.get("api/status")["outputs"][0]


@pytest.mark.parametrize(("status", "count"), [(422, 1), (500, 3)])
def test_events_that_are_always_rejected_hold_up_no_others_and_are_kept(
    staged, receiver, hooked, status, count
):
    receiver.rejects = lambda body: json.loads(body)["person"] <= 2 * count and status
    with hooked() as served:
        tracks = [match(staged, who) for who in range(1, 6)]
        eventually(lambda: receiver.tracks() == tracks[count:])
        eventually(lambda: f"{count} events were rejected" in output_of(served)["trouble"])
        assert output_of(served)["behind"] == count
    receiver.rejects = lambda body: None
    with hooked():
        eventually(lambda: receiver.tracks() == tracks[count:] + tracks[:count])


def test_a_rejected_event_does_not_hold_up_one_far_behind_it(staged, receiver, hooked):
    receiver.rejects = lambda body: json.loads(body)["type"] == "match" and 422
    with hooked(types=["match", "correction"]):
        match(staged, 1)
        staged.call(lambda hub, now: hub.forget(range(100, 1100), now))  # events of another type
        track = match(staged, 2)
        staged.call(lambda hub, now: hub.separate([track], now))
        eventually(lambda: receiver.tracks() == [track])


def test_a_new_address_gets_what_the_old_one_was_owed(staged, receiver, hooked):
    with hooked(url=f"{receiver.url}/old"):
        pass
    match(staged, 1)
    staged.forget(1)
    with hooked():
        eventually(lambda: receiver.taken and b"forgotten" in receiver.taken[-1][1])


@pytest.mark.parametrize(("content", "sent"), [("5\n", 1), ("", 2), ("\0\0", 2)])
def test_a_released_cursor_is_read_and_a_damaged_one_skips_nothing(
    staged, receiver, hooked, tmp_path, content, sent
):
    with hooked():
        pass
    tracks = [match(staged, who) for who in (1, 2)]
    [file] = (tmp_path / "data" / "outputs").iterdir()
    file.write_text(content)
    with hooked():
        eventually(lambda: receiver.tracks() == tracks[-sent:])


@pytest.mark.parametrize(
    ("status", "header"), [(410, None), (429, "60"), (503, formatdate(4e9, usegmt=True))]
)
def test_a_receiver_that_asks_for_quiet_gets_it(staged, receiver, hooked, status, header):
    receiver.status, receiver.retry_after = status, header
    with hooked() as served:
        match(staged, 1)
        assert str(status) in eventually(lambda: output_of(served)["trouble"])
        time.sleep(10 * follower.RETRY_SECONDS[0])
    assert len(receiver.refused) == 1


@pytest.mark.parametrize("named", [False, True])
def test_a_proxy_is_used_only_if_the_settings_name_it(staged, receiver, hooked, monkeypatch, named):
    dead, alive = f"http://127.0.0.1:{free_port()}", receiver.url.rpartition("/")[0]
    monkeypatch.setenv("http_proxy", dead)
    monkeypatch.delenv("no_proxy", raising=False)
    monkeypatch.delenv("NO_PROXY", raising=False)
    with hooked(**({"url": dead, "proxy": alive} if named else {})):
        track = match(staged, 1)
        eventually(lambda: receiver.tracks() == [track])
