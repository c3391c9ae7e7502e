"""Stores surveys of the field `trial`, and reads its alerts and status."""

from datetime import UTC, datetime, timedelta
from uuid import uuid4

from db import fields
from db.alerts import open_alerts
from db.jobs import ledger
from reports.page import render_page
from reports.sections import read_sections
from reports.summary import summary_lines
from tests.support.records import MINUTE, NOON, ask, on_day, queue, site, store

TODAY = (datetime.now(UTC).date() - NOON.date()).days


def raised(connection):
    return set(map(tuple, ask(connection, "SELECT kind, disease FROM report.alerts WHERE open")))


def status(connection):
    return tuple(*ask(connection, "SELECT status, worst_finding FROM report.field_status"))


def survey(connection, days_ago, sick, name="early_blight", **assigned):
    photos = [site(sick, 20, name)] * 20
    store(connection, photos, metadata=on_day(TODAY - days_ago), **assigned)


def fail(connection, count):
    jobs = ledger.take_lease(connection, queue(connection, count), lease := uuid4(), MINUTE)
    ledger.finish(connection, lease, {job.id: "broken" for job in jobs})
    connection.exec_driver_sql("UPDATE leafscout.uploads SET uploaded_at = now()")


def describe(connection, **details):
    fields.set_details(connection, fields.add_field(connection, "trial", "UTC").id, details)


def day_before(days):
    return NOON.date() + timedelta(days=TODAY - days)


def open_ids(connection):
    return {alert.alert_id for alert in open_alerts(connection)}


def summary(database):
    [section] = read_sections(database, {"trial": None}, lambda _, cuts: [None] * len(cuts))
    assert "<h2" in render_page([section], datetime.now(UTC))
    return "\n".join(summary_lines("trial", section.surveys, section.troubles, section.alerts))
