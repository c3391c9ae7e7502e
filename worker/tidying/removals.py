"""Deletes photos and removes fields. Each can be killed at any point, and then run again."""

from sqlalchemy import Engine

from db import summaries
from db.fields import StoredField
from db.queries.selection import Selection
from db.schema import brief_transaction, holding_lock
from db.tidying import deleting, removing
from worker.services import Services
from worker.tidying.copies import delete_unneeded

DELETING_LOCK = 0x1EAF_0070


def delete_photos(services: Services, selection: Selection) -> int:
    """Returns the number of uploads that were chosen."""
    with holding_lock(services.database, DELETING_LOCK):
        with services.database.begin() as connection:
            uploads = deleting.record(connection, selection)
        _delete_recorded_rows(services.database)
    delete_unneeded(services)
    summaries.refresh(services.database)
    return uploads


def remove_field(services: Services, field: StoredField) -> int:
    """The field itself goes last, so that its name serves to finish the removal."""
    with brief_transaction(services.database) as connection:
        removing.close_field(connection, field)
    uploads = 0
    while True:
        uploads += delete_photos(services, Selection(fields=[field.name]))
        with brief_transaction(services.database) as connection:
            if removing.remove_if_empty(connection, field):
                return uploads


def finish_deleting(services: Services) -> None:
    """Go on with whatever a killed removal left."""
    with holding_lock(services.database, DELETING_LOCK):
        _delete_recorded_rows(services.database)
    delete_unneeded(services)


def _delete_recorded_rows(database: Engine) -> None:
    with database.connect() as connection:
        if not deleting.is_unfinished(connection):
            return
    for step in (deleting.cancel_jobs, deleting.hide):
        with brief_transaction(database) as connection:
            step(connection)
    while True:
        with brief_transaction(database) as connection:
            if not deleting.purge_some(connection):
                return
