"""Lists of cameras and fields, as people type and save them."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from errors import LeafscoutError
from worker.importing.field_entries import read_list

CAMERAS = [
    ["Field", "Camera", "Bay", "Latitude", "Longitude"],
    ["Serre Été", "east", "07", "41.5", "-15.25"],
    ["Serre Été", "west, high", "", "", ""],
]


def entries(text, name_column=None):
    return read_list(text.encode(), name_column).entries


@given(
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([str, str.upper, str.lower, " {} ".format, '"{}\n(unit)"'.format]),
    st.sampled_from(".,"),
    st.sampled_from([[], [["Cameras, by field"], []], [["Field", "field"]]]),
    st.lists(st.sampled_from([[], [""] * 5]), max_size=2),
)
def test_a_camera_list_reads_the_same_however_it_was_saved(
    separator, encoding, newline, case, point, title, blanks
):
    rows = [*title, list(map(case, CAMERAS[0])), *blanks, *CAMERAS[1:], *blanks, ["Total", "2"]]
    cells = [[cell.replace(".", point) for cell in row] for row in rows]
    lines = [
        separator.join(f'"{cell}"' if separator in cell else cell for cell in row) for row in cells
    ]
    read = read_list(newline.join(lines).encode(encoding)).entries
    assert [(each.field, each.camera, each.camera_details) for each in read] == [
        ("Serre Été", "east", {"bay": "07", "latitude": 41.5, "longitude": -15.25}),
        ("Serre Été", "west, high", {}),
    ]


@pytest.mark.parametrize("name", ["Поле", "#North", "# 3", "NA", "007", "🍅"])
def test_a_fields_name_stays_as_it_was_typed(name):
    [entry] = entries(f"field,variety\n{name},Roma")
    assert (entry.field, entry.field_details) == (name, {"variety": "Roma"})


def test_a_list_takes_its_names_from_a_chosen_column():
    assert [each.field for each in entries("Parcelle (nom);block\nA;1", "parcelle")] == ["A"]


def test_whatever_is_left_out_is_named():
    lines = ["Our farm,,", "field,variety,owner", "#North,Roma", "# sold, in May", "---,---"]
    lines += ["field,variety,owner", ",,the council", "", "West", "Total,2"]
    contents = read_list("\n".join(lines).encode())
    assert [each.field for each in contents.entries] == ["#North", "West"]
    assert contents.left_out == [
        "line 1, above the header: Our farm",
        "line 4, taken for a comment: # sold, in May",
        "line 5, which holds no data: ---, ---",
        "line 6, which repeats the header",
        "line 10, taken for a total: Total, 2",
        "line 7, which names no field",
    ]


@pytest.mark.parametrize(
    "footer",
    [
        "Exported from FarmBook on 3 May",
        "Exported on May 3, 2027",
        "Page 1 of 1,",
        "Source: the farm office",
        "Lista hecha por María,",
        "\nBemerkungen,\nOstfeld verkauft,",
        "Total,2\nDanke",
    ],
)
def test_a_footer_is_named_and_makes_no_field(footer):
    contents = read_list(f"field,variety\nNorth,Roma\nWest,Roma\n{footer}\n".encode())
    assert [each.field for each in contents.entries] == ["North", "West"]
    assert contents.left_out[-1].endswith(footer.splitlines()[-1].strip(","))


@pytest.mark.parametrize(
    ("rows", "last"),
    [
        ("field,variety\nNorth,Roma\nWest bank,", "West bank"),
        ("field,variety\nEast,\nNorth,Roma\n\nLower river field,", "Lower river field"),
        ("field,variety\nNorth,Roma\nTotal,1\n\nBlock 2: the old orchard,Roma", "Block 2: the"),
        ("field\nNorth\n\nLower river field\nAll are under drip irrigation.", "Lower river field"),
    ],
)
def test_a_last_field_with_no_details_is_no_footer(rows, last):
    assert entries(rows)[-1].field.startswith(last)


@pytest.mark.parametrize(
    "typed",
    [
        *("\N{MINUS SIGN}33.5", "\N{EN DASH}33,5", "- 33.5", "33.5° S", "-3.35E+01"),
        "\N{FULLWIDTH HYPHEN-MINUS}33\N{FULLWIDTH FULL STOP}\N{FULLWIDTH DIGIT FIVE}",
    ],
)
def test_a_southern_latitude_is_read_however_it_is_written(typed):
    [entry] = entries(f"field;camera;lat;lon\nA;1;{typed};18E")
    assert entry.camera_details == {"latitude": -33.5, "longitude": 18}


@pytest.mark.parametrize(
    "typed",
    [
        ["2027-04-03", "2027/04/25"],
        ["03/04/2027", "25/04/2027"],
        ["Sat 03/04/2027 08:00", "25 04 2027"],
        ["4/3/27", "4/25/27"],
        ["3/4/27", "25/04/27"],
        ["3.4.2027", "25 Apr 2027"],
        ["April 3, 2027", "2027-04-25T00:00:00"],
        ["20270403", "25-Apr-27"],
    ],
)
def test_dates_are_read_in_the_files_own_order(typed):
    read = entries("field;planted\nA;{}\nB;{}".format(*typed))
    assert [each.field_details["planted_on"].day for each in read] == [3, 25]
    assert read[0].field_details["planted_on"] == date(2027, 4, 3)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("field,planted\nA,03/04/2027", "could be 2027-03-04 or 2027-04-03"),
        ("field,planted\nA,Sat 03/04/2027", "ambiguous"),
        ("field,planted\nA,27-04-20", "ambiguous. It could be 2020-04-27 or 2027-04-20"),
        ("field,planted\nA,270420", "not a date"),
        ("field,planted\nA,2027-04-03 to 2027-04-10", "not a date"),
        ("field,planted\nA,46346", "format its column as dates"),
        ("field,planted\nA,April", "line 2: 'April' is not a date"),
        ("field,camera,lat,lon\nA,1,41,5,15,6", "line 2 has more cells"),
        ("field,camera,lat,lon\nA,1,141.5,15", "latitude is '141.5'"),
        ("field,camera,lat,lon\nA,1,15.6 W,41.5 N", "latitude is '15.6 W'"),
        ("field,camera,lat,lon\nA,1,41°30',15", "must be decimal degrees"),
        ("field,survey days\nA,2 weeks", "a whole number"),
        ("field,variety\nA,#REF!", "the spreadsheet's error #REF!"),
        ("field,variety\nA,Ro\0ma", "line 2 has a NUL"),
        ('field,variety\nA,"Roma\nB,Roma', "line 2 has a quotation mark"),
        ("field,camera\nA,1\n,2", "line 3: the field needs a name"),
        ("camera,bay\n1,2", "no header row has a column named field"),
        ("PK\x03\x04", "it is a workbook"),
        ("", "no header row"),
    ],
)
def test_a_doubtful_list_is_refused_with_its_cause(content, cause):
    with pytest.raises(LeafscoutError, match=cause):
        entries(content)
