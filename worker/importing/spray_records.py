"""Reads a spray record, as a grower's spreadsheet or farm software saves it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache

from db.treatments import NewTreatment
from errors import LeafscoutError
from reports.summary import counted
from worker.fields import LONGEST_NAME, FieldRegistry
from worker.importing.cells import is_blank, number_and_unit, plain_characters
from worker.importing.dates import parse_date, shared_orders
from worker.importing.field_entries import SPELLINGS as FIELD_SPELLINGS
from worker.importing.field_entries import refuse_spreadsheet_errors, values_of
from worker.importing.sheets import Row, read_sheet
from worker.treatments import new_treatment

LARGEST_MB = 20
UNITS_IN_HEADERS = "lha kgha gha mlha ozacre flozacre lbacre ptacre ha perha acre peracre"
MIXED = ("", "2", "3", "4", "5")
"""A tank mix may stand on one row, under `Product 1`, `Rate 1`, `Product 2` and so on."""
SPELLINGS = {
    "field": "field fieldname fields plot greenhouse house block parcel fieldblock blockfield"
    f" {FIELD_SPELLINGS['field']} fieldid paddock location site",
    "day": "applicationdate dateofapplication dateapplied spraydate datesprayed treatmentdate date"
    " appliedon sprayedon datetime startdate day applied sprayed",
    "product": "product productname productused productapplied products product1 tradename"
    " producttradename brandname pesticide fungicide chemical material treatment spray",
    "dose": "dose rate doserate applicationrate rateofapplication productrate dosage dose1 rate1 "
    + " ".join(word + unit for word in ("dose", "rate") for unit in UNITS_IN_HEADERS.split())
    + " amount quantity",
    "unit": "doseunit rateunit unit units unit1 uom",
    "note": "note notes comment comments remarks remark reason target",
}
for number in MIXED[1:]:
    SPELLINGS[f"product{number}"] = f"product{number}"
    SPELLINGS[f"dose{number}"] = f"dose{number} rate{number}"
    SPELLINGS[f"unit{number}"] = f"unit{number}"
UNIT_IN_HEADER = re.compile(r"[(\[](.+)[)\]]|^(?:dose|rate)[\s,]+(\w.*/.+)", re.I | re.S)
BETWEEN_FIELDS = re.compile(r"[,;/+&\n]| and ")
DITTO = re.compile(r"[\"\N{RIGHT DOUBLE QUOTATION MARK}\N{DITTO MARK}]|''|ditto", re.I)


@dataclass(frozen=True)
class SprayRecord:
    treatments: list[NewTreatment]
    left_out: list[str]


def read_spray_record(
    content: bytes, registry: FieldRegistry, field: str | None = None
) -> SprayRecord:
    """`field` is that of the rows that name none."""
    sheet = read_sheet(content, SPELLINGS, ["product"])
    if "day" not in sheet.headers:
        raise LeafscoutError("no header row has a column named date")
    if "field" not in sheet.headers and not field:
        raise LeafscoutError("no header row has a column named field: add one, or give --field")
    left_out = list(sheet.left_out)
    rows = list(_completed(sheet.rows, field, left_out))
    days, ids_of = _days(rows), cache(lambda typed: _field_ids(typed, registry))
    treatments, unknown = [], Counter[str]()
    for row in rows:
        try:
            field_ids = ids_of(row.cells["field"])
            treatments += [
                new_treatment(field_id, days[row.cells["day"]], *mixed, row.cells.get("note"))
                for field_id in field_ids
                for mixed in _products(row.cells, sheet.headers)
            ]
        except LeafscoutError as error:
            raise LeafscoutError(f"{row.where}: {error}") from None
        if not field_ids:
            unknown[row.cells["field"]] += 1
    left_out += [
        f"{counted(count, 'row')} for {name}, {_why_unknown(name, registry)}"
        for name, count in unknown.items()
    ]
    if not treatments:
        notes = [f"leafscout left out {each}" for each in left_out[-10:]]
        raise LeafscoutError("; ".join(["it has no treatment of a known field", *notes]))
    return SprayRecord(_one_each(treatments), left_out)


def _completed(rows: Sequence[Row], field: str | None, left_out: list[str]) -> Iterator[Row]:
    """Give each row that names a product its field and day, from the row above if it says so."""
    above: dict[str, str] = {}
    for row in rows:
        cells = values_of(row)
        refuse_spreadsheet_errors(row.where, cells)
        cells = {
            column: above.get(column, "") if DITTO.fullmatch(text) else text
            for column, text in cells.items()
        }
        if not any(cells.get(f"product{number}") for number in MIXED):
            left_out.append(f"{row.where}, which names no product")
            above = {}
            continue
        if "dose" in cells and not cells.keys() & {"field", "day"}:
            # A spreadsheet saves merged cells, such as a tank mix's, on their first row only.
            cells |= {column: above.get(column, "") for column in ("field", "day")}
        cells["field"] = cells.get("field") or field or ""
        for column in ("field", "day"):
            if not cells.get(column):
                raise LeafscoutError(f"{row.where} has no {column}: fill it in")
        above = cells
        yield Row(row.where, cells)


def _days(rows: Sequence[Row]) -> dict[str, date]:
    first_lines: dict[str, str] = {}
    for row in rows:
        first_lines.setdefault(row.cells["day"], row.where)
    orders = shared_orders(first_lines)
    return {text: parse_date(where, text, orders) for text, where in first_lines.items()}


def _field_ids(typed: str, registry: FieldRegistry) -> list[int]:
    """A cell names one field, or lists several. None, unless all of them are known."""
    for names in ([typed], [plain_characters(typed).removesuffix(".")], _listed(typed)):
        found = [registry.find(name) if 0 < len(name) <= LONGEST_NAME else None for name in names]
        if found and all(found):
            return [each.id for each in found if each]
    return []


def _listed(typed: str) -> list[str]:
    return [part for part in BETWEEN_FIELDS.split(typed) if not is_blank(part)]


def _why_unknown(typed: str, registry: FieldRegistry) -> str:
    """A list that has a known field too is worth mending, so the others are named."""
    names = _listed(typed)
    unknown = [name.strip() for name in names if not _field_ids(name, registry)]
    if 0 < len(unknown) < len(names):
        return f"because leafscout knows no field named {' or '.join(unknown)}"
    return "which is no field that leafscout knows"


def _products(cells: Mapping[str, str], headers: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """A dose that is only a number takes its unit from the next column, or from its header."""
    for number in MIXED:
        if product := cells.get(f"product{number}"):
            dose, unit = cells.get(f"dose{number}", ""), cells.get(f"unit{number}")
            if not unit and (found := UNIT_IN_HEADER.search(headers.get(f"dose{number}", ""))):
                unit = found[1] or found[2]
            amount = number_and_unit(dose)
            yield product, f"{dose} {unit}" if unit and amount and not amount[1] else dose


def _one_each(treatments: Iterable[NewTreatment]) -> list[NewTreatment]:
    """Rows of one field, day and product, such as those of two tanks, keep all that they say."""
    same = defaultdict(list)
    for each in treatments:
        same[each.field_id, each.day, each.product.lower()].append(each)
    return [
        rows[0]._replace(
            dose=_joined(each.dose for each in rows), note=_joined(each.note for each in rows)
        )
        for rows in same.values()
    ]


def _joined(texts: Iterable[str | None]) -> str | None:
    return "; ".join(dict.fromkeys(filter(None, texts))) or None
