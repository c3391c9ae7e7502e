"""The pages in a real browser, on a phone and on a laptop."""

import re
import signal
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from functools import cache
from io import BytesIO
from urllib.parse import urljoin
from xml.etree import ElementTree

import pytest
from PIL import Image
from playwright.sync_api import expect

from db import fields
from models.photo.metadata import Metadata
from tests.support.browser import open_browser
from tests.support.farm import hash_of, new_photo
from tests.support.installation import eventually, workers_of
from tests.support.pages import new_link, serving
from tests.support.records import leaf, site, store
from tests.support.small_photos import small_photos
from worker.pages.links import links
from worker.storage import original_key

SCRIPT = "north <script>alert(1)</script> a/b&c#d"
NOTE = "<b>Sprayed</b> & rogued"
WIDTHS = (380, 1280)
BLIGHTED = [leaf("late_blight", 20, 0.95)] * 2 + site(0, 8)

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def tabs():
    """A phone's tab and a laptop's, and one with no scripts. Opening one takes a second."""

    @cache
    def tab(width, scripts):
        size = {"width": width, "height": 800}
        return browser.new_page(viewport=size, has_touch=width < 500, java_script_enabled=scripts)

    with open_browser() as browser:
        yield tab


@pytest.fixture
def sign_in(tabs):
    """Opens a link in a tab. No page may break its content policy or ask another host."""
    faults = []

    def signing_in(link, width, scripts=True):
        page, url = tabs(width, scripts), link.partition("/sign-in")[0]
        page.context.clear_cookies()
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media="screen")
        for event, listener in {
            "pageerror": lambda error: faults.append(error),
            "console": lambda said: "Security Policy" in said.text and faults.append(said),
            "request": lambda asked: asked.url.startswith(url) or faults.append(asked),
        }.items():
            page.on(event, listener)
            endings.callback(page.remove_listener, event, listener)
        endings.callback(page.goto, "about:blank")
        page.goto(link)
        if not scripts:
            page.get_by_label("Your link").fill(link)
            press(page, "Sign in")
        page.wait_for_url(f"{url}/")
        return page

    with ExitStack() as endings:
        yield signing_in
    assert faults == []


@pytest.fixture
def url(farm):
    with serving(farm.services) as url:
        yield url


@pytest.fixture(params=WIDTHS)
def width(request):
    return request.param


@pytest.fixture
def page(farm, url, sign_in, width):
    return sign_in(new_link(farm.services, url, "scout"), width)


def photograph(farm, leaves, field=SCRIPT, step=0, **assigned):
    """Each step is 55 m further north."""
    photo, now = new_photo(), datetime.now(UTC)
    farm.services.storage.keep(original_key(hash_of(photo)), photo)
    place = {} if "camera" in assigned else {"latitude": 41 + step / 2000, "longitude": 15.0}
    metadata = Metadata(taken_at=now, from_drone=bool(place), **place)
    boxes = [(x, y, x + 18, y + 18) for y in range(0, 100, 20) for x in range(0, 100, 20)]
    apart = [replace(each, box=box) for each, box in zip(leaves, boxes, strict=False)]
    with farm.services.database.begin() as connection:
        store(connection, [apart], photo, metadata, field=field, uploaded_at=now, **assigned)
    return photo


def fly(farm):
    """Forty leaves at four sites. The third site has two with late blight."""
    for step in range(4):
        photograph(farm, BLIGHTED if step == 2 else site(0, 10), step=step)


def go(page, address):
    page.goto(urljoin(page.url, address))


def fetch(page, address):
    return page.request.get(urljoin(page.url, address))


def press(page, name):
    controls = page.locator("main").locator("a, button, summary")
    controls.filter(has_text=name, visible=True).first.click()


def follow(page, name):
    with page.expect_navigation():
        press(page, name)


def shows(page, *words):
    for each in words:
        expect(page.locator("main")).to_contain_text(each, use_inner_text=True)
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def is_loaded(picture):
    expect(picture).to_have_js_property("complete", True)
    return picture.evaluate("image => image.naturalWidth > 0")


def saved(page, count):
    expect(page.locator("#round [role=status]")).to_have_text(re.compile(rf"^{count} of .*Saved"))


def test_from_an_alerts_message_to_its_stop_its_leaf_and_a_note_that_stays(farm, page):
    fly(farm)
    [(alert_id,)] = farm.ask("SELECT alert_id FROM report.alerts WHERE kind = 'go_and_check'")
    go(page, f"/alerts/{alert_id}")
    expect(page.locator("h1")).to_have_text(SCRIPT)
    press(page, "Walk to stop 1")
    stop = page.locator(".stop:target")
    expect(stop).to_be_in_viewport()
    assert "41.001000,15.000000" in stop.get_by_text("Google Maps").get_attribute("href")
    gpx = fetch(page, page.get_by_text("Save GPX").get_attribute("href"))
    assert [float(point.get("lat")) for point in ElementTree.fromstring(gpx.body())] == [41.001]
    stop.locator(".tile").first.click()
    shows(page, "Late blight", "Lesions cover 20.0 %", "Very sure")
    assert is_loaded(page.locator(".stage img"))
    page.get_by_label("Marks").uncheck()
    expect(page.locator(".stage .picture .marks")).to_be_hidden()
    follow(page, "Open the photo")
    shows(page, "2 sick of 10 assessed leaves")

    follow(page, SCRIPT)
    press(page, "Acknowledge")
    page.get_by_label("What was seen or done").fill(NOTE)
    follow(page, "Close the alert")
    shows(page, "by scout", NOTE)
    expect(page.locator(".closed .status")).to_be_in_viewport(ratio=1)
    go(page, f"/alerts/{alert_id}")
    shows(page, "by scout", NOTE)
    page.get_by_role("link", name="Changes").click()
    shows(page, f"scout acknowledged an alert in {SCRIPT}", NOTE)
    page.get_by_role("link", name="Fields").click()
    shows(page, "No field has an open alert")


def test_reviewing_leaves_changes_the_figures_and_can_be_undone(farm, page, width):
    def choose(words, key):
        press(page, words) if width < 500 else page.keyboard.press(key)

    fly(farm)
    page.reload()
    shows(page, "Any disease: 5.0 %")
    follow(page, SCRIPT)
    follow(page, "Review the leaves")
    assert is_loaded(page.locator("[data-leaf][hidden] img")), "the next leaf"
    choose("Early blight", "3")
    saved(page, 1)
    assert farm.ask("SELECT diagnosis FROM report.leaves WHERE reviewed") == [("early_blight",)]
    choose("Undo", "z")
    saved(page, 0)
    assert farm.count("leafscout.corrections") == 0
    choose("Healthy", "h")
    choose("That is right", "y")
    saved(page, 2)
    follow(page, "See the figures")
    shows(page, "2.5 %")

    page.get_by_role("link", name="Review", exact=True).click()
    follow(page, "A random sample")
    choose("Pass many", "g")
    doubted = page.locator("[data-leaf]:visible").nth(1).get_attribute("data-leaf")
    page.locator(".doubt:visible").nth(1).click()
    shows(page, "Pass 23 as healthy")
    choose("Pass 23", "a")
    saved(page, 23)
    expect(page.locator("[data-leaf]:visible")).to_have_attribute("data-leaf", doubted)
    page.get_by_label("Something new").fill("Whitefly")
    page.keyboard.press("Enter")
    saved(page, 24)
    drawn = "SELECT diagnosis, count(*) FROM leafscout.corrections WHERE sampled GROUP BY 1"
    assert dict(farm.ask(drawn)) == {"healthy": 23, "whitefly": 1}


def test_a_viewer_cannot_edit_an_unsaved_answer_comes_back_and_a_removed_person_sees_nothing(
    farm, url, sign_in, width
):
    fly(farm)
    page = sign_in(new_link(farm.services, url, "buyer", can_edit=False), width)
    for address in (links.field(SCRIPT), "/leaves/1"):
        go(page, address)
        shows(page, SCRIPT)
        expect(page.locator("main form")).to_have_count(0)
    go(page, links.round(SCRIPT, "alerts"))
    first = page.locator("[data-leaf]:visible").get_attribute("data-leaf")

    def is_refused(cause):
        page.keyboard.press("h")
        shows(page, f"That was not saved. {cause}", "0 of 2")
        expect(page.locator("[data-leaf]:visible")).to_have_attribute("data-leaf", first)

    is_refused("Your link lets you view, but not edit.")
    page.context.set_offline(True)
    is_refused("The server cannot be reached.")
    page.context.set_offline(False)
    farm("people", "remove", "buyer")
    is_refused("You are not signed in.")
    assert farm.count("leafscout.corrections") == 0
    assert fetch(page, f"/leaves/{first}/picture").status == 401
    page.reload()
    shows(page, "Open the link that you were sent")
    assert "north" not in page.content()


def test_an_empty_database_says_what_to_do_and_bad_uploads_store_nothing(farm, page, tmp_path):
    shows(page, "There are no fields yet", "leafscout scan")
    for tab, words in (("Review", "no field has photos"), ("Changes", "Nothing has been changed")):
        page.get_by_role("link", name=tab).click()
        shows(page, words)
    page.get_by_role("link", name="Check a plant").click()
    grey = BytesIO()
    Image.new("L", (64, 64)).save(grey, "PNG")
    for name, content, cause in (
        ("<i>notes.jpg", b"text", "<i>notes.jpg cannot be checked: not a JPEG"),
        ("cut.jpg", new_photo()[:-200], "cut off or damaged. Upload the original again."),
        ("night.png", grey.getvalue(), "a diagnosis needs a colour photo"),
    ):
        file = {"name": name, "mimeType": "image/jpeg", "buffer": content}
        with page.expect_navigation():
            page.get_by_label("Choose a photo").set_input_files(file)
        shows(page, cause)
    with (tmp_path / "huge.jpg").open("wb") as huge:
        huge.truncate(101 * 2**20)
    page.get_by_label("Choose a photo").set_input_files(tmp_path / "huge.jpg")
    shows(page, "larger than the limit of 100 MB")
    assert (farm.count("leafscout.uploads"), farm.copies()) == (0, set())


def test_a_greenhouse_with_many_cameras_has_bays_for_stops_and_prints_whole(farm, url, sign_in):
    with farm.services.database.begin() as connection:
        house = fields.add_field(connection, "house", "UTC").id
        for number in range(60):
            fields.set_camera(connection, house, f"cam {number}", {"bay": str(1 + number // 10)})
        last_week = Metadata(taken_at=datetime.now(UTC) - timedelta(days=7))
        sent = {"field": "house", "uploaded_at": datetime.now(UTC)}
        store(connection, [site(0, 40)], metadata=last_week, camera="cam 0", **sent)
        for number in range(0, 60, 3):
            leaves = BLIGHTED if number in (21, 24, 51) else site(0, 10)
            store(connection, [leaves], camera=f"cam {number}", **sent)
    page = sign_in(new_link(farm.services, url, "grower"), WIDTHS[0])
    follow(page, "house")
    for width in WIDTHS:
        page.emulate_media(media="screen")
        page.set_viewport_size({"width": width, "height": 800})
        shows(page, "No photo", "Bay 3, camera cam 2", "Bay 6, camera cam 51")
        expect(page.locator(".bay li")).to_have_count(60)
        expect(page.locator(".stop")).to_have_count(2)
        page.emulate_media(media="print")
        expect(page.locator("nav a:visible, form:visible, .button:visible")).to_have_count(0)
        expect(page.locator(".earlier .coverage")).to_be_visible()
    assert page.pdf().startswith(b"%PDF")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth)")


def test_the_keyboard_alone_reaches_an_alerts_leaf_and_corrects_it(farm, url, sign_in):
    def tab_to(words):
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.innerText").strip().startswith(words):
                assert (
                    page.evaluate("getComputedStyle(document.activeElement).outlineStyle") != "none"
                )
                return
        raise AssertionError(f"Tab never reaches {words}")

    def enter(words):
        tab_to(words)
        with page.expect_navigation():
            page.keyboard.press("Enter")

    fly(farm)
    page = sign_in(new_link(farm.services, url, "scout"), 1280)
    enter("north")
    enter("Late blight")
    tab_to("Correct it")
    for key in ("Enter", "Tab", "e", "Tab", "7", "Tab", "x"):
        page.keyboard.press(key)
    enter("Save")
    shows(page, "Early blight", "Lesions cover 7.0 %", "Reviewed by scout")
    enter("Withdraw")
    shows(page, "Late blight", "Lesions cover 20.0 %")


def test_with_no_scripts_one_signs_in_reviews_and_keeps_the_spray_record(farm, url, sign_in):
    fly(farm)
    page = sign_in(new_link(farm.services, url, "scout"), 380, scripts=False)
    go(page, links.round(SCRIPT, "alerts"))
    follow(page, "Not a leaf")
    follow(page, "That is right")
    shows(page, "No leaf is left to review")
    assert sorted(farm.ask("SELECT detail FROM report.edits")) == [
        ("late blight",),
        ("not a leaf",),
    ]
    follow(page, "See the figures")
    press(page, "Record a treatment")
    page.get_by_label("Day", exact=True).fill(str(date.today()))
    page.get_by_label("Product").fill(NOTE)
    follow(page, "Save the treatment")
    shows(page, NOTE)
    assert farm.ask("SELECT product FROM report.treatments") == [(NOTE,)]
    press(page, "Remove")
    follow(page, "Yes, remove it")
    assert farm.count("report.treatments") == 0
    go(page, "/changes")
    shows(page, "scout recorded a treatment", "scout removed a treatment")


def test_open_starts_a_worker_and_a_browser_in_which_a_plant_is_checked(
    hosted, farm, sign_in, tmp_path
):
    fly(farm)
    farm("bundles", "activate", "fast")
    incidences = "SELECT disease, incidence FROM report.survey_diseases WHERE incidence > 0"
    before = farm.ask(incidences)
    opened = tmp_path / "opened"
    hosted.environment |= {
        "LEAFSCOUT_BUCKET": farm.bucket,
        "BROWSER": f"sh -c 'echo \"$0\" > {opened}' %s",
    }
    command = hosted.start("open", "--port", 0)
    command.stdout.readline()
    link = command.stdout.readline().strip()
    assert eventually(lambda: opened.exists() and opened.read_text().strip()) == link
    for width, chooser, photo in zip(WIDTHS, ("Take", "Choose"), small_photos(2), strict=True):
        page = sign_in(link, width)
        follow(page, SCRIPT)
        page.locator("nav").get_by_role("link", name="Check a plant").click()
        file = {"name": "plant.jpg", "mimeType": "image/jpeg", "buffer": photo}
        page.get_by_label(f"{chooser} a photo").set_input_files(file)
        page.locator(".of-photo").wait_for(timeout=90_000)
        shows(page, "of 2 assessed leaves", SCRIPT, "left out of the field's incidence")
        expect(page.locator(".stage .picture polygon")).to_have_count(2)
        assert is_loaded(page.locator(".stage img"))
    assert farm.count("report.photos WHERE targeted") == 2
    assert farm.ask(incidences) == before
    [worker] = workers_of(command)
    command.send_signal(signal.SIGINT)
    assert (command.communicate(timeout=30), command.returncode) == (("", ""), 0)
    assert not worker.is_running()
    assert farm.count("leafscout.people") == 0
