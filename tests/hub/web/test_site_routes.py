import csv
import io
from datetime import UTC, datetime

import pytest
from prometheus_client.parser import text_string_to_metric_families

from passerby_hub.host import CameraHealth
from passerby_hub.store.queries import site

HOSTILE = '=1+1,"<b>é\\{x}'


def stamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def table(served, name, **params):
    answer = served.api.get(f"api/export/{name}.csv", params=params).raise_for_status()
    return list(csv.DictReader(io.StringIO(answer.content.decode("utf-8-sig"))))


def test_tracks_are_found_by_camera_and_by_being_in_view(served):
    start = served.hub.time
    long, hall, late = (
        served.hub.walk(1, "door", 100),
        served.hub.walk(2, "hall"),
        served.hub.walk(3, "door"),
    )

    def found(**params):
        return [track["id"] for track in served.get("api/tracks", **params)["items"]]

    assert found() == [late, hall, long]
    assert found(camera="door") == [late, long]
    assert found(since=stamp(start + 50), until=stamp(start + 60)) == [long]
    assert found(since=stamp(start + 105), camera="door") == [late]


def test_paging_loses_no_track_among_those_that_began_together(served):
    tracks = [served.hub.walk(who, f"camera {who}", seconds=5, after=-5) for who in range(1, 8)]
    page = served.get("api/tracks", limit=2)
    found = page["items"]
    while page["next"]:
        page = served.get("api/tracks", limit=2, before=page["next"])
        found += page["items"]
    assert [track["id"] for track in found] == tracks[::-1]


def test_flows_and_dwells_are_what_people_did(served):
    for who, transit in enumerate((3, 5, 10), 1):
        served.hub.walk(who, "door", seconds=8)
        served.hub.walk(who, "hall", seconds=2, after=transit)
        served.hub.walk(who, "hall", seconds=2, after=1)  # a cut track is no second visit
    traffic = served.get("api/traffic")
    seconds = {"low": 4, "median": 5, "high": 7.5}
    assert traffic["flows"] == [
        {"origin": "door", "destination": "hall", "count": 3, "seconds": seconds}
    ]
    dwells = [(d["camera"], d["visits"], d["seconds"]["median"]) for d in traffic["dwells"]]
    assert dwells == [("door", 3, 8), ("hall", 3, 5)]
    assert (traffic["share"], traffic["stay"]["median"]) == (1, 18)


def test_a_busy_range_is_sampled_and_says_so(served, monkeypatch):
    for who in range(1, 21):
        served.hub.walk(who, "door")
        served.hub.walk(who, "hall")
    monkeypatch.setattr(site, "SAMPLE_TRACKS", 20)
    traffic = served.get("api/traffic")
    assert traffic["share"] == 0.5
    assert traffic["flows"][0]["count"] == pytest.approx(20, abs=2)


def test_a_sample_does_not_lose_a_household_of_two(served, monkeypatch):
    def live_for_a_month(hub, _):
        with hub.db:
            hub.db.execute(
                "INSERT INTO persons VALUES (1,0,2592000,1,0,NULL), (2,0,2592000,1,0,NULL)"
            )
            hub.db.executemany(
                "INSERT INTO tracks (person, camera, started, last_seen, spool, number, ended,"
                " origin, box, sightings, weight, grey) VALUES (?,?,?,?,'s',1,1,'','',1,1,0)",
                [
                    (person, camera, start + delay, start + delay + 5)
                    for person in (1, 2)
                    for start in range(100, 2592000, 3600)
                    for camera, delay in (("door", 0), ("hall", 9))
                ],
            )

    served.hub.call(live_for_a_month)
    monkeypatch.setattr(site, "SAMPLE_TRACKS", 144)
    traffic = served.get("api/traffic", since=stamp(0), until=stamp(2592000))
    [flow] = traffic["flows"]
    assert (traffic["share"], flow["seconds"]["median"]) == (0.05, 4)
    assert flow["count"] == pytest.approx(2 * 720, rel=0.1)


def test_staff_can_be_left_out(served):
    track, *_ = [served.hub.walk(who, camera) for who in (1, 2) for camera in ("door", "hall")]
    served.api.put(f"api/persons/{served.person_of(track)}/staff", json={"staff": True})
    for staff, people in (True, 2), (False, 1):
        assert served.get("api/visitors", staff=staff)["total"]["ids"] == people
        assert served.get("api/traffic", staff=staff)["flows"][0]["count"] == people
        assert len(table(served, "tracks", staff=staff)) == 2 * people


def test_visitors_fall_in_the_hour_of_their_arrival_by_the_local_clock(served):
    served.hub.time = datetime.fromisoformat("2026-05-01T09:59:40+05:30").timestamp()
    for who in (1, 2, 3):
        served.hub.walk(who, "door")
    asked = {"since": "2026-05-01T09:10+05:30", "until": "2026-05-01T11:00+05:30"}
    periods = served.get("api/visitors", zone="Asia/Kolkata", **asked)["periods"]
    assert [(period["start"], period["visitors"]["ids"]) for period in periods] == [
        ("2026-05-01T09:00:00+05:30", 2),
        ("2026-05-01T10:00:00+05:30", 1),
    ]


def test_the_day_when_clocks_go_back_has_25_hours(served):
    asked = {"since": "2026-10-25T00:00+02:00", "until": "2026-10-26T00:00+01:00"}
    for step, periods in ("hour", 25), ("day", 1):
        answer = served.get("api/visitors", zone="Europe/Paris", step=step, **asked)
        assert len({period["start"] for period in answer["periods"]}) == periods


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"zone": "Mars/Olympus"}, "time zone"),
        ({"zone": "Europe"}, "time zone"),
        ({"since": "1980-01-01T00:00Z"}, "shorter"),
        ({"since": "2026-01-01T00:00"}, "timezone"),
    ],
)
def test_a_bad_range_is_named(served, params, cause):
    answer = served.api.get("api/visitors", params=params)
    assert answer.is_client_error and cause in answer.text


def test_a_cameras_name_stays_text_in_csv_and_metrics(served):
    served.hub.walk(1, HOSTILE)
    served.hub.walk(1, "hall", leaves=False)
    served.hub.health["yard"] = CameraHealth("yard", False, "the login was refused")
    for name, column in ("tracks", "camera"), ("dwells", "camera"), ("flows", "origin"):
        assert table(served, name)[0][column] == f"'{HOSTILE}"
    assert sum(int(row["ids"]) for row in table(served, "visitors")) == 1
    metrics = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(served.api.get("metrics").text)
        for sample in family.samples
    }
    assert (metrics["passerby_camera_up", HOSTILE], metrics["passerby_camera_up", "yard"]) == (1, 0)
    assert metrics["passerby_camera_people", "hall"] == metrics["passerby_gallery_persons",] == 1
    assert metrics["passerby_events_total",] == served.get("api/status")["seq"]
    assert metrics["passerby_refused_messages_total",] == 3
