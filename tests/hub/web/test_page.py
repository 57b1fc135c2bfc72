"""The page in one real Chromium. Most tests share one hub, which forgets everyone between them."""

import http.server
import re
import shutil
import subprocess
import threading
import time
from contextlib import ExitStack

import pytest

from bench.processes import free_port
from passerby_hub.host import CameraHealth
from passerby_hub.search import FITS
from passerby_hub.search.clothing import COLOURS
from passerby_shared.config.outputs import Web
from tests.hub.web.staging import eventually, move_footage, serving, staged_hub, viewing

expect = pytest.importorskip("playwright.sync_api").expect
VIEWS = ("matches", "review", "answers", "search", "site", "cameras")
HOSTILE = "<img src=x onerror=alert(1)>&#\"' " + "long" * 30
POLL_MS = 3000


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    with staged_hub(folder) as hub, serving(hub, folder) as served:
        yield served


@pytest.fixture
def site(shared):
    yield shared
    for person in {track["person"] for track in shared.get("api/tracks", limit=200)["items"]}:
        shared.api.delete(f"api/persons/{person}").raise_for_status()
    shared.hub.health.clear()


def visit(page, served, view):
    is_open = page.url.startswith(served.address)
    page.goto(f"{served.address if is_open else served.link}#/{view}")
    expect(page).to_have_title(f"{view.partition('?')[0].title()} · passerby")
    expect(page.locator(".region").first).to_have_attribute("aria-busy", "false")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def doubtful(site, count):
    """Pairs of strangers, the most doubtful first."""
    tracks = [site.hub.walk(who, f"camera {who}") for who in range(1, count + 2)]
    site.hub.call(lambda hub, _: hub.db.executescript("DELETE FROM candidates"))
    for at in range(count):
        site.hub.doubt(tracks[at + 1], tracks[at], 0.5 + at / 10)
    return [(tracks[at], tracks[at + 1]) for at in range(count)]


def expect_pair(page, pair):
    expect(page.locator(".pair")).to_have_attribute("data-tracks", "{} {}".format(*pair))


def answers(site):
    items = site.get("api/answers")["items"][::-1]
    return [((item["earlier"]["id"], item["later"]["id"]), item["same"]) for item in items]


def test_each_view_of_an_empty_hub_says_what_comes_next(page, site):
    advice = ("two working", "calibrate", "No answers", "Check the cameras", "seen", "site.toml")
    for view, words in zip((*VIEWS, "journey?person=999"), (*advice, "expired"), strict=True):
        visit(page, site, view)
        expect(page.locator(".empty")).to_contain_text(words)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 18, 22)")
    button(page, "Theme: system").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 247)")


def test_a_match_is_explained_and_its_card_holds_still_until_it_is_answered(page, site):
    visit(page, site, "matches")
    first, second = site.hub.walk(1, "door"), site.hub.walk(1, "hall", after=7, leaves=False)
    card = page.locator(".pair")
    for words in ("door", "hall", "7 s", "They look very much alike"):
        expect(card).to_contain_text(words)
    expect(card.get_by_text("Overall look")).to_be_hidden()
    card.get_by_text("Figures").click()
    picture = card.locator("img").last.element_handle()
    site.hub.call(lambda hub, _: hub.close_camera("hall"))
    button(page, "Not the same").hover()
    site.hub.walk(1, "yard")
    expect(button(page, "Show new matches")).to_be_visible()
    button(page, "Not the same").press("Enter")
    expect(card).to_contain_text("Rejected")
    expect(button(page, "Not the same")).to_be_focused()
    expect(card.get_by_text("Overall look")).to_be_visible()
    assert picture.evaluate("(image) => image.isConnected && image.naturalWidth") == 32
    assert site.person_of(first) != site.person_of(second)
    button(page, "Show new matches").click()
    expect(card).to_have_count(2)


def test_two_sightings_in_one_camera_are_not_explained_as_a_walk_between_cameras(page, site):
    first, second = site.hub.walk(1, "door"), site.hub.walk(2, "door")
    site.hub.doubt(second, first, 0.5, timing=2)
    visit(page, site, "review")
    expect(page.locator(".evidence")).to_contain_text(re.compile("Out of sight.*to reappear"))


def test_review_takes_keys_counts_a_double_click_once_and_every_answer_can_be_undone(page, site):
    pairs = doubtful(site, 4)
    visit(page, site, "review")
    for pair, key in zip(pairs, "sk", strict=False):
        expect_pair(page, pair)
        page.keyboard.press(key)
    expect_pair(page, pairs[2])
    button(page, "Not the same").click()
    expect_pair(page, pairs[3])
    button(page, "Not the same").dispatch_event("click", {"detail": 2})
    assert answers(site) == [(pairs[0], True), (pairs[2], False)]
    button(page.locator("#toast"), "Undo").click()
    expect(page.locator("#toast")).to_contain_text("undone")
    visit(page, site, "answers")
    expect(page.locator(".pair")).to_contain_text("passerby gave it 50%")
    button(page, "Undo").click()
    expect(page.locator(".empty")).to_be_visible()
    assert len({site.person_of(track) for track in pairs[0]}) == 2


def test_a_join_is_followed_by_other_tabs_and_warns_of_people_seen_side_by_side(page, site):
    first, second = site.hub.walk(1, "door"), site.hub.walk(2, "door", after=-5)
    visit(page, site, "search")
    page.get_by_role("spinbutton", name="Person").fill(str(site.person_of(second)))
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(f"Person {site.person_of(second)}")
    tab = page.context.new_page()
    visit(tab, site, f"search?like={first}")
    expect(tab.locator(".cause")).to_contain_text("Nobody fits")
    for choice, count in ("Cancel", 0), ("Join them anyway", 1):
        button(tab, "Same person").click()
        expect(tab.locator("dialog")).to_contain_text("side by side")
        button(tab, choice).click()
        expect(tab.locator(".tile")).to_have_count(1 - count)
        assert len(answers(site)) == count
    expect(page.locator("h1")).to_have_text(f"Person {site.person_of(first)}")
    expect(page.locator(".tiles")).to_contain_text("By an operator")


def test_forgetting_offers_lookalikes_and_takes_their_pictures_from_other_tabs(page, site):
    (first, second), (_, third) = doubtful(site, 2)
    review, similar = page.context.new_page(), page.context.new_page()
    visit(review, site, "review")
    visit(similar, site, f"search?like={third}")
    visit(page, site, f"journey?track={first}")
    button(page, "Forget").click()
    expect(page.locator("dialog")).to_be_visible()
    page.keyboard.press("Enter")  # the safe answer has the focus
    expect(page.locator("dialog")).to_have_count(0)
    button(page, "Forget").click()
    page.get_by_role("checkbox", name=f"Person {site.person_of(second)}").check()
    button(page.locator("dialog"), "Forget").click()
    expect(page.get_by_role("dialog", name="Copies remain")).to_be_visible()
    assert [track["id"] for track in site.get("api/tracks")["items"]] == [third]
    expect(review.locator(".empty")).to_contain_text("Nothing to review")
    expect(similar.locator(".empty")).to_contain_text("Nobody fits")


def test_all_of_a_long_journey_can_be_reached(page, site):
    first, *_ = [site.hub.walk(1, "ab"[number % 2], 2, 2) for number in range(102)]
    visit(page, site, f"journey?track={first}")
    expect(page.locator(".lanes span")).to_have_text(["a", "b"])
    expect(page.locator(".tile")).to_have_count(100)
    page.get_by_role("link", name="Earlier tracks").click()
    expect(page.locator(".tile")).to_have_count(2)


def test_a_cameras_name_stays_text_and_every_view_fits_a_phone(page, site):
    first, second = site.hub.walk(1, HOSTILE), site.hub.walk(1, "hall")
    site.hub.doubt(second, site.hub.walk(2, HOSTILE), 0.5)
    site.api.post("api/answers", json={"track": first, "other": second, "same": True})
    page.set_viewport_size({"width": 360, "height": 700})
    for view in (*VIEWS, f"journey?track={first}"):
        visit(page, site, view)
        expect(page.locator("main")).to_contain_text(HOSTILE)
        assert page.locator("img[src=x]").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, view


def test_while_the_hub_is_away_nothing_seems_saved_or_working_and_then_all_recovers(page, site):
    [pair] = doubtful(site, 1)
    site.hub.see("camera 1")
    site.hub.health["yard"] = CameraHealth("yard", False, "the login was refused", 1, since=86400)
    site.hub.health["zoo"] = CameraHealth("zoo", False, "the file has ended", 1, finished=True)
    web, tabs = Web(port=free_port()), [page.context.new_page() for _ in range(2)]
    page.clock.install()
    with serving(site.hub, site.folder, web) as served:
        views = "review", "cameras", f"journey?track={pair[0]}"
        for tab, view in zip((page, *tabs), views, strict=True):
            visit(tab, served, view)
        cards = tabs[0].locator(".camera")
        expect(cards.first).to_contain_text(re.compile("Down.*login was refused.*Down since Jan"))
        expect(cards.locator(".light")).to_have_text(["Down", "Finished", "Working", "Working"])
        expect(tabs[0].get_by_alt_text("What camera 1 sees")).to_have_js_property(
            "naturalWidth", 32
        )
    page.keyboard.press("n")
    expect(page.locator("#toast")).to_contain_text("does not answer")
    tabs[1].get_by_label("Staff").click()
    expect(tabs[1].locator("#toast")).to_contain_text("does not answer")
    expect(tabs[1].get_by_label("Staff")).not_to_be_checked()
    page.clock.fast_forward(POLL_MS)
    expect(cards.locator(".light")).to_have_text(["Unknown"] * 4)
    with serving(site.hub, site.folder, web):
        page.clock.fast_forward(POLL_MS)
        expect(page.get_by_role("alert")).to_be_hidden()
        page.keyboard.press("n")
        expect(page.locator(".empty")).to_be_visible()
    assert answers(site) == [(pair, False)]


def test_a_site_on_another_port_gets_nothing_through_a_signed_in_browser(page, site):
    track = site.hub.walk(1, "door")
    visit(page, site, "search")
    expect(page.locator(".tile img")).to_have_js_property("naturalWidth", 32)

    class Blank(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Blank) as other, ExitStack() as stack:
        threading.Thread(target=other.serve_forever, args=(0.02,)).start()
        stack.callback(other.shutdown)
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        outcomes = page.evaluate(
            """([hub, track, person]) => Promise.allSettled([
                Object.assign(new Image(), {src: `${hub}api/tracks/${track}/picture`}).decode(),
                fetch(`${hub}api/events`, {credentials: "include"}),
                fetch(`${hub}api/persons/${person}`, {credentials: "include", method: "DELETE"}),
            ]).then((all) => all.map((one) => one.status))""",
            [site.address, track, site.person_of(track)],
        )
    assert outcomes == ["rejected"] * 3 and site.person_of(track)


@pytest.fixture(params=["TLS", "proxy"])
def secured(request, site, certificate, tmp_path):
    """The shared hub at an https address: its own, or under a path of nginx's."""
    cert, key = certificate
    if request.param == "TLS":
        web = Web(host="localhost", port=0, certificate=cert, key=key)
        with serving(site.hub, site.folder, web) as served:
            yield served
        return
    if not (nginx := shutil.which("nginx") or shutil.which("/usr/sbin/nginx")):
        pytest.skip("nginx is not installed")
    port, inner = free_port(), free_port()
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (tmp_path / "nginx.conf").write_text(
        f"""daemon off; master_process off; pid nginx.pid; events {{}}
        http {{ access_log off; {" ".join(f"{kind}_temp_path .;" for kind in kinds)}
            ssl_certificate {cert}; ssl_certificate_key {key};
            server {{ listen 127.0.0.1:{port} ssl;
                location /passerby/ {{ proxy_pass http://127.0.0.1:{inner}/; }} }} }}"""
    )
    web = Web(port=inner, proxy=f"https://localhost:{port}/passerby")
    command = [nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
    with serving(site.hub, site.folder, web) as served, subprocess.Popen(command) as proxy:
        try:
            eventually(lambda: (tmp_path / "nginx.pid").exists())
            yield served
        finally:
            proxy.terminate()


def test_over_https_an_operator_signs_in_and_out_and_a_pasted_token_only_reads(
    chromium, site, secured
):
    with chromium.new_context(ignore_https_errors=True) as context:
        visit(page := context.new_page(), secured, "matches")
        site.hub.walk(1, "door"), site.hub.walk(1, "hall")
        button(page, "Not the same").click()
        button(page, "Undo").click()
        expect(page.locator("#toast")).to_contain_text("undone")
        assert [cookie["secure"] for cookie in context.cookies()] == [True]
        button(page, "Sign out").click()
        expect(page.locator("main")).to_contain_text("passerby tokens link")
        for token, shown in ("wrong", "[role=alert]"), (site.read_only_token(), ".pair"):
            page.get_by_label("Or paste a token").fill(token)
            page.keyboard.press("Enter")
            expect(page.locator(shown)).to_be_visible()
        expect(button(page, "Same person")).to_have_count(0)
        assert page.url == secured.address


def test_a_live_hubs_views_outlive_its_pictures(page, start_hub, speaker):
    hub = start_hub(keep={"pictures_days": 0.5 / 86400})
    for camera, ago in ("door", 9), ("hall", 3):
        worker = speaker(hub.site, camera)
        worker.deliver(worker.track(1, time.time() - ago))
    eventually(
        lambda: not hub.rows("SELECT 1 FROM sightings UNION SELECT 1 FROM best_embeddings"), 60
    )
    with serving(hub.server, hub.data) as served:
        served.api.post(
            "api/answers", json={"track": 1, "other": 2, "same": True}
        ).raise_for_status()
        for view in ("answers", "search", "search?like=1", "journey?track=1"):
            visit(page, served, view)
            expect(page.locator("main")).to_contain_text("Picture expired")
            expect(page.locator("main img, .player")).to_have_count(0)
        button(page, "Forget").click()
        expect(page.locator("dialog")).to_contain_text("2 tracks")
        for view, words in ("search?upper=red", "still kept"), ("review", "Nothing to review"):
            visit(page, served, view)
            expect(page.locator(".empty")).to_contain_text(words)


def test_a_replay_is_searched_watched_and_exported_in_its_own_time_zone(
    chromium, results, replayed_once, two_people
):
    move_footage(results)
    abroad = {"timezone_id": "America/New_York", "locale": "en-GB"}
    with viewing(results) as served, chromium.new_context(**abroad) as context:
        visit(page := context.new_page(), served, "cameras")
        expect(page.locator(".still").first).to_contain_text("has moved")
        visit(page, served, "search")
        expect(page.locator("#zone")).to_contain_text("Europe/Berlin")
        for field in ("From", "To"):
            page.get_by_label(field, exact=True).fill("2025-07-01T08:00")
        with page.expect_response(re.compile("api/tracks.*since")):
            button(page, "Search").click()
        expect(page.locator(".tile")).to_have_text(
            [re.compile("08:00:")] * len(replayed_once.person_of)
        )
        page.locator("input[type=file]").set_input_files(two_people)
        expect(page.locator(".badge").first).to_contain_text("9")
        best = page.locator(".tile .person").first
        taken = best.inner_text()
        page.get_by_label("Person 2 in the photo").click()
        expect(best).not_to_have_text(taken)
        picked = best.inner_text()
        best.click()
        expect(page.locator(".trouble")).to_contain_text("has moved")
        page.get_by_label("The folder that holds it now").fill(
            str(replayed_once.visits[0].file.parent)
        )
        page.keyboard.press("Enter")
        page.get_by_label("Speed").select_option("4")
        journey = replayed_once.journeys[int(picked.split()[1])]
        expect(page.locator(".transport")).to_contain_text(journey[1].camera)
        expect(page.locator(".visit[aria-current]")).to_contain_text(
            f"{journey[1].file.name}at 0:00:"
        )
        with page.expect_download(timeout=120_000) as download:
            button(page, "Export").click()
        assert download.value.suggested_filename == f"person-{journey[0].person}.zip"
        page.go_back()
        expect(page.locator(".photo [aria-current]")).to_have_accessible_name(
            "Person 2 in the photo"
        )
        expect(best).to_have_text(picked)
    assert str(journey[0].file) in (results / "journeys.csv").read_text()


def test_footage_without_dates_is_shown_and_searched_by_offset(page, undated, portrait):
    with viewing(undated) as served:
        visit(page, served, "search")
        page.get_by_label("To", exact=True).fill("0:00")
        page.keyboard.press("Enter")
        expect(page.locator(".tile")).to_have_text([re.compile(f"Person {portrait[2]}.*0:00:00")])


def test_a_search_by_clothes_does_not_deny_the_people_whom_it_lists(page, results):
    with viewing(results) as served:
        best = {c: served.get("api/search/clothes", upper=c)[:1] for c in COLOURS}
        unsure = next(c for c, hits in best.items() if hits and hits[0]["probability"] < FITS)
        visit(page, served, f"search?upper={unsure}")
        expect(page.locator(".tile").first).to_be_visible()
        expect(page.locator("main")).not_to_contain_text("Nobody fits")
