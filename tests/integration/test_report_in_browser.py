"""The offline report on a phone, by keyboard and on paper."""

from itertools import combinations

import pytest
from playwright.sync_api import expect

from db import fields
from reports.labels import Box
from tests.support.browser import open_browser
from tests.support.records import leaf, on_day, site, store
from tests.support.report_pages import report_of

BOXES = (
    "all => all.map(e => e.getBoundingClientRect()).map(b => [b.left, b.top, b.right, b.bottom])"
)


@pytest.fixture(scope="module")
def browser():
    with open_browser() as browser:
        yield browser


@pytest.fixture
def show(browser, database):
    page = browser.new_page()
    page.set_default_timeout(10_000)

    def show(width):
        page.set_viewport_size({"width": width, "height": 800})
        page.set_content(report_of(database))
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    yield show
    page.close()


def overlap(labels):
    boxes = [Box(*each) for each in labels.evaluate_all(BOXES)]
    assert len(boxes) > 1
    return any(one.overlaps(other) for one, other in combinations(boxes, 2))


def outbreak(database, days=(0,)):
    crowded = [leaf("late_blight", 30, box=(at, at, at + 50, at + 50)) for at in range(0, 12)]
    with database.begin() as connection:
        for day in days:
            for north, leaves in enumerate([crowded + site(0, 28), site(0, 40), site(5, 40)]):
                place = on_day(day, latitude=41 + north / 1000, longitude=15)
                store(connection, [leaves], metadata=place)


@pytest.mark.parametrize("width", [380, 1280])
def test_the_keyboard_leads_from_an_alert_to_its_stop_its_leaf_and_its_photo(database, show, width):
    outbreak(database)
    page = show(width)
    page.get_by_role("link", name="Walk to stop 1").first.press("Enter")
    expect(page.locator(".stop").first).to_be_focused()
    page.keyboard.press("Tab")
    assert page.locator(":focus").get_attribute("href").endswith("query=41.000000,15.000000")
    assert page.locator(".map").get_by_role("link", name="Stop 1").is_visible()
    tile = page.locator(".stop .tile").first
    tile.press("Enter")
    view = page.get_by_role("dialog", name="A leaf")
    assert view.locator(".stage .picture").bounding_box()["width"] > min(500, 0.85 * width)
    expect(view.locator(".side .here")).to_be_visible()
    page.keyboard.press("Tab")
    expect(view.get_by_role("switch")).to_be_in_viewport()
    expect(view.locator(".stage .picture .lesion")).to_be_visible()
    page.keyboard.press("Space")
    expect(view.locator(".stage .picture .lesion")).to_be_hidden()
    page.keyboard.press("Escape")
    expect(tile).to_be_focused()
    for key in ("Enter", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert not overlap(page.get_by_role("dialog", name="A photo").locator(".number text"))


def test_dates_never_overlap_and_paper_holds_every_survey_and_column(database, show):
    outbreak(database, days=(0, 38, 39, 40))
    page = show(380)
    assert not overlap(page.locator(".curves .across"))
    earlier = page.locator(".earlier table")
    expect(earlier.first).to_be_hidden()
    # An A4 sheet is 718 pixels wide between margins of 1 cm.
    page.set_viewport_size({"width": 718, "height": 1000})
    page.emulate_media(media="print")
    assert earlier.evaluate_all("all => all.map(table => table.checkVisibility())") == [True] * 3
    assert max(right for _, _, right, _ in page.locator("th, td").evaluate_all(BOXES)) <= 718
    assert "10 Aug 2026" in page.locator(".worst .tile").first.inner_text()
    assert "41.000000, 15.000000" in page.locator(".stop").first.inner_text()


def test_a_greenhouse_of_sixty_cameras_reads_by_bay_on_a_phone(database, show):
    with database.begin() as connection:
        field_id = fields.add_field(connection, "trial", "UTC").id
        for number in range(1, 61):
            fields.set_camera(connection, field_id, f"c{number}", {"bay": str((number + 3) // 4)})
        for number in range(1, 60):
            store(connection, [site(8 * (number == 38), 10, "late_blight")], camera=f"c{number}")
    page = show(380)
    assert page.locator(".bay h3").all_inner_texts() == [f"Bay {each}" for each in range(1, 16)]
    assert page.locator(".bay b").all_inner_texts() == [f"c{each}" for each in range(1, 61)]
    assert " ".join(page.locator(".hot").inner_text().split()) == "c38 80.0 % of 10 Stop 1 Hotspot"
    assert "No photo" in page.locator(".bay li").last.inner_text()
    assert "Bay 10, camera c38" in page.locator(".stop").inner_text()
    assert page.locator(".cameras").bounding_box()["height"] < 1200
    # The stops come before the long plan.
    assert page.locator(".stop").bounding_box()["y"] < page.locator(".cameras").bounding_box()["y"]
