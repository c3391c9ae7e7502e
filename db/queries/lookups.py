"""Finds the alert or photo that a link names, and the fields that a form offers."""

from typing import NamedTuple

from sqlalchemy import Connection, exists, func, select, text

from db.queries.evidence import PHOTOS
from db.rows import Alert, DonePhoto, read_rows
from db.tables import UNASSIGNED_ID, Field, Upload


class PhotoState(NamedTuple):
    """Of `report.photos`, for a photo that may have no result yet."""

    photo_id: int
    field: str
    photo: str
    state: str
    reason: str | None
    excluded: bool


def find_alert(connection: Connection, alert_id: str) -> Alert | None:
    alerts = "SELECT * FROM report.alerts WHERE alert_id = :id"
    return next(iter(read_rows(connection, Alert, alerts, id=alert_id)), None)


def find_photo(connection: Connection, upload_id: int) -> PhotoState | None:
    """An upload that proved to be a copy gives the photo that it is a copy of."""
    photos = """
        SELECT * FROM leafscout.placed_photos WHERE photo_id = coalesce((
            SELECT p.upload_id FROM leafscout.uploads u JOIN leafscout.photos p USING (sha256)
            WHERE u.id = :id
        ), :id)
    """
    return next(iter(read_rows(connection, PhotoState, photos, id=upload_id)), None)


def find_done_photo(connection: Connection, photo_id: int) -> DonePhoto | None:
    photos = f"SELECT * FROM {PHOTOS} WHERE photo_id = :id AND state = 'done'"
    return next(iter(read_rows(connection, DonePhoto, photos, id=photo_id)), None)


def upload_with_bytes(connection: Connection, bucket: str, key: str, sha256: str) -> int | None:
    """One that a worker has read, or else one that waits under leafscout's own key for them."""
    uploads = text("""
        SELECT min(id) FROM leafscout.uploads
        WHERE sha256 = :sha256 OR (bucket, key) = (:bucket, :key)
    """)
    return connection.scalar(uploads, {"bucket": bucket, "key": key, "sha256": sha256})


def growers_field_names(connection: Connection) -> list[str]:
    """The fields into which a person may put photos."""
    names = select(Field.name).where(~Field.synthetic, Field.id != UNASSIGNED_ID)
    return list(connection.scalars(names.order_by(func.lower(Field.name))))


def surveyed_field_names(connection: Connection) -> list[str]:
    names = select(Field.name).where(exists().where(Upload.field_id == Field.id))
    return list(connection.scalars(names.order_by(func.lower(Field.name))))
