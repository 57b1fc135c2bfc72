import re
import time
from datetime import UTC, datetime

import pytest

from passerby_shared.config.site_file import load_site
from tests.fixtures.counting import LINE, ZONE, draw, keep_watching, shown, walk

expect = pytest.importorskip("playwright.sync_api").expect
LONG = "the north-east corner of the second floor, by the lifts, looking towards the stairs"


@pytest.fixture
def shop(scripted):
    """Two people came in, and went on to another camera."""
    for who in 1, 2:
        walk(scripted, "door", time.time() - 400 + 60 * who, who, 0.2, 0.7, 0.8, 0.8)
        walk(scripted, LONG, time.time() - 390 + 60 * who, who, 0.2, 0.8)
        walk(scripted, "yard", time.time() - 380 + 60 * who, who, 0.2, 0.8)
    return scripted.play()


def spot(page, x, y):
    box = page.locator(".board").bounding_box()
    return {"x": box["x"] + x * box["width"], "y": box["y"] + y * box["height"]}


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_shapes_drawn_by_mouse_touch_and_keyboard_are_saved_and_count_the_past(
    page, shop, tmp_path
):
    (path := tmp_path / "site.toml").write_text('[[camera]]\nname = "door" # mine\nurl = "a.mp4"')
    with shown(shop, path) as served:
        page.goto(f"{served.link}#/draw?camera=door")
        press(page, "Add line")
        page.mouse.move(**spot(page, 0.5, 0.95))
        page.mouse.down()
        page.mouse.move(**spot(page, 0.5, 0.1), steps=3)
        page.mouse.up()

        press(page, "Add zone")
        page.get_by_label("Name of the zone").fill("<b>till")
        touch = page.context.new_cdp_session(page)
        for kind, points in (
            ("touchStart", [spot(page, 0.7, 0.5)]),
            ("touchMove", [spot(page, 0.8, 0.7)]),
            ("touchMove", [spot(page, 0.9, 0.9)]),
            ("touchEnd", []),
        ):
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

        page.get_by_role("button", name="Add mask").press("Enter")
        page.locator(".tag.mask").press("Shift+ArrowLeft")
        for key in "Tab", "ArrowUp", "Tab", "Enter", "Shift+ArrowUp", "Tab", "Tab", "Delete":
            page.keyboard.press(key)
        press(page, "Save")
        expect(page.locator(".shapes .line")).to_contain_text("2 in, 0 out")
        expect(page.locator(".shapes .zone")).to_contain_text("People: 2")
        page.get_by_role("link", name="See the figures").click()
        expect(page.locator(".figure").first).to_contain_text("Inside now2")
        expect(page.locator(".zones tbody")).to_contain_text("<b>till")
    [door] = load_site(path).camera
    assert sum(door.lines["entrance"], ()) == pytest.approx((0.5, 0.95, 0.5, 0.1), abs=0.01)
    assert door.zones["<b>till"][2] == pytest.approx((0.9, 0.9), abs=0.01)
    assert door.masks == (((0.3, 0.095), (0.45, 0.048), (0.6, 0.45), (0.3, 0.45)),)
    assert "# mine" in path.read_text()


def test_a_mask_for_a_camera_of_another_machine_is_shown_as_text_to_paste(page, shop):
    with shown(shop) as served:
        page.goto(f"{served.link}#/draw?camera=door")
        press(page, "Add mask")
        press(page, "Save")
        expect(page.locator("dialog code")).to_contain_text("masks = [[[0.35, 0.1], ")


def test_a_day_is_compared_with_the_one_before_unless_that_was_watched_less(page, scripted):
    draw(scripted, {"timezone": "UTC"}, door={"lines": {"way in": LINE}, "zones": {"till": ZONE}})
    for day, (hours, people) in enumerate([(1, 1), (2, 2), (2, 3)]):
        opening = datetime(2025, 7, 1 + day, 9, tzinfo=UTC).timestamp()
        keep_watching(scripted, "door", opening, opening + 3600 * hours)
        for who in range(people):
            walk(scripted, "door", opening + 100 * who, 10 * day + who, 0.2, 0.7, 0.8)
    with shown(scripted.play()) as served:
        page.goto(f"{served.link}#/site?from=2025-07-03&to=2025-07-03")
        expect(page.locator(".lines .chip, .zones .chip")).to_have_text(["+50%"] * 2)
        page.goto(f"{served.address}#/site?from=2025-07-02&to=2025-07-02")
        expect(page.locator(".lines td").first).to_have_text("2")


def test_the_site_view_keeps_its_choices_and_shows_both_ends_of_a_route(page, shop):
    draw(shop, door={"lines": {"way in": LINE}, "zones": {"till": ZONE}})
    with shown(shop) as served:
        page.goto(f"{served.link}#/site?days=7")
        page.get_by_label("To", exact=True).select_option(label="camera yard")
        expect(page.locator(".facts")).to_contain_text("Median19\xa0s")
        expect(page.locator(".chart .gap").first).to_have_attribute(
            "title", re.compile("not known")
        )
        page.get_by_label("Leave staff out").check()
        for view in "Cameras", "Site":
            page.get_by_role("link", name=view, exact=True).click()
        expect(page.get_by_label("Leave staff out")).to_be_checked()
        row = page.locator(".routes tbody th", has_text="yard")
        cell, destination = row.bounding_box(), row.locator(".clip").last.bounding_box()
        assert destination["width"] > 25
        assert destination["x"] + destination["width"] <= cell["x"] + cell["width"] + 1
        page.get_by_label("First day").fill("2020-01-01")
        page.get_by_label("Last day").fill("2020-01-31")
        expect(page.locator(".heading p")).to_contain_text("2020")
        expect(page.locator(".lines td").first).to_have_text("\N{EN DASH}")
