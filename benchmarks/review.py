"""Whether a reviewer ever waits for the next leaf, when each is cut from a 12 MP photo."""

import time
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.pages import FIELD
from benchmarks.season import MadeUpPhotos, fill
from tests.support.browser import open_browser
from tests.support.pages import new_link
from tests.support.rig import open_rig
from worker.pages.links import links

PICTURE = "document.querySelector('[data-leaf]:not([hidden]) img')"
LOADED = f"() => {PICTURE}?.complete && {PICTURE}.naturalWidth > 0"


def main(
    folder: Path = Path("../shared/data/full-size"),
    leaves: int = 100,
    look_s: Annotated[float, typer.Option(help="How long the reviewer looks at a leaf.")] = 0.5,
) -> None:
    with open_rig() as rig, open_browser() as browser:
        photos = MadeUpPhotos(rig, folder, surveys=1, photos=leaves)
        fill(rig, photos, trial=False, fields=1, surveys=1, photos=leaves)
        photos.supply("")
        url = rig.serve()
        page = browser.new_page(viewport={"width": 380, "height": 740})
        page.goto(new_link(rig.services, url, "benchmark"))
        page.get_by_role("button", name="Sign out").wait_for()
        started, ready = time.perf_counter(), 0
        page.goto(url + links.round(FIELD, "sample"))
        for _ in range(leaves):
            if page.locator(".finished").is_visible():
                page.locator("#saving", has_text="Saved").wait_for()
                with page.expect_navigation():
                    page.keyboard.press("r")
            ready += page.evaluate(LOADED)
            while not page.evaluate(LOADED):
                time.sleep(0.01)
            time.sleep(look_s)
            page.keyboard.press("y")
        page.locator("#saving", has_text="Saved").wait_for()
        spent_s = time.perf_counter() - started
        print(f"{rig.count('leafscout.corrections')} answers were saved in {spent_s:.0f} s.")
        print(f"Of that, {spent_s - leaves * look_s:.1f} s was not spent looking at a leaf.")
        print(f"{ready} of {leaves} pictures were loaded before their turn.")


if __name__ == "__main__":
    typer.run(main)
