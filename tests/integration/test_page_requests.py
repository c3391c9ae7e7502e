"""What the pages do with requests that are odd, late or repeated."""

from datetime import UTC, datetime, timedelta
from html import unescape
from io import BytesIO

import pytest
import urllib3
from PIL import Image

from models.photo.metadata import Metadata
from tests.support.farm import BLIGHT, hash_of, new_photo
from tests.support.pages import new_link, serving, visitor
from tests.support.records import NOON, leaf, review, site, store
from worker.storage import original_key

SCRIPT = {"Accept": "*/*"}


@pytest.fixture
def scout(farm):
    with serving(farm.services) as url:
        yield visitor(url, new_link(farm.services, url, "scout"))


def check(scout, photo, field="north"):
    answer = scout.post("/check", data={"field": field}, files={"photo": ("plant.jpg", photo)})
    assert answer.status_code == 303, answer.text
    return answer.headers["location"]


def test_a_checked_plant_leaves_a_clean_fields_status_and_figures_as_they_were(farm, scout):
    standing = (
        "SELECT status, day, method, incidence_high, last_survey_day FROM report.field_status"
    )
    today = datetime.now(UTC)
    with farm.services.database.begin() as connection:
        flown = Metadata(taken_at=today - timedelta(days=2))
        store(connection, [site(0, 20)] * 5, metadata=flown, field="north", uploaded_at=today)
    before = farm.ask(standing)
    assert before[0][0] == "not_detected"
    address = check(scout, new_photo())
    waiting = scout.get(address)
    assert "No worker is running" in waiting.text
    assert waiting.headers["refresh"]
    assert farm.ask(standing) == before
    farm.work([leaf()], day=(today - NOON).days + 1)
    assert "1 healthy" in scout.get(address).text
    assert farm.ask(standing) == before


def test_a_checked_plant_hides_no_neglect_but_its_disease_is_the_fields_status(farm, scout):
    today, status = (datetime.now(UTC) - NOON).days + 1, "SELECT status FROM report.field_status"
    farm.fly("north", count=5, leaves=site(0, 20), day=today - 30)
    for leaves, expected in (([leaf()], "not_surveyed_lately"), (BLIGHT, "disease_found")):
        check(scout, new_photo())
        farm.work(leaves, day=today)
        assert farm.ask(status) == [(expected,)]


def test_checking_a_surveys_photo_shows_it_and_leaves_it_in_the_survey(farm, scout):
    [photo] = farm.fly("north", count=1)
    assert check(scout, photo) == "/photos/1"
    fresh = new_photo()
    assert check(scout, fresh) == check(scout, fresh, field="") == "/photos/2"
    assert farm.ask("SELECT targeted FROM report.photos ORDER BY photo_id") == [(False,), (True,)]
    assert farm.ask("SELECT action, subject FROM report.edits") == [("checked_plant", "2")]


def test_a_picture_is_its_leafs_part_of_the_photo_or_says_that_it_is_gone(farm, scout):
    [photo] = farm.fly("north", count=1)
    picture = scout.get("/leaves/1/picture")
    assert Image.open(BytesIO(picture.content)).size == (34, 34)
    assert picture.headers["cache-control"].startswith("private")
    farm.services.storage.delete(original_key(hash_of(photo)))
    for address in ("/leaves/1/picture", "/photos/1/picture"):
        gone = scout.get(address, follow_redirects=True)
        assert "No picture" in gone.text


def test_an_undo_gives_a_leaf_back_the_answer_that_it_had(farm, scout):
    farm.fly("north", count=1)
    with farm.services.database.begin() as connection:
        review(connection, 1, "new: scorch", severity_pct=12)
    answers = "SELECT diagnosis, severity_pct, sampled FROM leafscout.corrections"
    form = {"leaf": [1, 2], "finding": "healthy", "choice": "sample"}
    earlier = scout.post("/reviews", data=form, headers=SCRIPT).json()
    assert farm.ask(answers) == [("healthy", None, True)] * 2
    assert scout.post("/reviews/undo", json=earlier[::-1]).status_code == 204
    assert farm.ask(answers) == [("scorch", 12, False)]


def test_odd_requests_are_refused_with_their_cause_and_change_nothing(farm, scout):
    farm.fly("north", count=1)
    spray = {"field": "north", "day": "2026-07-01", "product": "copper"}
    for address, form, cause in (
        ("/nowhere", None, "There is no such page."),
        ("/field?name=south", None, "There is no field named south"),
        ("/field?name=a%00", None, "The name is not valid"),
        ("/field?name=north&day=soon", None, "The day is not valid"),
        ("/field?name=north&day=0001-01-01", None, "The day is not valid"),
        ("/leaves/99", None, "There is no such leaf"),
        (f"/photos/{2**63}", None, "The photo id is not valid"),
        ("/alerts/a0", None, "There is no such alert"),
        ("/alerts/acknowledge", {"field": "north", "alert": "a0"}, "has been withdrawn"),
        ("/reviews", {"leaf": [1, 99], "finding": "ok"}, "There is no such leaf"),
        ("/reviews", {"leaf": 1, "finding": "rust"}, "'rust' is none of"),
        ("/reviews", {"leaf": 1}, "A new class needs a name"),
        ("/reviews", {"leaf": 1, "finding": "ok", "severity": "120"}, "from 0 to 100"),
        ("/reviews", {"leaf": 1, "finding": "ok", "note": "x" * 70_000}, "too much text"),
        ("/treatments", spray | {"day": "0026-07-01"}, "is not between"),
        ("/treatments", spray | {"product": " "}, "A product needs a name"),
        ("/check", {"field": "north"}, "Take or choose a photo first."),
    ):
        answer = scout.request("POST" if form else "GET", address, data=form)
        assert answer.is_client_error, address
        assert cause in unescape(answer.text), address
    huge = {"Content-Length": str(2**30)}
    too_large = urllib3.request(
        "POST",
        f"{scout.base_url}/check",
        headers={**scout.headers, **huge, "Cookie": f"leafscout={scout.cookies['leafscout']}"},
    )
    assert (too_large.status, b"limit of 100 MB" in too_large.data) == (413, True)
    assert farm.count("report.edits") == farm.count("leafscout.corrections") == 0


def test_the_alerts_that_one_press_acknowledges_are_one_change(farm, scout):
    with farm.services.database.begin() as connection:
        store(connection, [site(10, 40, "late_blight")] * 4, field="north")
    ids = [alert_id for (alert_id,) in farm.ask("SELECT alert_id FROM report.alerts")]
    scout.post("/alerts/acknowledge", data={"field": "north", "alert": ids, "note": "Sprayed"})
    assert farm.count("report.edits") == len(ids) > 1
    assert scout.get("/changes").text.count("Sprayed") == 1
