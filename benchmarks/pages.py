"""Times every live page, and weighs a field's first screen. `benchmarks.season` calls it."""

import re
import statistics
import time
from collections.abc import Callable
from functools import partial

import httpx2

from tests.support.browser import open_browser
from tests.support.pages import new_link, visitor
from tests.support.rig import Rig
from worker.pages.links import links

FIELD = "field 1"
SCREENS = ((380, 740), (1280, 800))
PICTURED_HASH = re.compile(r"/picture\?[^\"]*of=([0-9a-f]+)")
TRANSFERRED = "performance.getEntries().reduce((sum, each) => sum + (each.transferSize ?? 0), 0)"


def time_page(
    client: httpx2.Client,
    name: str,
    address: str,
    before: Callable[[], object] = lambda: None,
    **form: object,
) -> None:
    """With a form, it is posted."""
    times_ms = []
    for _ in range(5):
        before()
        started = time.perf_counter()
        answer = client.request("POST" if form else "GET", address, data=form)
        times_ms.append(1000 * (time.perf_counter() - started))
        assert not answer.is_error, answer.text
    print(f"{statistics.median(times_ms):6.0f} ms  {name}")


def time_pages(rig: Rig, supply: Callable[[str], None]) -> None:
    """`supply` puts in the bucket the photo whose hash begins as given."""
    url = rig.serve()
    link = new_link(rig.services, url, "benchmark")
    client = visitor(url, link)
    [(leaf_id, photo_id, day)] = rig.ask(
        f"SELECT leaf_id, photo_id, day FROM report.leaves WHERE field = '{FIELD}' LIMIT 1"
    )
    [(alert_id,)] = rig.ask(f"SELECT alert_id FROM report.alerts WHERE field = '{FIELD}' LIMIT 1")
    rounds = ("alerts", "sample", "doubtful")
    for name, address in {
        "The fields": "/",
        "A field": links.field(FIELD),
        "A field on a past day": links.day(FIELD, day),
        "A message's link": f"/alerts/{alert_id}",
        "The stops as GPX": f"/stops.gpx?field={FIELD}",
        "A leaf": f"/leaves/{leaf_id}",
        "A photo": f"/photos/{photo_id}",
        "The choice of a review": "/review",
        **{f"A round of review: {choice}": links.round(FIELD, choice) for choice in rounds},
        "Check a plant": "/check",
        "The changes": "/changes",
    }.items():
        time_page(client, name, address)
    for beginning in PICTURED_HASH.findall(client.get(links.field(FIELD)).text):
        supply(beginning)
    weigh_first_screen(link, url + links.field(FIELD))
    time_page(client, "Saving an answer", "/reviews", leaf=leaf_id, finding="healthy")
    answer = partial(client.post, "/reviews", data={"leaf": leaf_id, "finding": "healthy"})
    time_page(client, "A field, just after an answer", links.field(FIELD), answer)
    time_page(client, "The fields, just after an answer", "/", answer)
    time_page(client, "Acknowledging", "/alerts/acknowledge", field=FIELD, alert=alert_id)


def weigh_first_screen(link: str, address: str) -> None:
    """All that a browser with an empty cache fetches before anyone scrolls."""
    with open_browser() as browser:
        for width, height in SCREENS:
            page = browser.new_page(viewport={"width": width, "height": height})
            page.goto(link)
            page.get_by_role("button", name="Sign out").wait_for()
            page.goto(address, wait_until="networkidle")
            print(
                f"{page.evaluate(TRANSFERRED) / 1000:6.0f} kB  A field's first screen at {width} px"
            )
