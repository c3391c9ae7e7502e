"""Keeps the figures that raised an alert, so that later photos of its day cannot withdraw it.

Only a complete survey's are kept: the first photos of a flight may show its one sick corner.
Call these functions under the lock of `db/summaries.py`.
"""

from collections.abc import Collection
from datetime import date

from sqlalchemy import Connection, text

FIGURES = (
    *("incidence", "incidence_low", "incidence_high", "effective_leaves", "leaves_affected"),
    *("leaves_assessed", "leaf_id", "seen_clearly", "focus_limit"),
)
_KEY = "field_id, day, method, kind, disease"
_IS_UNCHANGED = """NOT EXISTS (
    SELECT FROM leafscout.changes c WHERE (c.field_id, c.day) = (s.field_id, s.day)
)"""
_NEWLY_COMPLETE = text(f"""
    UPDATE leafscout.survey_summaries s SET alerts_are_held = true
    FROM leafscout.fields f
    WHERE f.id = s.field_id AND NOT alerts_are_held AND {_IS_UNCHANGED}
        AND NOT leafscout.is_provisional(photos_waiting, last_event_at)
        AND (f.name = ANY(:scanned) OR leafscout.is_settled(false, last_result_at))
    RETURNING f.name
""")
# A day's photos can make a rise of the next day's, so all of the field's days are looked at. Of two
# sets of figures, the more alarming is kept.
_HOLD = text(f"""
    INSERT INTO leafscout.held_alerts AS h ({_KEY}, {", ".join(FIGURES)})
    SELECT {_KEY}, {", ".join(f"d.{name}" for name in FIGURES)}
    FROM leafscout.possible_alerts d
    JOIN leafscout.survey_summaries s USING (field_id, day, method)
    WHERE field = :field AND qualifies AND kind <> 'mostly_failed'
        AND alerts_are_held AND {_IS_UNCHANGED}
    ON CONFLICT ({_KEY})
    DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in FIGURES)}
    WHERE CASE h.kind
        WHEN 'go_and_check'
            THEN (excluded.seen_clearly, excluded.focus_limit) > (h.seen_clearly, h.focus_limit)
        ELSE excluded.incidence > h.incidence
    END
""")
_RELEASE = text("""
    DELETE FROM leafscout.held_alerts
    WHERE field_id = :field_id AND leafscout.is_retracted(kind, day, :day);
    UPDATE leafscout.survey_summaries SET alerts_are_held = false
    WHERE field_id = :field_id AND day >= :day AND alerts_are_held
""")


def hold(connection: Connection, scanned: Collection[str] = ()) -> None:
    """A survey is complete once it has settled, or once a scan of its field has ended."""
    for field in set(connection.scalars(_NEWLY_COMPLETE, {"scanned": list(scanned)})):
        connection.execute(_HOLD, {"field": field})


def move(
    connection: Connection, old_id: int, new_id: int, days: Collection[tuple[date, date]]
) -> None:
    """For a merge. `days` pairs each of the old field's days with one of the new field's."""
    moving = text(f"""
        INSERT INTO leafscout.held_alerts ({_KEY}, {", ".join(FIGURES)})
        SELECT :new_id, :new_day, method, kind, disease, {", ".join(FIGURES)}
        FROM leafscout.held_alerts WHERE field_id = :old_id AND day = :old_day
        ON CONFLICT DO NOTHING
    """)
    for old_day, new_day in days:
        moved = {"old_id": old_id, "new_id": new_id, "old_day": old_day, "new_day": new_day}
        connection.execute(moving, moved)


def release(connection: Connection, field_id: int, day: date) -> None:
    """A person took back something of this day. The alerts that still qualify are held anew."""
    connection.execute(_RELEASE, {"field_id": field_id, "day": day})
