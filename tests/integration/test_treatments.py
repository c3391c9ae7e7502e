"""The spray record, and the surveys on either side of a treatment."""

from datetime import date

from db import fields
from db.treatments import add_treatments, list_treatments, remove_treatments
from worker.treatments import new_treatment


def test_a_treatment_given_again_only_gains_details(connection):
    north, day = fields.add_field(connection, "North", "UTC").id, date(2026, 7, 3)
    assert add_treatments(connection, [new_treatment(north, day, " Copper ", "2 kg/ha")]) == (1, 0)
    assert add_treatments(connection, [new_treatment(north, day, "copper")]) == (0, 0)
    assert add_treatments(connection, [new_treatment(north, day, "COPPER", "", "windy")]) == (0, 1)
    [stored] = list_treatments(connection)
    assert stored[1:] == ("North", day, "Copper", "2 kg/ha", "windy")
    assert list_treatments(connection, ["South"]) == []
    assert remove_treatments(connection, [stored.treatment_id]) == 1
    assert list_treatments(connection) == []
