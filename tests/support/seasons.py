"""Trials and sprayed fields, with chosen findings."""

from datetime import timedelta

from db import fields
from db.treatments import NewTreatment, add_treatments
from tests.support.records import NOON, leaf, on_day, store


def day_of(number):
    return NOON.date() + timedelta(days=number)


def plant(connection, name, variety=None, planted_on=None, **attributes):
    details = {"variety": variety, "planted_on": planted_on, "attributes": attributes}
    field_id = fields.add_field(connection, name, "UTC").id
    fields.set_details(connection, field_id, {key: it for key, it in details.items() if it})


def rate(connection, name, severities, leaves=30):
    """Survey a plot on each day that `severities` has. Every leaf has that day's severity."""
    for day, severity_pct in severities.items():
        photo = [leaf("late_blight", float(severity_pct))] * leaves
        store(connection, [photo], metadata=on_day(int(day)), field=name)


def spray(connection, day, product="Copper", field="trial", dose=None):
    field_id = fields.add_field(connection, field, "UTC").id
    add_treatments(connection, [NewTreatment(field_id, day_of(day), product, dose)])
