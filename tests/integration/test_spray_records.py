"""Spray records, as people keep them."""

import pytest

from db import fields
from db.treatments import add_treatments, list_treatments
from errors import LeafscoutError
from worker.fields import FieldRegistry
from worker.importing.spray_records import read_spray_record

EXPECTED = [
    ("North", "2026-07-03", "Copper", "2 kg/ha"),
    ("North", "2026-07-03", "Sulphur", "3 kg/ha"),
    ("South", "2026-07-25", "Copper", "2 kg/ha"),
]
SAVED_AS = {
    "plain": """field,day,product,dose
        North,2026-07-03,Copper,2 kg/ha
        North,2026-07-03,Sulphur,3 kg/ha
        South,2026-07-25,Copper,2 kg/ha""",
    "with a title, a weekday and a total": """Spray record 2026;;;;
        Day;Date;Block;Trade name;Rate (kg/ha)
        Fri;03/07/2026;north;Copper;2
        Fri;03/07/2026;NORTH.;Sulphur;3
        Sat;25/07/2026;South;Copper;2
        Total;;;;7""",
    "with merged cells and a column of units": """Application date,Field name,Product,Rate,Unit
        7/3/26 06:30,North,Copper,2,kg/ha
        ,,Sulphur,3,kg/ha
        7/25/26 07:00,South,Copper,2,kg/ha""",
    "with ditto marks": """Date\tField\tProduct\tRate kg/ha
        3 July 2026\tNorth\tCopper\t2
        ''\tditto\tSulphur\t3
        25 July 2026\tSouth\tCopper\t2""",
    "with a tank mix on one row": """Date,Field,Product 1,Rate 1,Product 2,Rate 2
        2026-07-03,North,Copper,2 kg/ha,Sulphur,3 kg/ha
        2026-07-25,South,Copper,2 kg/ha,-,""",
}
REFUSED = {
    "field,date,product\nNorth,03/07/2026,Copper": "line 2: the date 03/07/2026 is ambiguous",
    "field,date,product\nNorth,2026-07-03,Copper\nNorth,,Sulphur": "line 3 has no day",
    "field,date,product\nNorth,2026-07-03,#REF!": "the spreadsheet's error",
    f"field,date,product,note\nNorth,2026-07-03,Copper,{'x' * 2001}": "line 2: a note may have",
    "field,date,product\nNroth,2026-07-03,Copper": "no treatment of a known field.*Nroth",
    "date,product\n2026-07-03,Copper": "or give --field",
    "field,product\nNorth,Copper": "a column named date",
    "field,date\nNorth,2026-07-03": "a column named product",
}


@pytest.fixture
def read(connection):
    for name in ("North", "South"):
        fields.add_field(connection, name, "UTC")
    return lambda text, *field: read_spray_record(text.encode(), FieldRegistry(connection), *field)


def stored(connection):
    return [(it.field, str(it.day), it.product, it.dose) for it in list_treatments(connection)]


def test_a_record_reads_the_same_however_it_was_kept_and_counts_once(connection, read):
    for at, (name, text) in enumerate(SAVED_AS.items()):
        treatments = read(text).treatments
        assert len(treatments) == 3, name
        assert add_treatments(connection, treatments) == (0 if at else 3, 0), name
        assert stored(connection) == EXPECTED, name


def test_a_row_may_list_fields_and_what_is_left_out_is_named(connection, read):
    record = read(
        """date;field;product;dose;operator
        2026-07-03;North, South;Copper;2,5 kg
        2026-07-03;North;copper;1 kg
        2026-07-04;North/East;Copper
        2026-07-05;North;;;rained off
        2026-07-06;;Sulphur
        2026-07-07;Maize;Sulphur""",
        "South",
    )
    add_treatments(connection, record.treatments)
    assert stored(connection) == [
        ("North", "2026-07-03", "Copper", "2,5 kg; 1 kg"),
        ("South", "2026-07-03", "Copper", "2,5 kg"),
        ("South", "2026-07-06", "Sulphur", None),
    ]
    assert record.left_out == [
        "the column operator, which leafscout does not use",
        "line 5, which names no product",
        "1 row for North/East, because leafscout knows no field named East",
        "1 row for Maize, which is no field that leafscout knows",
    ]


def test_a_doubtful_record_is_refused_with_its_cause(read):
    for text, cause in REFUSED.items():
        with pytest.raises(LeafscoutError, match=cause):
            read(text)


def test_treatments_are_added_imported_listed_and_removed_by_command(database, hosted):
    with database.begin() as connection:
        fields.add_field(connection, "North", "UTC")
    (hosted.folder / "sprays.csv").write_text(SAVED_AS["plain"])
    that_day = ("north", "--day", "2026-07-03")
    hosted("treatments", "add", *that_day, "--product", "Copper", "--note", "windy")
    imported = hosted("treatments", "import", "sprays.csv").stdout
    assert imported.startswith("Added 1 treatment, changed 1, and knew 0 already.")
    assert "Copper, Sulphur" in hosted.error("treatments", "remove", *that_day)
    hosted("treatments", "remove", *that_day, "--product", "sulphur")
    [listed] = hosted("treatments").stdout.splitlines()[2:]
    assert listed.startswith("North  2026-07-03  Copper   2 kg/ha  not compared: no conclusive")
