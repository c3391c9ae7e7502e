"""The spray record."""

from collections.abc import Collection, Sequence
from datetime import date
from typing import NamedTuple

from sqlalchemy import Connection, delete, text

from db.rows import read_rows
from db.tables import Treatment


class NewTreatment(NamedTuple):
    field_id: int
    day: date
    product: str
    dose: str | None = None
    note: str | None = None


class StoredTreatment(NamedTuple):
    treatment_id: int
    field: str
    day: date
    product: str
    dose: str | None
    note: str | None


class Recorded(NamedTuple):
    added: int
    changed: int
    """Those that were known already, with another dose or note."""


# `xmax` is 0 in a row that was inserted, and not in one that was updated.
_ADD = text("""
    INSERT INTO leafscout.treatments AS t (field_id, day, product, dose, note)
    SELECT DISTINCT ON (field_id, day, lower(product)) * FROM unnest(
        CAST(:field_id AS bigint[]), CAST(:day AS date[]), CAST(:product AS text[]),
        CAST(:dose AS text[]), CAST(:note AS text[])
    ) given (field_id, day, product, dose, note)
    ON CONFLICT (field_id, day, lower(product)) DO UPDATE
    SET dose = coalesce(excluded.dose, t.dose), note = coalesce(excluded.note, t.note)
    WHERE (coalesce(excluded.dose, t.dose), coalesce(excluded.note, t.note))
        IS DISTINCT FROM (t.dose, t.note)
    RETURNING xmax = 0
""")


def add_treatments(connection: Connection, treatments: Sequence[NewTreatment]) -> Recorded:
    """A treatment is known by its field, day and product. Given again, it only gains details."""
    columns = {name: [getattr(each, name) for each in treatments] for name in NewTreatment._fields}
    is_new = connection.scalars(_ADD, columns).all()
    return Recorded(added=sum(is_new), changed=len(is_new) - sum(is_new))


def list_treatments(
    connection: Connection, fields: Collection[str] | None = None
) -> list[StoredTreatment]:
    """Those of the fields with these stored names, or of all, in order of field and day."""
    listed = """
        SELECT t.id AS treatment_id, f.name AS field, day, product, dose, note
        FROM leafscout.treatments t JOIN leafscout.fields f ON f.id = t.field_id
        WHERE :all OR f.name = ANY(:fields) ORDER BY lower(f.name), day, lower(product)
    """
    return read_rows(
        connection, StoredTreatment, listed, all=fields is None, fields=list(fields or [])
    )


def remove_treatments(connection: Connection, treatment_ids: Collection[int]) -> int:
    """Returns how many of them there were."""
    return connection.execute(delete(Treatment).where(Treatment.id.in_(treatment_ids))).rowcount
