"""Fields, which every photo belongs to."""

from sqlalchemy import Connection, Row, delete, func, select, text, update
from sqlalchemy.dialects.postgresql import insert

from db.tables import Field, Upload


def ensure_field(
    connection: Connection, name: str, time_zone: str, synthetic: bool
) -> Row[int, str, str, bool]:
    """The field of this name in any letter case. The other values apply only if it is new."""
    known = select(Field.id, Field.name, Field.time_zone, Field.synthetic).where(
        func.lower(Field.name) == func.lower(name)
    )
    if connection.execute(known).first() is None:
        new = insert(Field).values(name=name, time_zone=time_zone, synthetic=synthetic)
        connection.execute(new.on_conflict_do_nothing())
    return connection.execute(known).one()


def field_names(connection: Connection) -> list[str]:
    return list(connection.scalars(select(Field.name).order_by(Field.name)))


def known_time_zone(connection: Connection, name: str) -> str | None:
    """The zone as Postgres spells it. One that it does not know would break every view."""
    spelling = text("SELECT name FROM pg_timezone_names WHERE lower(name) = lower(:name)")
    return connection.scalar(spelling, {"name": name})


def set_time_zone(connection: Connection, field_id: int, time_zone: str) -> None:
    connection.execute(update(Field).where(Field.id == field_id).values(time_zone=time_zone))


def remove_synthetic(connection: Connection) -> list[str]:
    """Delete the demo's fields with all that they hold, and return their uploads' keys."""
    keys = connection.scalars(select(Upload.key).join(Field).where(Field.synthetic)).all()
    connection.execute(delete(Field).where(Field.synthetic))
    return list(keys)
