"""Renames fields. A former name keeps leading to its field, so nothing makes the field anew."""

from sqlalchemy import Connection, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from db.fields import StoredField
from db.tables import Edit, Field, FormerName, Schedule


def find_by_former_name(connection: Connection, name: str) -> StoredField | None:
    known = select(Field.id, Field.name, Field.synthetic).join(FormerName)
    row = connection.execute(known.where(FormerName.name == func.lower(name))).first()
    return StoredField(*row) if row else None


def rename(connection: Connection, field: StoredField, name: str) -> None:
    """No other field may have the name. If another once had it, it now leads to this one."""
    pass_on_name(connection, field, StoredField(field.id, name, field.synthetic))
    free_name(connection, name)
    connection.execute(update(Field).where(Field.id == field.id).values(name=name))


def pass_on_name(connection: Connection, old: StoredField, new: StoredField) -> None:
    """It waits for any run of the field's schedules, so call it before holding off commits."""
    naming = update(Schedule).where(func.lower(Schedule.field) == func.lower(old.name))
    connection.execute(naming.values(field=new.name))
    connection.execute(update(Edit).where(Edit.field == old.name).values(field=new.name))
    former = insert(FormerName).values(name=func.lower(old.name), field_id=new.id)
    connection.execute(former.on_conflict_do_nothing())


def free_name(connection: Connection, name: str) -> None:
    connection.execute(delete(FormerName).where(FormerName.name == func.lower(name)))
