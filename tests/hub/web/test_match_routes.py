import pytest

from passerby_shared.protocol.events import EVENT, fold


def answer(served, track, other, same):
    body = {"track": track, "other": other, "same": same}
    return served.api.post("api/answers", json=body).raise_for_status().json()


def queue(served):
    return [(pair["earlier"]["id"], pair["later"]["id"]) for pair in served.get("api/review")]


def staff(served, track):
    return served.get(f"api/persons/{served.person_of(track)}")["staff"]


def test_a_match_comes_with_both_pictures_and_its_reasons(served):
    first, second = served.hub.walk(1, "door"), served.hub.walk(1, "hall", after=7)
    [match] = served.get("api/matches")["items"]
    assert (match["earlier"]["id"], match["later"]["id"]) == (first, second)
    assert match["transit_seconds"] == pytest.approx(7) and match["probability"] > 0.9
    assert {"embedding", "lab", "timing", "prior"} <= match["why"].keys()
    assert served.api.get(f"api/tracks/{first}/picture").content.startswith(b"\xff\xd8")


def test_matches_are_paged_newest_first(served):
    later = [[served.hub.walk(who, camera) for camera in "ab"][1] for who in range(1, 6)]
    page, found = {"next": 1000}, []
    while page["next"]:
        page = served.get("api/matches", before=page["next"], limit=2)
        found += [pair["later"]["id"] for pair in page["items"]]
    assert found == later[::-1]


def test_an_answer_corrects_at_once_and_is_kept_as_a_label(served):
    first, second = served.hub.walk(1, "door"), served.hub.walk(1, "hall")
    for same in (False, True):
        [correction] = answer(served, second, first, same)
        persons = fold(map(EVENT.validate_python, served.get("api/events")["items"]))
        assert (correction["type"], correction["track"]) == ("correction", second)
        assert persons == {track: served.person_of(track) for track in (first, second)}
        assert (persons[first] == persons[second]) is same
        assert served.get("api/matches")["items"][0]["answer"] is same
        labels = served.hub.call(lambda hub, _: hub.db.execute("SELECT * FROM labels").fetchall())
        assert labels == [(first, second, same)]


def test_an_answer_needs_two_stored_tracks(served):
    track = served.hub.walk(1, "door")
    for other, status in (track, 400), (99, 404), ("1", 422):
        body = {"track": track, "other": other, "same": True}
        assert served.api.post("api/answers", json=body).status_code == status


@pytest.fixture
def strangers(served):
    """Four people, and no candidates but those that a test adds."""
    tracks = [served.hub.walk(who, camera) for who, camera in enumerate("abcd", 1)]
    again = served.hub.walk(4, "a")
    served.hub.call(lambda hub, _: hub.db.executescript("DELETE FROM candidates"))
    return *tracks, again


def test_the_review_queue_offers_the_most_doubtful_first(served, strangers):
    a, b, c, d, _ = strangers
    for pair, probability in ((b, a), 0.85), ((c, b), 0.45), ((d, c), 0.2), ((d, a), 0.001):
        served.hub.doubt(*pair, probability)
    assert queue(served) == [(b, c), (c, d), (a, b)]
    assert [p["probability"] for p in served.get(f"api/persons/{b}")["candidates"]] == [0.85, 0.45]


@pytest.mark.parametrize("same", [True, False])
def test_two_persons_are_asked_about_once(served, strangers, same):
    _, _, c, d, d_again = strangers
    served.hub.doubt(d, c, 0.5)
    served.hub.doubt(d_again, c, 0.6)
    assert queue(served) == [(c, d)]
    answer(served, d, c, same)
    assert queue(served) == []


def test_a_pair_whose_pictures_expired_is_not_offered(served, strangers):
    a, b, *_ = strangers
    served.hub.doubt(b, a, 0.5)
    served.hub.call(lambda hub, _: hub.db.executescript("UPDATE sightings SET thumbnail = NULL"))
    assert queue(served) == []
    assert not served.get("api/matches")["items"][0]["later"]["has_picture"]
    assert served.api.get(f"api/tracks/{a}/picture").status_code == 404


def test_the_staff_mark_outlives_a_merge_and_is_not_doubled_by_a_split(served):
    first, second = served.hub.walk(1, "door"), served.hub.walk(2, "hall")
    served.api.put(f"api/persons/{served.person_of(second)}/staff", json={"staff": True})
    answer(served, first, second, True)
    assert staff(served, first)
    answer(served, first, second, False)
    assert (staff(served, first), staff(served, second)) == (False, True)


def test_a_forgotten_person_is_gone_from_every_answer(served):
    tracks = [served.hub.walk(1, camera) for camera in ("door", "hall")]
    kept, person = served.hub.walk(2, "door"), served.person_of(tracks[0])
    served.api.delete(f"api/persons/{person}").raise_for_status()
    assert served.get("api/events")["items"][-1]["type"] == "forgotten"
    assert served.get("api/matches")["items"] == served.get(f"api/search/track/{kept}") == []
    assert [track["id"] for track in served.get("api/tracks")["items"]] == [kept]
    assert served.get("api/visitors")["total"]["ids"] == 1
    for path in (f"persons/{person}", f"tracks/{tracks[1]}/picture", f"search/track/{tracks[0]}"):
        assert served.api.get(f"api/{path}").status_code == 404


def test_every_answer_is_listed_and_can_be_undone(served, strangers):
    a, b, c, *_ = strangers
    served.hub.doubt(b, a, 0.37)
    before = served.get("api/tracks"), queue(served)
    saved = served.api.post("api/answers", json={"track": b, "other": a, "same": True})
    answer(served, c, a, False)
    newest = served.get("api/answers", limit=1)
    [oldest] = served.get("api/answers", before=newest["next"])["items"]
    assert (oldest["same"], oldest["probability"], oldest["later"]["id"]) == (True, 0.37, b)
    assert (oldest["later"]["by_operator"], oldest["later"]["probability"]) == (True, 0.37)
    assert served.get(f"api/persons/{a}")["answers"] == [*newest["items"], oldest]
    for path in saved.headers["Location"], f"answers/{newest['items'][0]['id']}":
        assert [served.api.delete(f"api/{path}").status_code for _ in range(2)] == [200, 404]
    assert (served.get("api/tracks"), queue(served)) == before


def test_joining_two_people_who_were_side_by_side_must_be_confirmed(served):
    one, other = served.hub.walk(1, "door"), served.hub.walk(2, "door", after=-5)
    body = {"track": one, "other": other, "same": True}
    refusal = served.api.post("api/answers", json=body)
    assert (refusal.status_code, refusal.json()["displaced"]) == (409, [one, other])
    assert served.get("api/answers")["items"] == []
    assert served.api.post("api/answers", json=body | {"displace": True}).is_success


def test_a_merged_number_opens_the_joined_person_and_erases_nobody(served):
    first, second = served.hub.walk(1, "door"), served.hub.walk(2, "hall")
    old = served.person_of(second)
    answer(served, first, second, True)
    assert served.get(f"api/persons/{old}")["id"] == served.person_of(first) != old
    assert served.api.delete(f"api/persons/{old}").status_code == 409


def test_all_of_a_long_journey_can_be_paged_through(served):
    tracks = [served.hub.walk(1, "ab"[number % 2]) for number in range(7)]
    pages = [served.get("api/persons/1", skip=skip, limit=3)["tracks"] for skip in (6, 3, 0)]
    assert [track["id"] for page in pages for track in page] == tracks


def test_a_live_hub_says_that_it_keeps_no_video(served):
    served.hub.walk(1, "door")
    assert "keeps no video" in served.api.get("api/persons/1/export").json()["detail"]
