"""The page in a real Chromium."""

import http.server
import threading
from contextlib import ExitStack

import httpx
import pytest

from passerby_hub.host import CameraHealth
from passerby_shared.config.outputs import Web
from tests.hub.web.staging import serving

expect = pytest.importorskip("playwright.sync_api").expect
VIEWS = ("matches", "review", "search", "site", "cameras", "journey?person=1")
HOSTILE = "<img src=x onerror=alert(1)>&#\"' " + "long" * 30


def visit(page, served, view):
    is_open = page.url.startswith(served.address)
    page.goto(f"{served.address if is_open else served.link}#/{view}")
    expect(page).to_have_title(f"{view.partition('?')[0].title()} · passerby")
    expect(page.locator(".region")).to_have_attribute("aria-busy", "false")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_a_stranger_is_told_how_to_sign_in_and_a_pasted_token_only_reads(page, served):
    served.hub.walk(1, "door"), served.hub.walk(1, "hall")
    page.goto(served.address)
    expect(page.locator("main")).to_contain_text("passerby tokens link")
    page.get_by_label("Or paste a token").fill(served.read_only_token())
    page.keyboard.press("Enter")
    expect(page.locator(".pair")).to_have_count(1)
    expect(button(page, "Same person")).to_have_count(0)
    assert "token" not in page.url


def test_each_view_of_an_empty_hub_says_what_comes_next(page, served):
    advice = (
        "two working cameras",
        "calibrate",
        "Check the cameras",
        "have seen people",
        "site.toml",
        "expired",
    )
    for view, words in zip(VIEWS, advice, strict=True):
        visit(page, served, view)
        expect(page.locator(".empty")).to_contain_text(words)


def test_a_match_appears_as_it_happens_and_can_be_rejected(page, served):
    visit(page, served, "matches")
    first, second = served.hub.walk(1, "door"), served.hub.walk(1, "hall", after=7)
    card = page.locator(".pair")
    for words in ("door", "hall", "7 s", "They look"):
        expect(card).to_contain_text(words)
    for picture in card.locator("img").all():
        expect(picture).to_have_js_property("naturalWidth", 32)
    button(page, "Not the same").press("Enter")
    expect(card).to_contain_text("Rejected")
    expect(button(page, "Not the same")).to_be_focused()
    assert served.person_of(first) != served.person_of(second)


def test_cards_stay_put_under_a_hand_that_is_about_to_answer(page, served):
    served.hub.walk(1, "door"), served.hub.walk(1, "hall")
    visit(page, served, "matches")
    button(page, "Same person").hover()
    served.hub.walk(1, "yard")
    expect(button(page, "Show new matches")).to_be_visible()
    expect(page.locator(".pair")).to_have_count(1)
    button(page, "Show new matches").click()
    expect(page.locator(".pair")).to_have_count(2)


def test_the_review_queue_is_worked_through_by_keyboard(page, served):
    a, b, c, d = (served.hub.walk(who, camera) for who, camera in enumerate("abcd", 1))
    served.hub.call(lambda hub, _: hub.db.executescript("DELETE FROM candidates"))
    for pair, probability in ((b, a), 0.5), ((c, b), 0.6), ((d, c), 0.7):
        served.hub.doubt(*pair, probability)
    visit(page, served, "review")
    for tracks, key in (f"{a} {b}", "s"), (f"{b} {c}", "k"), (f"{c} {d}", "n"):
        expect(page.locator(".pair")).to_have_attribute("data-tracks", tracks)
        page.keyboard.press(key)
    expect(page.locator(".empty")).to_contain_text("You skipped 1 pair")
    labels = served.hub.call(lambda hub, _: hub.db.execute("SELECT * FROM labels").fetchall())
    assert labels == [(a, b, True), (c, d, False)]


def test_a_journey_shows_each_camera_and_forgetting_needs_a_confirmation(page, served):
    for camera in ("door", "hall", "door"):
        served.hub.walk(1, camera)
    visit(page, served, "matches")
    page.get_by_role("link", name="Person 1", exact=True).first.click()
    expect(page.locator(".lanes span")).to_have_text(["door", "hall"])
    expect(page.locator(".stay")).to_have_count(3)
    button(page, "Forget").click()
    page.keyboard.press("Enter")  # the safe answer has the focus
    expect(page.locator("dialog")).to_have_count(0)
    assert served.get("api/persons/1")["track_count"] == 3
    button(page, "Forget").click()
    button(page.locator("dialog"), "Forget").click()
    expect(page.get_by_role("dialog", name="Copies remain")).to_be_visible()
    assert served.get("api/tracks")["items"] == []


def test_staff_marked_on_a_journey_can_be_left_out_of_the_figures_and_the_csv(page, served):
    for who, camera in (1, "door"), (1, "hall"), (2, "door"), (2, "hall"):
        served.hub.walk(who, camera)
    visit(page, served, "journey?person=1")
    page.get_by_label("Staff").check()
    expect(page.locator("#toast")).to_contain_text("Marked as staff")
    page.get_by_role("link", name="Site").click()
    expect(page.locator(".figure dd").first).to_have_text("2")
    page.get_by_label("Leave staff out").check()
    expect(page.locator(".figure dd").first).to_have_text("1")
    expect(page.locator(".flow")).to_have_count(1)
    with page.expect_download() as download:
        page.get_by_label("flows as CSV").click()
    assert '"door","hall",1,' in download.value.path().read_text()


def test_search_narrows_by_camera_and_lets_an_operator_finish_a_link(page, served):
    first, second = served.hub.walk(1, "door"), served.hub.walk(2, "hall")
    visit(page, served, "search")
    expect(page.locator(".tile")).to_have_count(2)
    page.get_by_role("combobox", name="Camera").select_option("door")
    button(page, "Search").click()
    expect(page.locator(".tile")).to_have_count(1)
    page.get_by_label("Find similar").click()
    button(page, "Same person").click()
    expect(page.locator("#toast")).to_contain_text("same person")
    assert served.person_of(first) == served.person_of(second)
    photo = {"name": "notes.jpg", "mimeType": "image/jpeg", "buffer": b"not a picture"}
    page.locator("input[type=file]").set_input_files(photo)
    expect(page.locator(".empty")).to_contain_text("use JPEG or PNG")


def test_a_person_is_found_by_the_number_that_an_event_gave(page, served):
    served.hub.walk(1, "door")
    person = served.person_of(served.hub.walk(2, "hall"))
    visit(page, served, "search")
    page.get_by_role("spinbutton", name="Person").fill(str(person))
    page.keyboard.press("Enter")
    expect(page.locator(".lanes span")).to_have_text(["hall"])


def test_a_camera_shows_its_still_and_why_it_is_down(page, served):
    served.hub.walk(1, "door", leaves=False)
    served.hub.see("door")
    served.hub.health["yard"] = CameraHealth("yard", False, "the login was refused")
    visit(page, served, "cameras")
    expect(page.locator(".camera").first).to_contain_text("the login was refused")
    expect(page.locator(".camera").last).to_contain_text("12 frames/s · 1 in view")
    expect(page.get_by_alt_text("What door sees")).to_have_js_property("naturalWidth", 32)


def test_a_cameras_name_stays_text_and_every_view_fits_a_phone(page, served):
    served.hub.walk(1, HOSTILE)
    served.hub.doubt(served.hub.walk(1, "hall"), served.hub.walk(2, HOSTILE), 0.5)
    page.set_viewport_size({"width": 360, "height": 700})
    for view in VIEWS:
        visit(page, served, view)
        expect(page.locator(".region")).to_contain_text(HOSTILE)
        assert page.locator("img[src=x]").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, view


def test_the_theme_follows_the_system_until_one_is_chosen(page, served):
    page.emulate_media(color_scheme="dark")
    visit(page, served, "matches")
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 18, 22)")
    button(page, "Theme: system").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 247)")


def test_the_page_says_when_the_hub_is_away_and_catches_up_after(page, staged, tmp_path):
    page.clock.install()
    with serving(staged, tmp_path / "data") as served:
        visit(page, served, "matches")
    page.clock.fast_forward(3000)
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    staged.walk(1, "door"), staged.walk(1, "hall")
    with serving(staged, tmp_path / "data", Web(port=httpx.URL(served.address).port)):
        page.clock.fast_forward(3000)
        expect(page.locator(".pair")).to_have_count(1)
        expect(page.get_by_role("alert")).to_be_hidden()


def test_a_site_on_another_port_gets_nothing_through_a_signed_in_browser(page, served):
    served.hub.walk(1, "door")
    visit(page, served, "search")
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
            """(hub) => Promise.allSettled([
                Object.assign(new Image(), {src: `${hub}api/tracks/1/picture`}).decode(),
                fetch(`${hub}api/events`, {credentials: "include"}),
                fetch(`${hub}api/persons/1`, {credentials: "include", method: "DELETE"}),
            ]).then((all) => all.map((one) => one.status))""",
            served.address,
        )
    assert outcomes == ["rejected"] * 3 and served.get("api/persons/1")
