"""Which bundle new photos get, and when a survey changes over to that bundle's results."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from sqlalchemy import Connection, exists, func, select, text, update
from sqlalchemy.dialects.postgresql import insert

from db.queries.selection import SELECTED, Selection
from db.rows import read_rows
from db.tables import Bundle, Job, Priority

BUNDLE_LOCK = 0x1EAF_0004

_BEHIND = f"""
    SELECT
        photo_id, field, day, method, b.id AS active_id,
        bool_or(c.removed_at IS NOT NULL) OVER (PARTITION BY field, day, method)
            AS survey_lacks_photos
    FROM ({SELECTED}) p
    JOIN leafscout.bundles b ON b.active
    LEFT JOIN leafscout.copies c USING (sha256)
    WHERE state = 'done' AND NOT excluded AND NOT EXISTS (
        SELECT FROM leafscout.results r WHERE r.sha256 = p.sha256 AND r.bundle_id = b.id
    )
"""


@dataclass(frozen=True)
class Active:
    id: str
    chosen: bool
    """By a person. Releases before 0.3 did not record this."""
    is_first: bool
    """No other bundle was used in this database before it."""


def active_bundle(connection: Connection) -> str | None:
    return connection.scalar(select(Bundle.id).where(Bundle.active))


def read_active(connection: Connection) -> Active | None:
    is_first = (
        Bundle.added_at == select(func.min(Bundle.added_at)).correlate(None).scalar_subquery()
    )
    row = connection.execute(
        select(Bundle.id, Bundle.pinned, is_first).where(Bundle.active)
    ).first()
    return Active(*row) if row else None


class KnownBundle(NamedTuple):
    id: str
    name: str
    active: bool
    added: date
    results: int


def known_bundles(connection: Connection) -> list[KnownBundle]:
    bundles = """
        SELECT id, name, active, added_at::date AS added, (
            SELECT count(*) FROM leafscout.results WHERE bundle_id = b.id
        ) AS results FROM leafscout.bundles b ORDER BY added_at
    """
    return read_rows(connection, KnownBundle, bundles)


def register(
    connection: Connection,
    bundle_id: str,
    name: str,
    diseases: Sequence[str],
    without_lesions: Sequence[str],
    false_alarm_share: float,
    estimates_severity: bool = False,
    has_lessons: bool = False,
) -> None:
    """The first bundle becomes the active one."""
    _lock(connection)
    described = (
        insert(Bundle)
        .values(id=bundle_id, name=name, diseases=diseases, without_lesions=without_lesions)
        .values(false_alarm_share=false_alarm_share, estimates_severity=estimates_severity)
        .values(has_lessons=has_lessons)
    )
    first = active_bundle(connection) is None
    connection.execute(described.values(active=first).on_conflict_do_nothing())


def activate(connection: Connection, bundle_id: str, chosen: bool = True) -> None:
    """Surveys that already have this bundle's results show them at once.

    No upgrade replaces a bundle that a person has `chosen`.
    """
    _lock(connection)
    connection.execute(update(Bundle).where(Bundle.active).values(active=False))
    activating = update(Bundle).where(Bundle.id == bundle_id)
    connection.execute(activating.values(active=True, pinned=Bundle.pinned | chosen))
    follow_active(connection)
    _promote(connection, Selection(fields=[]))


def replace(connection: Connection, old: Active, new_id: str, chosen: bool) -> bool:
    """False if a person or another process has activated a bundle meanwhile."""
    _lock(connection)
    if read_active(connection) != old:
        return False
    activate(connection, new_id, chosen)
    return True


def follow_active(connection: Connection, job_ids: Collection[int] | None = None) -> None:
    """Give the active bundle to the queued jobs among these, or to all queued jobs.

    A job that reprocesses a photo is dropped if the photo has a job under that bundle already.
    """
    following = text("""
        WITH behind AS (
            SELECT j.id, j.upload_id, j.bundle_id, b.id AS active_id, EXISTS (
                SELECT FROM leafscout.jobs WHERE upload_id = j.upload_id AND bundle_id = b.id
            ) AS has_twin
            FROM leafscout.jobs j JOIN leafscout.bundles b ON b.active AND b.id <> j.bundle_id
            WHERE j.state = 'queued' AND (:all OR j.id = ANY(CAST(:ids AS bigint[])))
            FOR UPDATE OF j SKIP LOCKED
        ), moving AS (
            SELECT DISTINCT ON (upload_id) * FROM behind WHERE NOT has_twin ORDER BY upload_id, id
        ), dropped AS (
            DELETE FROM leafscout.jobs j USING behind, leafscout.uploads u
            WHERE j.id = behind.id AND j.id NOT IN (SELECT id FROM moving)
                AND j.redoes IS NOT NULL AND u.id = j.upload_id AND u.bundle_id <> j.bundle_id
        ), moved AS (
            UPDATE leafscout.jobs j
            SET bundle_id = active_id, reason = CASE WHEN attempts > 0 THEN reason END
            FROM moving WHERE j.id = moving.id
        )
        UPDATE leafscout.uploads u SET bundle_id = active_id
        FROM moving WHERE u.id = moving.upload_id AND u.bundle_id = moving.bundle_id
    """)
    connection.execute(following, {"all": job_ids is None, "ids": list(job_ids or [])})


def reprocess(connection: Connection, selection: Selection) -> list[int]:
    """Queue the chosen photos that lack the active bundle's result. Returns their jobs.

    A survey is redone whole or not at all, so one with a photo that is gone keeps its results.
    """
    _lock(connection)
    _promote(connection, selection)
    queueing = text(f"""
        INSERT INTO leafscout.jobs (upload_id, bundle_id, priority, redoes)
        SELECT photo_id, active_id, {Priority.REPROCESS}, concat_ws(' ', field, day, method)
        FROM ({_BEHIND}) behind WHERE NOT survey_lacks_photos
        ORDER BY day DESC, field, method, photo_id
        ON CONFLICT (upload_id, bundle_id) DO UPDATE SET redoes = excluded.redoes
        RETURNING id
    """)
    return sorted(connection.scalars(queueing, vars(selection)))


def surveys_lacking_photos(connection: Connection, selection: Selection) -> int:
    """The chosen surveys that `reprocess` leaves, since their photos have been removed."""
    lacking = f"""
        SELECT count(DISTINCT (field, day, method)) FROM ({_BEHIND}) b WHERE survey_lacks_photos
    """
    return connection.scalars(text(lacking), vars(selection)).one()


def promote_redone(connection: Connection, surveys: Mapping[str, int]) -> None:
    """Call as jobs end that redo these surveys, each given with one of its uploads."""
    # In turn, so that of two workers who end a survey's last jobs, one sees the other's results.
    _lock(connection)
    for survey, upload_id in surveys.items():
        left = exists().where(Job.redoes == survey, Job.redoes != "", Job.finished_at.is_(None))
        if not connection.scalar(select(left)):
            placed = "SELECT field, day FROM leafscout.placed_photos WHERE photo_id = :id"
            for field, day in connection.execute(text(placed), {"id": upload_id}).all():
                _promote(connection, Selection(fields=[field], first_day=day, last_day=day))


def _promote(connection: Connection, selection: Selection) -> None:
    """Show the active bundle's results in each survey whose done photos all have them."""
    promoting = text(f"""
        UPDATE leafscout.uploads u SET bundle_id = p.redone_by FROM (
            SELECT photo_id, r.bundle_id AS redone_by,
                bool_and(r.id IS NOT NULL OR state <> 'done' OR excluded)
                    OVER (PARTITION BY field, day, method) AS whole
            FROM ({SELECTED}) p
            LEFT JOIN leafscout.results r ON r.sha256 = p.sha256 AND r.bundle_id = :active
        ) p
        WHERE u.id = p.photo_id AND p.whole AND u.bundle_id <> p.redone_by
    """)
    connection.execute(promoting, vars(selection) | {"active": active_bundle(connection)})


def _lock(connection: Connection) -> None:
    connection.execute(select(func.pg_advisory_xact_lock(BUNDLE_LOCK)))
