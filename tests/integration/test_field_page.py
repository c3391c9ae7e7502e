"""What the templates say of a field, in the report and on a live page alike."""

import re
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

from db.alerts import acknowledge, open_alerts
from db.queries.evidence import read_examples, read_specimens
from models.photo.metadata import Metadata
from reports import charts
from reports.sections import read_section, read_standings
from tests.support.records import leaf, on_day, review, site, store
from tests.support.report_pages import field_part, part, report_of, words_of

FIRST_DAY = date(2026, 7, 1)


def curves_of(markup):
    """Each curve's disease, with its colour and its number of points."""
    curves = re.findall(r'<g class="curve[^>]* fill="(.*?)"(.*?)</g>', markup, re.S)
    return {
        re.search(r"<title>(.*?),", curve)[1]: (colour, curve.count("<title>"))
        for colour, curve in curves
    }


def test_each_figure_stands_beside_its_leaves_found_and_assessed_and_names_its_weighting(
    connection,
):
    now = datetime.now(UTC)
    shot = {"metadata": Metadata(taken_at=now), "uploaded_at": now}
    store(connection, [site(20, 20) + [leaf("uncertain")] * 5] * 9, camera="busy", **shot)
    for number in range(9):
        store(connection, [site(0, 9)], camera=f"c{number}", **shot)
    field = words_of(field_part(connection))
    assert "19.8 % of leaves (306 leaves found, 261 assessed)" in field
    assert "Leaves, all photos Incidence, by site" in field
    assert "180 of 261 19.8 %" in field
    assert "Incidence counts each site once" in field
    assert "Early blight Severity 20.0 %" in field
    ranking = words_of(part("overview.html", standings=read_standings(connection)))
    assert "Any disease: 19.8 %" in ranking
    assert "306 leaves found, 261 assessed" in ranking


def test_the_ranking_gives_each_figure_its_own_name_and_date(connection):
    now = datetime.now(UTC)
    earlier = Metadata(taken_at=now - timedelta(days=3))
    photo = site(2, 20, "late_blight") + site(10, 20)
    store(connection, [photo] * 5, metadata=earlier, uploaded_at=now)
    store(
        connection,
        [site(0, 40)] * 5,
        metadata=Metadata(taken_at=now),
        uploaded_at=now,
        method="drone",
    )
    ranking = words_of(part("overview.html", standings=read_standings(connection)))
    day = f"{earlier.taken_at.day} {earlier.taken_at:%b %Y}"
    assert f"Late blight: 5.0 % Any disease: 30.0 % {day}, handheld" in ranking
    assert "Last surveyed today" in ranking


def test_the_curves_draw_whatever_has_an_alert_and_no_inconclusive_survey(connection):
    common = [
        each
        for name in ("leaf_mold", "early_blight", "target_spot", "bacterial_spot")
        for each in site(4, 10, name)
    ]
    rare = [leaf("late_blight", 5, confidence=0.99)]
    store(connection, [common] * 4, metadata=on_day(0))
    store(connection, [site(0, 3)], metadata=on_day(2))
    store(connection, [common + rare] + [common] * 3, metadata=on_day(4))
    store(connection, [site(8, 40, "late_blight")] * 4, field="other")
    page = field_part(connection)
    curves, other = curves_of(page), curves_of(field_part(connection, field="other"))
    assert list(curves) == ["Any disease", "Late blight", "Bacterial spot", "Early blight"]
    assert {points for _, points in curves.values()} == {2}
    assert "1 inconclusive survey is left out" in page
    assert curves["Late blight"][0] == other["Late blight"][0]
    assert len({colour for colour, _ in curves.values()}) == len(curves)
    assert all(title in page for title in ("% of assessed leaves", "Number of leaves"))


def test_a_mark_after_the_last_survey_stretches_the_time_axis(connection):
    store(connection, [site(4, 40)] * 3, metadata=on_day(0))
    section = read_section(connection, "trial")
    spray = charts.TimeMark(FIRST_DAY + timedelta(days=3), "T", "Copper")
    chart = charts.lay_out_curves(section.history, section.sampled, [], 5, [spray])
    assert chart.curves[0].readings[0].at[0] < chart.marks[0][0] < charts.RIGHT


def test_every_open_alert_shows_its_leaves_however_many_fields_there_are(database, monkeypatch):
    monkeypatch.setattr("reports.sections.PHOTOS_READ", 7)
    with database.begin() as connection:
        for number in range(7):
            photos = [site(30, 40, "late_blight")] + [site(20, 40, "leaf_mold")] * 5
            store(connection, photos, field=f"field {number}")
    alerts = re.findall(r'class="card alert urgent">(.*?)</ul>', report_of(database), re.S)
    assert len(alerts) == 14
    for alert in alerts:
        disease = re.search(r": (late blight|leaf mold)", alert)[1]
        assert (
            alert.count('<use href="#jpeg-leaf-') == alert.count(f"<b>{disease.capitalize()}") == 3
        )


def test_a_past_day_shows_its_own_figures_alerts_and_leaves_and_nothing_later(connection):
    store(connection, [site(10, 40, "late_blight")] * 4, metadata=on_day(0))
    acknowledge(connection, [each.alert_id for each in open_alerts(connection)], "<Sprayed>")
    store(connection, [site(20, 40, "leaf_mold")] * 4, metadata=on_day(7))
    page = field_part(connection, FIRST_DAY)
    past, now = words_of(page), words_of(field_part(connection))
    assert "Disease found on 25.0 %" in past
    assert "Go and check: late blight on 40 leaves" in past
    assert "mold" not in past
    assert 'rel="next" href="/field/2026-07-08"' in page
    assert "<Sprayed>" in past
    assert "<Sprayed>" in now
    assert "It was not surveyed on 2 Jul 2026" in field_part(connection, date(2026, 7, 2))
    assert read_section(connection, "no such field") is None


def test_a_scouts_close_up_leaves_the_last_flights_map_and_curves_in_place(connection):
    store(connection, [site(0, 40)] * 4, metadata=on_day(0, latitude=41, longitude=15))
    store(connection, [site(5, 9, "late_blight")], metadata=on_day(1), targeted=True)
    page = field_part(connection)
    assert "at each site, on 1 Jul 2026" in page
    assert "Any disease" in curves_of(page)


def test_poor_photos_of_earlier_days_are_listed_and_headlines_are_plain(connection):
    blurred = {"quality": "blurred", "names": ["/srv/farm/monday.jpg"]}
    store(connection, [site(0)], metadata=on_day(0), **blurred)
    store(connection, [site(9, 40, "late_blight")], metadata=on_day(1), names=["/srv/farm/a.jpg"])
    page = words_of(field_part(connection))
    assert "On 1 Jul 2026: monday.jpg" in page
    assert "Where a.jpg was taken" in page
    assert "/srv" not in page
    assert open_alerts(connection)[0].alert_id not in page


def test_the_worst_leaves_and_photos_come_first(connection):
    photos = [
        [leaf(name, severity) for severity in severities] + site(0, 30)
        for name, severities in (
            ("early_blight", (10, 70, 30)),
            ("leaf_mold", (5,)),
            ("early_blight", (60, 50, 20, 40)),
        )
    ]
    store(connection, photos)
    worst = words_of(field_part(connection)).partition("The worst leaves")[2]
    assert re.findall(r"Severity (\d+)", worst) == ["70", "60", "50", "40", "30", "20", "10", "5"]
    assert re.findall(r"(\d+) sick lea", worst) == ["4", "3", "1"]


def test_a_leaf_and_its_photo_are_put_into_words(connection):
    unclear = replace(leaf("diseased", 12.5, 0.8), candidates=["late_blight", "other_cause"])
    for each in (unclear, leaf("mosaic_virus", confidence=0.999), leaf("uncertain")):
        store(connection, [[each]])

    def view(leaf_id):
        [specimen] = read_specimens(connection, [leaf_id])
        return words_of(part("leaf.html", specimen=specimen))

    assert "Lesions cover 12.5 % of the leaf" in view(1)
    assert "Fairly sure that it is diseased: 80 chances in 100" in view(1)
    [example] = read_examples(connection, [3])
    assert "No leaf could be assessed" in part("photo.html", example=example)
    assert "<code>leafscout amend --to-day</code>" in field_part(connection)
    assert "Most like late blight. It could also be damage that fits no class" in view(1)
    assert "Very sure that it is mosaic virus: 99 chances" in view(2)
    assert "None was measured" in view(2)
    assert "It was not assessed" in view(3)
    review(connection, 2, "healthy")
    assert "A person corrected it. leafscout had said: mosaic virus" in view(2)


def test_a_random_review_puts_the_corrected_incidence_above_the_table(connection):
    apart = [
        leaf(name, box=(60 * at, 0, 60 * at + 50, 50))
        for at, name in enumerate(["early_blight"] * 20 + ["healthy"] * 20)
    ]
    store(connection, [apart] * 3)
    for leaf_id in range(1, 81):
        review(
            connection, leaf_id, "early_blight" if leaf_id % 40 in range(1, 11) else "healthy", True
        )
    assert re.search(
        r"review of 80 random leaves, the incidence of any disease is 2\d.* Leaves, all photos",
        words_of(field_part(connection)),
    )


def test_live_parts_link_their_pictures_and_need_no_inline_style_or_script(connection):
    store(
        connection, [site(9, 40, "late_blight")] * 2, metadata=on_day(0, latitude=41, longitude=15)
    )
    parts = [
        field_part(connection),
        part("leaf.html", specimen=read_specimens(connection, [1])[0]),
        part("photo.html", example=read_examples(connection, [1])[0]),
    ]
    assert all('<img src="/' in each for each in parts)
    parts.append(part("overview.html", standings=read_standings(connection)))
    assert not re.search(r"<style|<script|\sstyle=|\son\w+=|data:|popover", "".join(parts))


def test_an_acknowledgement_is_dated_in_the_fields_time_zone(connection):
    store(connection, [site(10, 40, "late_blight")] * 4, metadata=on_day(0))
    connection.exec_driver_sql("UPDATE leafscout.fields SET time_zone = 'Europe/Rome'")
    acknowledge(connection, [each.alert_id for each in open_alerts(connection)], "Sprayed")
    late = "UPDATE leafscout.alert_states SET acknowledged_at = '2026-07-02 23:30Z'"
    connection.exec_driver_sql(late)
    assert "Acknowledged on 3 Jul 2026" in words_of(field_part(connection, FIRST_DAY))
