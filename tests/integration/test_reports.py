import csv
import io
from datetime import datetime, time
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reports.page import render_page
from reports.sections import read_sections
from reports.summary import DOUBTS, STATUSES, percent, summary_lines, verdict
from reports.text import table_lines, write_csv
from tests.support.records import leaf, queue, site, store
from worker.cli.report import report_path
from worker.periodic.morning_report import last_due


@given(st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"])), st.integers())
def test_csv_keeps_text_as_text_and_numbers_as_numbers(text, number):
    out = io.StringIO(newline="")
    write_csv(out, ["text", "number"], [(text, number)])
    [_, row] = csv.reader(io.StringIO(out.getvalue(), newline=""))
    assert row in ([text, str(number)], [f"'{text}", str(number)])
    assert not row[0].lstrip().startswith(("=", "+", "-", "@"))


def test_a_name_cannot_steer_the_terminal():
    assert list(table_lines(["a"], [["\x1b[2J\nb"]]))[2] == r"\x1b[2J\nb"


def test_a_rare_finding_does_not_round_to_nothing():
    assert [percent(each, 100) for each in (0.0001, 0, None)] == ["<0.1 %", "0.0 %", "n/a"]


def test_each_field_has_a_report_file_of_its_own_in_the_folder(tmp_path):
    names = ["north 1", "north-1", "north/1", "../north 1", "北", "南", "n" * 200, "n" * 199]
    paths = {report_path(tmp_path, name) for name in names}
    assert len(paths) == len(names)
    assert {path.parent for path in paths} == {tmp_path}


def test_the_page_puts_the_worst_field_first_and_keeps_names_as_text(database):
    hostile = '"><script>alert(1)</script>'
    with database.begin() as connection:
        store(connection, [[leaf()] * 40], field="clean")
        store(connection, [[leaf()] * 99 + [leaf("diseased", 2)]], field="noise")
        store(connection, [[leaf()] * 3], field="thin")
        store(connection, [[leaf("late_blight", 12.5)] * 10 + [leaf()] * 30], field=hostile)
    names = dict.fromkeys(["clean", "noise", "thin", hostile])
    sections = list(read_sections(database, names, lambda _, cuts: [None] * len(cuts)))
    verdicts = {section.status.field: verdict(section.surveys[0]) for section in sections}
    assert list(verdicts) == [hostile, "thin", "clean", "noise"]
    assert verdicts[hostile] == "Disease found on 25.0 % of leaves (40 leaves found, 40 assessed)."
    assert verdicts["clean"].startswith("No disease detected in the visible leaves;")
    assert "the 1 leaf called diseased may be false alarms" in verdicts["noise"]
    assert verdicts["thin"].startswith("Inconclusive")
    page = render_page(sections, datetime.now().astimezone())
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert "Severity 12.5\N{NO-BREAK SPACE}%" in page
    assert "missing from the bucket" in page


def set_aside(outcome):
    return [site(7, 20) + [leaf(outcome)] * 21] * 5


@pytest.mark.parametrize(
    ("reason", "status", "photos", "assigned"),
    [
        ("too_few_leaves", "inconclusive", [site(0)] * 3, {}),
        ("too_few_leaves", "disease_found", [site(7, 20)], {}),
        ("most_leaves_uncertain", "inconclusive", set_aside("uncertain"), {}),
        ("most_leaves_not_tomato", "inconclusive", set_aside("not_tomato"), {}),
        ("most_leaves_unusable", "inconclusive", set_aside("unusable"), {}),
        ("colour_cast", "inconclusive", set_aside("uncertain"), {"quality": "colour_cast"}),
        ("only_targeted_photos", "disease_found", [site(7, 20)], {"targeted": True}),
        ("too_few_sites", "inconclusive", [site(8, 40, "diseased")], {}),
        ("photos_waiting", "inconclusive", [], {}),
    ],
)
def test_a_survey_that_gives_no_figure_says_why_in_sql_the_summary_and_the_page(
    database, reason, status, photos, assigned
):
    with database.begin() as connection:
        store(connection, photos, **assigned) if photos else queue(connection)
    [section] = read_sections(database, {"trial": None}, lambda _, cuts: [None] * len(cuts))
    [survey] = section.surveys
    assert (survey.counts.status, survey.counts.inconclusive_reason) == (status, reason)
    assert section.status.inconclusive_reason == reason
    assert verdict(survey).startswith(STATUSES[status])
    summary = "\n".join(summary_lines("trial", section.surveys, [], section.alerts))
    page = render_page([section], datetime.now().astimezone())
    for text in (summary, page):
        assert all(words in text for words in DOUBTS[reason])
        assert "35.0 %" not in text
    assert "Any disease:" not in page


@pytest.mark.parametrize(
    ("now", "due"),
    [
        ("2026-07-02 02:29", "2026-07-01 00:30"),
        ("2026-07-02 02:30", "2026-07-02 00:30"),
        ("2026-03-29 03:10", "2026-03-28 01:30"),
        ("2026-03-29 03:30", "2026-03-29 01:30"),
        ("2026-10-25 09:00", "2026-10-25 00:30"),
    ],
)
def test_the_morning_report_falls_due_once_a_day_in_local_time(now, due):
    local = datetime.fromisoformat(now).replace(tzinfo=ZoneInfo("Europe/Rome"))
    assert last_due(time(2, 30), local).timestamp() == datetime.fromisoformat(f"{due}Z").timestamp()
