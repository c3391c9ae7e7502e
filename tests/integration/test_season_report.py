"""The report and the manual's queries say whether a spray worked, and which variety held up."""

import re
from datetime import UTC, datetime
from pathlib import Path

from db.queries.seasons import read_trials
from reports.page import render_page
from reports.sections import read_sections
from tests.support.records import ask, on_day, site, store
from tests.support.seasons import plant, rate, spray

HOSTILE = "<b>Rio</b>"


def answer(connection, question):
    manual = (Path(__file__).parents[2] / "docs/sql.md").read_text()
    return ask(connection, re.search(rf"{re.escape(question)}.*?```sql\n(.*?)```", manual, re.S)[1])


def page_of(database, field):
    sections = read_sections(database, {field: None}, lambda _, cuts: [None] * len(cuts))
    with database.connect() as connection:
        return render_page(sections, datetime.now(UTC), read_trials(connection, [field]))


def test_did_the_spray_work(database):
    with database.begin() as connection:
        for day, sick in ((0, 10), (10, 2)):
            store(connection, [site(sick, 20)] * 8, metadata=on_day(day))
        spray(connection, 2, HOSTILE, dose="2 kg/ha")
        spray(connection, 2, "Sulphur")
        spray(connection, 900)
        rows = answer(connection, "Did the spray work?")
    assert {
        (row.disease, row.incidence_before, row.incidence_after, row.trend) for row in rows
    } == {
        ("any_disease", 0.5, 0.1, "lower"),
        ("early_blight", 0.5, 0.1, "lower"),
        ("any_disease", None, None, None),
    }
    page = page_of(database, "trial")
    assert page.count('<g class="time-mark">') == 1
    assert "Any disease on 50.0 % of leaves before, and 10.0 % after (lower)." in page
    assert "A change does not show its cause." in page
    assert HOSTILE not in page
    assert "&lt;b&gt;Rio&lt;/b&gt;, 2 kg/ha" in page


def test_which_variety_held_up_best(database):
    with database.begin() as connection:
        for at, severity in enumerate((10, 40, 11, 42, 13, 43)):
            variety = ("Roma", HOSTILE)[at % 2]
            plant(connection, f"plot {at}", variety, trial="Blight", replicate=str(at // 2))
            rate(connection, f"plot {at}", {0: severity, 9: severity})
        rows = answer(connection, "Which variety held up best?")
    assert [(row.variety, round(row.audpc), row.clearly_worse) for row in rows] == [
        ("Roma", 102, False),
        (HOSTILE, 375, True),
    ] * 2
    page = page_of(database, "plot 0")
    assert "Trial: Blight" in page
    assert page.count("Roma had the least disease, and clearly less than the rest.") == 2
    assert "102.0 (" in page
    assert HOSTILE not in page
