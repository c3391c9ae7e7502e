"""Gives meaning to the columns of a list, or to the attributes of a map's shapes."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from shapely import Geometry

from db.fields import CameraDetails, FieldDetails
from db.plantings import TRIAL_LABELS
from errors import LeafscoutError
from worker.fields import clean_name
from worker.importing.attributes import attributes_of, blocks_are_replicates
from worker.importing.cells import is_blank, number_and_unit
from worker.importing.dates import parse_date, shared_orders
from worker.importing.sheets import Row, plain_headers, read_sheet

SPELLINGS = {
    "field": "field fieldname fldname fieldnm greenhouse house block plot parcel",
    "name": "name",
    "camera": "camera cameraname cameraid cam",
    "bay": "bay bayname bayid",
    "latitude": "latitude lat",
    "longitude": "longitude lon long lng",
    "farm": "farm farmname",
    "variety": "variety cultivar",
    "planted_on": "plantedon planted planting plantingdate plantdate plantingd",
    "harvest_on": "harveston harvest harvested harvestdate harvestda",
    "survey_every_days": "surveyeverydays surveyevery surveyeve surveydays surveyday everydays",
    "time_zone": "timezone tz",
}
"""Each column's headers, the likeliest first. A shapefile cuts a header to ten characters."""
PLOT_SPELLINGS = SPELLINGS | {"field": SPELLINGS["field"].replace(" block", "")}
"""In a trial, a block is a replicate of the plots, and names no field."""
DATES = ("planted_on", "harvest_on")
AXES = {"latitude": (90, "n", "s"), "longitude": (180, "e", "w")}
"""The most degrees on each axis, and the letters of its positive and negative halves."""
SPREADSHEET_ERROR = re.compile(r"#(REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!|#{3,})")


@dataclass(frozen=True, kw_only=True)
class Entry:
    """What one row or one shape says of a field, and perhaps of a camera in it."""

    where: str
    field: str
    field_details: FieldDetails
    attributes: dict[str, str]
    camera: str | None
    camera_details: CameraDetails
    boundary: Geometry | None


@dataclass(frozen=True)
class FieldFile:
    entries: list[Entry]
    left_out: list[str]


def read_list(content: bytes, name_column: str | None = None) -> FieldFile:
    """Read a CSV list of cameras, bays or fields."""
    if name_column:
        spellings = SPELLINGS | {"field": plain_headers([name_column])[0]}
        spellings["name"] = "" if spellings["field"] == "name" else "name"
        sheet = read_sheet(content, spellings, ["field"], uses_others=True)
    else:
        sheet = read_sheet(content, SPELLINGS, ["field", "name"], uses_others=True)
        if blocks_are_replicates(sheet.rows):
            sheet = read_sheet(content, PLOT_SPELLINGS, ["field", "name"], uses_others=True)
    rows = [row for row in sheet.rows if values_of(row)]
    blanks = [f"{row.where}, which names no field" for row in sheet.rows if not values_of(row)]
    return FieldFile(entries_of([(row, None) for row in rows]), sheet.left_out + blanks)


def values_of(row: Row) -> dict[str, str]:
    """Keep the cells that are not blank. `NA` is blank, except as the name of a field."""
    return {
        column: text.strip()
        for column, text in row.cells.items()
        if not is_blank(text) or (column == "field" and text.strip().isalpha())
    }


def refuse_spreadsheet_errors(where: str, cells: Mapping[str, str]) -> None:
    for column, text in cells.items():
        if SPREADSHEET_ERROR.fullmatch(text):
            raise LeafscoutError(f"{where}: {column} holds the spreadsheet's error {text}")


def entries_of(rows: Sequence[tuple[Row, Geometry | None]]) -> list[Entry]:
    """Read all of a file's rows, each with its boundary if it has one."""
    dates = (text for row, _ in rows for key, text in values_of(row).items() if key in DATES)
    date_orders = shared_orders(dates)
    return [_entry(row, boundary, date_orders) for row, boundary in rows]


def _entry(row: Row, boundary: Geometry | None, date_orders: Collection[str]) -> Entry:
    where, cells, attributes = row.where, values_of(row), attributes_of(row)
    labels = {name: text for name, text in attributes.items() if name in TRIAL_LABELS}
    refuse_spreadsheet_errors(where, cells | labels)
    values = {column: clean_name(f"{where}: the {column}", text) for column, text in cells.items()}
    field, camera = _field_and_camera(values)
    if field is None:
        raise LeafscoutError(f"{where}: the field needs a name")
    return Entry(
        where=where,
        field=field,
        field_details=_field_details(where, values, date_orders),
        attributes=attributes,
        camera=camera,
        camera_details=_camera_details(where, values),
        boundary=boundary,
    )


def _field_and_camera(values: Mapping[str, str]) -> tuple[str | None, str | None]:
    """Decide what the column `name` names. A bay with no camera stands for the camera over it."""
    if "field" in values:
        return values["field"], values.get("camera") or values.get("name") or values.get("bay")
    if values.keys() & {"camera", "bay"}:
        return None, None
    return values.get("name"), None


def _field_details(
    where: str, values: Mapping[str, str], date_orders: Collection[str]
) -> FieldDetails:
    details = FieldDetails()
    if "farm" in values:
        details["farm"] = values["farm"]
    if "variety" in values:
        details["variety"] = values["variety"]
    if "time_zone" in values:
        details["time_zone"] = values["time_zone"]
    if "planted_on" in values:
        details["planted_on"] = parse_date(where, values["planted_on"], date_orders)
    if "harvest_on" in values:
        details["harvest_on"] = parse_date(where, values["harvest_on"], date_orders)
    if "survey_every_days" in values:
        details["survey_every_days"] = _days(where, values["survey_every_days"])
    return details


def _camera_details(where: str, values: Mapping[str, str]) -> CameraDetails:
    details = CameraDetails()
    if "bay" in values:
        details["bay"] = values["bay"]
    if "latitude" in values:
        details["latitude"] = _degrees(where, "latitude", values["latitude"])
    if "longitude" in values:
        details["longitude"] = _degrees(where, "longitude", values["longitude"])
    return details


def _days(where: str, text: str) -> int:
    match number_and_unit(text):
        case (days, "" | "d" | "day" | "days") if days.is_integer() and 1 <= days <= 366:
            return int(days)
    raise LeafscoutError(
        f"{where}: survey_every_days is '{text}', but must be a whole number from 1 to 366"
    )


def _degrees(where: str, axis: str, text: str) -> float:
    most, positive, negative = AXES[axis]
    match number_and_unit(text.replace("°", "")):
        case (degrees, "") if abs(degrees) <= most:
            return degrees
        case (degrees, half) if half == positive and 0 <= degrees <= most:
            return degrees
        case (degrees, half) if half == negative and abs(degrees) <= most:
            return -abs(degrees)
    raise LeafscoutError(
        f"{where}: {axis} is '{text}', but must be decimal degrees from {-most} to {most}"
    )
