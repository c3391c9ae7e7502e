"""Moves and forgets what was done about a field's alerts.

An alert's id is a hash of its field and survey, so its state is found by trying every alert that a
survey could raise. That includes alerts that are not raised today, and may be again.
"""

from collections.abc import Collection
from datetime import date

from sqlalchemy import Connection, text

from db.tables import AlertState

_POSSIBLE = """
    SELECT method, kind, disease
    FROM unnest('{drone, fixed_camera, handheld}'::text[]) method,
        unnest(leafscout.alert_kinds()) kind, (
            SELECT unnest(diseases || '{any_disease, unidentified}') FROM leafscout.bundles
            UNION SELECT diagnosis FROM leafscout.corrections
        ) known (disease)
"""
_DUE_DAYS = """
    SELECT day::date FROM generate_series(timestamp '1990-01-01', current_date + 1, '1 day') day
"""


def move_alert_states(
    connection: Connection, old_id: int, new_id: int, days: Collection[tuple[date, date]]
) -> None:
    """`days` pairs each day of the old field with the days that its photos now fall on.

    Where both fields had the same alert, what was done about either is kept.
    """
    names = [column.name for column in AlertState.__table__.columns if not column.primary_key]
    moving = f"""
        WITH ids AS (
            SELECT
                leafscout.alert_id(:old, old_day, method, kind, disease) AS old_id,
                leafscout.alert_id(:new, new_day, method, kind, disease) AS new_id
            FROM unnest(CAST(:old_days AS date[]), CAST(:new_days AS date[]))
                AS days (old_day, new_day), ({_POSSIBLE}) possible
            UNION ALL
            SELECT
                leafscout.alert_id(:old, day, NULL, 'overdue', NULL),
                leafscout.alert_id(:new, day, NULL, 'overdue', NULL)
            FROM ({_DUE_DAYS}) due
        ), credited AS (
            UPDATE leafscout.edits SET subject = new_id FROM ids WHERE subject = old_id
        ), taken AS (
            DELETE FROM leafscout.alert_states USING ids WHERE alert_id = old_id
            RETURNING alert_states.*
        )
        INSERT INTO leafscout.alert_states AS own (alert_id, {", ".join(names)})
        SELECT DISTINCT ON (new_id) new_id, {", ".join(names)}
        FROM taken JOIN ids ON old_id = alert_id ORDER BY new_id, acknowledged_at, sent_at
        ON CONFLICT (alert_id) DO UPDATE SET
            {", ".join(f"{name} = coalesce(own.{name}, excluded.{name})" for name in names)}
    """
    paired = {"old_days": [old for old, _ in days], "new_days": [new for _, new in days]}
    connection.execute(text(moving), {"old": old_id, "new": new_id, **paired})


def forget_emptied_surveys(connection: Connection) -> None:
    """Of the surveys whose photos are all being deleted. A new flight on that day alerts afresh."""
    forgetting = f"""
        DELETE FROM leafscout.alert_states WHERE alert_id IN (
            SELECT leafscout.alert_id(field_id, day, method, kind, disease)
            FROM (
                SELECT DISTINCT field_id, day FROM leafscout.deletions WHERE upload_id IS NOT NULL
            ) days
            CROSS JOIN LATERAL (
                SELECT ARRAY(
                    SELECT DISTINCT method FROM leafscout.placed_photos p
                    WHERE (p.field_id, p.day) = (days.field_id, days.day) AND NOT EXISTS (
                        SELECT FROM leafscout.deletions WHERE upload_id = p.photo_id OFFSET 0
                    )
                ) AS methods OFFSET 0
            ) staying
            JOIN ({_POSSIBLE}) possible ON method <> ALL (staying.methods)
        )
    """
    connection.execute(text(forgetting))


def forget_overdue(connection: Connection, field_id: int) -> None:
    forgetting = f"""
        DELETE FROM leafscout.alert_states WHERE alert_id IN (
            SELECT leafscout.alert_id(:id, day, NULL, 'overdue', NULL) FROM ({_DUE_DAYS}) due
        )
    """
    connection.execute(text(forgetting), {"id": field_id})
