import json
import shutil
import time
from datetime import datetime
from pathlib import Path

import pytest

from passerby.browsing.viewing import open_replay
from passerby_hub.host import CameraHealth
from passerby_hub.retention import Retention
from passerby_hub.store.ageing import Moment
from passerby_hub.store.queries import places
from passerby_shared.config.outputs import Mqtt
from passerby_shared.config.settings import Keep
from passerby_shared.config.site_file import load_site
from tests.fixtures.counting import LINE, ZONE, draw, keep_watching, shown, walk
from tests.hub.outputs.test_mqtt import broker, needs_mosquitto, states  # noqa: F401
from tests.hub.web.staging import eventually, serving
from tests.hub.web.test_site_routes import table

HOUR = 3600
SUNDAY = datetime.fromisoformat("2026-10-25T00:00+02:00").timestamp()  # the clocks go back at 3
THAT_DAY = {"first_day": "2026-10-25", "last_day": "2026-10-25", "zone": "Europe/Berlin"}
DOOR, TILL = {"lines": {"way in": LINE}}, {"zones": {"till": ZONE}}
IN, OUT = ["door", "way in", "in"], ["door", "way in", "out"]


def shopper(stage, time, who, waits=1):
    """Comes in, passes the hall, waits at the till, and goes out."""
    walk(stage, "door", time, who, 0.3, 0.7)
    walk(stage, "hall", time + 10, who, 0.3, 0.7)
    walk(stage, "shop", time + 20, who, 0.4, *[0.8] * waits, 0.4)
    walk(stage, "door", time + 61, who, 0.7, 0.3)


@pytest.fixture
def sunday(scripted):
    """The door works from 01:00 to the second 02:30, with shoppers in both hours called 02."""
    draw(scripted, {"timezone": "Europe/Berlin"}, door=DOOR, shop=TILL)
    keep_watching(scripted, "door", SUNDAY + HOUR, SUNDAY + 3.5 * HOUR)
    for who, (hour, waits) in enumerate([(2.1, 2), (2.2, 3), (3.1, 6)], 1):
        shopper(scripted, SUNDAY + hour * HOUR, who, waits)
    walk(scripted, "door", SUNDAY + 2.1 * HOUR + 90, 1, 0.3, 0.7)  # the first comes back
    return scripted.play()


def test_a_report_counts_crossings_and_people_by_local_hour_with_gaps_for_downtime(sunday):
    with shown(sunday) as served:
        report, rows = served.get("api/report", **THAT_DAY), table(served, "report", **THAT_DAY)
        visitors = served.get("api/visitors", **THAT_DAY)["total"]["estimate"]
        by_day = served.get("api/report", step="day", **THAT_DAY)
        before = served.get("api/report", earlier="period", **THAT_DAY)
    [line], [zone] = report["lines"], report["zones"]
    assert report["starts"][2:4] == ["2026-10-25T02:00:00+02:00", "2026-10-25T02:00:00+01:00"]
    assert line["inward"]["values"] == [None, 0, 3, 1, *[None] * 21]
    assert line["watched"][:5] == [0, 1, 1, 0.5, 0]
    assert (line["people_in"], line["outward"]["total"], zone["people"]["total"]) == (3, 3, 3)
    assert line["inward"]["week"][6 * 24 :][:4] == [None, 0, 2, None]
    assert report["visitors"]["estimate"]["total"] == pytest.approx(visitors, abs=0.01)
    assert by_day["lines"][0]["inward"]["values"] == [4]
    assert [row["value"] for row in rows if row["measure"] == "in"][:3] == ["", "0.0", "3.0"]
    assert before["since"] == "2026-10-24T00:00:00+02:00"
    assert before["lines"][0]["inward"]["total"] is None


def test_totals_outlive_the_tracks_but_do_not_answer_for_a_later_line(sunday):
    with shown(sunday) as served:
        kept = served.get("api/report", **THAT_DAY)
    retention = Retention(sunday.hub.db, Keep(), sunday.rules, Moment(SUNDAY, 0))
    for days in 0, 31, 62:
        while retention.sweep(sunday.hub, Moment(SUNDAY + days * 86400, days * 86400)):
            pass
    assert sunday.rows("SELECT count(*) FROM tracks UNION SELECT count(*) FROM paths") == [(0,)]
    draw(sunday, door={"lines": {"way in": LINE, "zebra": LINE}, "entrances": ["way in"]})
    with shown(sunday) as served:
        later = served.get("api/report", **THAT_DAY)
        next_year = {"since": "2027-10-24T00:00+02:00", "until": "2027-10-25T00:00+02:00"}
        compared = served.get("api/report", earlier="year", zone="Europe/Berlin", **next_year)
    assert (later["lines"][0], later["zones"]) == (kept["lines"][0], kept["zones"])
    assert later["visitors"]["estimate"]["total"] == pytest.approx(3, abs=0.1)
    assert later["lines"][1]["inward"]["total"] is None
    assert compared["lines"][0]["inward"]["total"] == 4


def test_times_run_from_any_place_to_any_other_whatever_lies_between(sunday):
    walk(sunday, "door", SUNDAY + 3.4 * HOUR, 4, 0.3, 0.7)  # is never seen again
    with shown(sunday.play()) as served:

        def transit(origin, destination):
            found = served.get("api/transit", origin=origin, destination=destination, **THAT_DAY)
            return found["count"], found["median_seconds"], found["share"]

        assert transit(IN, OUT) == (3, 61, 0.75)
        assert transit(IN, ["shop", "till"]) == (3, pytest.approx(20, abs=0.5), 0.75)
        assert transit(["hall"], ["door"]) == (3, 49, 1)
        [dwell] = served.get("api/dwell", **THAT_DAY)
        unknown = served.api.get("api/transit", params={"origin": IN[:2], "destination": OUT})
    assert (dwell["median_seconds"], dwell["p90_seconds"]) == pytest.approx((6, 10.8), abs=1)
    assert "there is no place" in unknown.json()["detail"]


@pytest.mark.parametrize(("hour", "hours", "count"), [(9, 9, 1), (24.5, 1, 1), (23, 9, 0)])
def test_a_link_across_days_is_no_transit(scripted, hour, hours, count):
    for camera, at in ("door", hour), ("hall", hour + hours):
        walk(scripted, camera, SUNDAY + at * HOUR, 1, 0.3, 0.7)
    scripted.play().hub.judge(1, 2, True, 0)
    asked = THAT_DAY | {"last_day": "2026-10-26"}
    with shown(scripted) as served:
        assert (
            served.get("api/transit", origin="door", destination="hall", **asked)["count"] == count
        )
        assert len(served.get("api/traffic", **asked)["flows"]) == count


def test_a_sample_of_a_busy_range_is_scaled_up(scripted, monkeypatch):
    draw(scripted, door=DOOR, shop=TILL)
    for who in range(1, 21):
        shopper(scripted, SUNDAY + 100 * who, who, waits=2)
    with shown(scripted.play()) as served:
        heat = sum(map(sum, served.get("api/heat", camera="shop", **THAT_DAY)))
        monkeypatch.setattr(places, "SAMPLE", 10)
        found = served.get("api/transit", origin=IN, destination=OUT, **THAT_DAY)
        sampled = sum(map(sum, served.get("api/heat", camera="shop", **THAT_DAY)))
    assert (found["count"], found["median_seconds"]) == (pytest.approx(20, abs=4), 61)
    assert (heat, sampled) == (pytest.approx(120, abs=1), pytest.approx(120, rel=0.25))


@pytest.fixture
def open_now(scripted):
    """Two customers are inside, one of them at the till, and so is one of the staff."""
    back = {"zones": {"stock": ZONE}, "staff_zones": ["stock"]}
    draw(scripted, door=DOOR, shop=TILL, back=back)
    start = time.time() - 40
    for who in 1, 2, 3:
        walk(scripted, "door", start + 4 * who, who, 0.3, 0.7)
    walk(scripted, "back", start + 20, 3, 0.4, 0.8, 0.8)
    walk(scripted, "shop", start + 25, 2, 0.4, *[0.8] * 20)
    scripted.deliver(until=start + 40)
    return scripted


def test_now_leaves_the_staff_out_unasked_and_knows_nothing_of_a_dead_camera(open_now):
    [(waiting,)] = open_now.rows("SELECT person FROM tracks WHERE camera = 'shop'")
    with shown(open_now) as served:
        now = served.get("api/now")
        assert (now["inside"], [zone["persons"] for zone in now["zones"]]) == (2, [[], [waiting]])
        assert served.get("api/now", staff=True)["inside"] == 3
        assert served.get("api/occupancy")["inside"][-2:] == [None, 2]
        served.hub.health = {name: CameraHealth(name, False) for name in served.hub.health}
        now = served.get("api/now")
        assert (now["inside"], [zone["persons"] for zone in now["zones"]]) == (None, [None, None])


@needs_mosquitto
def test_home_assistant_gets_counts_and_loses_a_dead_cameras_sensors(open_now, broker):  # noqa: F811
    def sensors():
        retained, found = states(heard), {}
        for topic, payload in retained.items():
            if "/sensor/" in topic and payload:
                entity = json.loads(payload)
                available = all(
                    retained.get(need["topic"]) == need.get("payload_available", "online")
                    for need in entity["availability"]
                )
                state = retained.get(entity["state_topic"]) if available else "unavailable"
                found[entity["device"]["name"], entity["name"]] = state
        return found.items()

    broker.start()
    heard = broker.listen()
    with shown(open_now, mqtt=Mqtt(host="127.0.0.1", port=broker.port)) as served:
        inside, came, till = ("passerby", "Inside"), ("door", "way in in today"), ("shop", "till")
        eventually(lambda: {inside: "2", came: "2", till: "1"}.items() <= sensors())
        assert "homeassistant/event/passerby_door/crossed/config" in states(heard)
        served.hub.health["door"] = CameraHealth("door", False)
        gone = dict.fromkeys([inside, came, ("door", "People")], "unavailable")
        eventually(lambda: (gone | {till: "1"}).items() <= sensors())
        served.api.put("api/drawing?camera=shop", json={}).raise_for_status()
        eventually(lambda: till not in dict(sensors()))


SETTINGS = f"""
[[camera]]
name = "door"  # by the street
url = "rtsp://192.0.2.1/"
lines = {{ "way in" = {LINE} }}
[[camera]]
name = "hall"
url = "rtsp://192.0.2.2/"
"""


def test_a_drawing_is_saved_to_the_file_and_counts_the_past_at_once(sunday, tmp_path):
    (path := tmp_path / "site.toml").write_text(SETTINGS)
    drawing = {"masks": [ZONE], "lines": {"aisle": LINE}, "zones": {}}
    drawing |= {"entrances": [], "staff_zones": []}
    with shown(sunday, path) as served:
        saved = served.api.put("api/drawing?camera=hall", json=drawing).json()
        assert served.get("api/drawing", camera="hall") == drawing
        lines = served.get("api/report", **THAT_DAY)["lines"]
    assert saved == {"counting": True, "note": f"Saved to {path}.", "paste": None}
    assert [(line["entrance"], line["inward"]["total"]) for line in lines] == [
        (True, 4),
        (False, 3),
    ]
    assert "# by the street" in path.read_text() and load_site(path).camera[1].masks


def test_a_replay_without_paths_is_not_counted_as_if_nobody_had_come(tmp_path):
    shutil.copy(Path(__file__).parents[2] / "samples/hub-1.db", tmp_path / "hub.db")
    with open_replay(tmp_path) as host, serving(host, tmp_path, recorded=True) as served:
        saved = served.api.put("api/drawing?camera=hall", json={"lines": {"a": LINE}}).json()
        report = served.get("api/report")
    assert not saved["counting"] and "replay it again" in saved["note"]
    assert not report["lines"] and report["visitors"]["estimate"]["total"] > 1


def test_what_the_hub_cannot_write_is_given_as_text_to_paste(sunday, tmp_path):
    (path := tmp_path / "site.toml").write_text(SETTINGS)
    with shown(sunday, path) as served:
        elsewhere = served.api.put("api/drawing?camera=shop", json={"masks": [ZONE]}).json()
        path.unlink()
        failed = served.api.put("api/drawing?camera=hall", json={"lines": {"a": LINE}}).json()
        reader = {"Authorization": f"Bearer {served.read_only_token()}"}
        assert served.api.put("api/drawing?camera=hall", json={}, headers=reader).status_code == 403
        assert served.api.put("api/drawing?camera=nowhere", json={}).status_code == 404
    assert elsewhere["counting"] and elsewhere["paste"].startswith("masks = [[[0.6, 0.3]")
    assert not failed["counting"] and failed["paste"] == "lines = {a = [[0.5, 1.0], [0.5, 0.0]]}\n"
