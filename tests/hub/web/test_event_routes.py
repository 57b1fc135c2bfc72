import json
from itertools import islice

import pytest

from passerby_hub.tokens import Tokens
from passerby_shared.protocol.events import EVENT


def messages(stream):
    """(id, event) for each message of a stream of server-sent events."""
    for line in stream.iter_lines():
        if line.startswith("id: "):
            name = int(line[4:])
        elif line.startswith("data: "):
            yield name, json.loads(line[6:])


@pytest.fixture
def walked(served):
    for who in (1, 2, 3):
        served.hub.walk(who, "door")
        served.hub.walk(who, "hall")
    return served


def test_paging_gives_every_event_once_and_in_order(walked):
    page, events = {"next": 0, "more": True}, []
    while page["more"]:
        page = walked.get("api/events", after=page["next"], limit=4)
        events += map(EVENT.validate_python, page["items"])
    assert [event.seq for event in events] == list(range(1, 16))
    assert walked.get("api/events", after=15) == {**page, "items": []}


def test_a_filter_still_moves_the_cursor(walked):
    page = walked.get("api/events", type="match")
    assert ([event["type"] for event in page["items"]], page["next"]) == (["match"] * 3, 15)


@pytest.mark.parametrize("route", ["api/events", "api/stream"])
def test_a_cursor_that_cannot_be_honoured_gets_an_explicit_error(walked, route):
    walked.hub.call(lambda hub, _: hub.db.executescript("DELETE FROM events WHERE seq < 5"))
    for cursor, cause in (
        ({"after": 99}, "another store"),
        ({"after": 6, "store": "other"}, "another store"),
        ({"after": 2}, "expired"),
    ):
        answer = walked.api.get(route, params=cursor)
        assert answer.status_code == 410 and cause in answer.json()["detail"]
    assert walked.get("api/events")["items"][0]["seq"] == 5


def test_a_stream_starts_at_the_present(walked):
    with walked.api.stream("GET", "api/stream?type=match") as stream:
        assert stream.headers["Content-Type"].startswith("text/event-stream")
        track = walked.hub.walk(3, "yard")
        name, event = next(messages(stream))
    assert (name, event["track"]) == (event["seq"], track)


def test_a_stream_resumes_from_last_event_id_and_goes_on_live(walked):
    with walked.api.stream("GET", "api/stream?after=0", headers={"Last-Event-ID": "12"}) as stream:
        walked.hub.walk(4, "door")
        assert [name for name, _ in islice(messages(stream), 5)] == [13, 14, 15, 16, 17]


def test_a_stream_ends_when_its_token_is_revoked(served):
    headers = {"Authorization": f"Bearer {served.read_only_token('old')}"}
    with served.api.stream("GET", "api/stream", headers=headers) as stream:
        Tokens(served.folder).revoke("old")
        served.hub.walk(1, "door")
        assert stream.is_success and list(messages(stream)) == []


def test_many_open_streams_leave_room_for_other_requests(served):
    streams = [
        served.api.send(served.api.build_request("GET", "api/stream"), stream=True)
        for _ in range(50)
    ]
    served.hub.walk(1, "door")
    assert served.get("api/status")["seq"] == 2
    assert {next(messages(stream))[0] for stream in streams} == {1}
    for stream in streams:
        stream.close()
