"""Which bundle the database's results come from."""

from collections.abc import Sequence

from sqlalchemy import Connection, select
from sqlalchemy.dialects.postgresql import insert

from db.tables import Bundle


def active_bundle(connection: Connection) -> str | None:
    return connection.scalar(select(Bundle.id).where(Bundle.active))


def activate_first(
    connection: Connection,
    bundle_id: str,
    name: str,
    diseases: Sequence[str],
    without_lesions: Sequence[str],
) -> str:
    """Make this bundle the active one unless there is one already, and return the active one."""
    first = insert(Bundle).values(
        id=bundle_id, name=name, diseases=diseases, without_lesions=without_lesions, active=True
    )
    connection.execute(first.on_conflict_do_nothing())
    return connection.scalars(select(Bundle.id).where(Bundle.active)).one()
