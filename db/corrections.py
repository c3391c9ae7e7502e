"""People's corrections of leaves, which outlast any bundle."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, text

from db.jobs.placement import hold_off_commits

SAME_LEAF_IOU = 0.5


@dataclass(frozen=True, kw_only=True)
class Correction:
    leaf_id: int
    outcome: str
    diagnosis: str | None
    has_lesions: bool
    severity_pct: float | None
    note: str | None
    sampled: bool


@dataclass(frozen=True)
class StoredLeaf:
    id: int
    sha256: str
    finding: str
    """The networks' diagnosis or, where they gave none, their outcome."""
    answer: str | None = None
    """The same of a person, if the leaf has been reviewed."""
    answered_severity_pct: float | None = None
    note: str | None = None


def known_classes(connection: Connection) -> dict[str, bool]:
    """Every bundle's classes, and those that reviewers named, with whether each leaves lesions."""
    named = text("""
        SELECT diagnosis, bool_and(has_lesions) FROM leafscout.corrections
        WHERE diagnosis <> 'healthy' GROUP BY diagnosis
    """)
    trained = text("""
        SELECT disease, bool_or(disease <> ALL (without_lesions))
        FROM leafscout.bundles, unnest(diseases) disease GROUP BY disease
    """)
    classes: dict[str, bool] = dict(connection.execute(named).all())
    classes |= dict(connection.execute(trained).all())
    return {"healthy": False} | dict(sorted(classes.items()))


def find_leaves(connection: Connection, leaf_ids: Collection[int]) -> dict[int, StoredLeaf]:
    """Look under every bundle, since a survey may be reprocessed while its sheet is filled in."""
    leaves = text("""
        SELECT
            l.id, r.sha256, coalesce(l.diagnosis, l.outcome), coalesce(c.diagnosis, c.outcome),
            c.severity_pct, c.note
        FROM leafscout.leaves l
        JOIN leafscout.results r ON r.id = l.result_id
        LEFT JOIN leafscout.corrections c ON c.id = l.correction_id
        WHERE l.id = ANY(:ids)
    """)
    rows = connection.execute(leaves, {"ids": list(leaf_ids)})
    return {row.id: StoredLeaf(*row) for row in rows}


def correct(connection: Connection, corrections: Sequence[Correction]) -> None:
    """Store the corrections. A later one of the same leaf replaces the earlier one."""
    hold_off_commits(connection)
    saving = text("""
        INSERT INTO leafscout.corrections AS earlier (
            sha256, x0, y0, x1, y1, outcome, diagnosis, has_lesions, severity_pct, note, sampled
        )
        SELECT
            r.sha256, coalesce(c.x0, l.x0), coalesce(c.y0, l.y0), coalesce(c.x1, l.x1),
            coalesce(c.y1, l.y1), :outcome, :diagnosis, :has_lesions, :severity_pct, :note, :sampled
        FROM leafscout.leaves l
        JOIN leafscout.results r ON r.id = l.result_id
        LEFT JOIN leafscout.corrections c ON c.id = l.correction_id
        WHERE l.id = :leaf_id
        ON CONFLICT (sha256, x0, y0, x1, y1) DO UPDATE SET
            outcome = excluded.outcome, diagnosis = excluded.diagnosis,
            has_lesions = excluded.has_lesions, severity_pct = excluded.severity_pct,
            note = excluded.note, sampled = excluded.sampled OR earlier.sampled, reviewed_at = now()
        RETURNING sha256
    """)
    link(connection, {connection.scalars(saving, vars(each)).one() for each in corrections})


def withdraw(connection: Connection, leaf_id: int) -> bool:
    """Give the leaf back the networks' answer. Returns False if it had no other."""
    hold_off_commits(connection)
    withdrawing = text("""
        WITH withdrawn AS (
            DELETE FROM leafscout.corrections
            WHERE id = (SELECT correction_id FROM leafscout.leaves WHERE id = :leaf_id)
            RETURNING id, sha256
        )
        UPDATE leafscout.leaves SET
            correction_id = NULL, corrected_outcome = NULL, corrected_diagnosis = NULL,
            corrected_severity_pct = NULL, note = NULL
        FROM withdrawn WHERE correction_id = withdrawn.id RETURNING withdrawn.sha256
    """)
    photos = set(connection.scalars(withdrawing, {"leaf_id": leaf_id}))
    link(connection, photos)
    return bool(photos)


def link(connection: Connection, photos: Collection[str]) -> None:
    """Pair these photos' corrections with each bundle's leaves, by the overlap of their boxes."""
    linking = text(f"""
        UPDATE leafscout.leaves l SET
            correction_id = c.id, corrected_outcome = c.outcome, corrected_diagnosis = c.diagnosis,
            note = c.note,
            corrected_severity_pct = CASE
                WHEN c.diagnosis = 'healthy' THEN 0
                -- A leaf that the networks took for healthy was not searched for lesions.
                WHEN c.has_lesions THEN coalesce(c.severity_pct, CASE
                    WHEN l.diagnosis IS DISTINCT FROM 'healthy' THEN l.severity_pct
                END)
            END
        FROM (
            SELECT DISTINCT ON (best.id) best.id AS leaf_id, c.*
            FROM leafscout.corrections c
            JOIN leafscout.results r USING (sha256)
            CROSS JOIN LATERAL (
                SELECT l.id, iou FROM leafscout.leaves l,
                    box(point(l.x0, l.y0), point(l.x1, l.y1)) AS found,
                    box(point(c.x0, c.y0), point(c.x1, c.y1)) AS marked,
                    area(found # marked) AS shared,
                    LATERAL (SELECT shared / (area(found) + area(marked) - shared) AS iou) ratio
                WHERE l.result_id = r.id AND iou >= {SAME_LEAF_IOU} ORDER BY iou DESC, l.id LIMIT 1
            ) best
            WHERE c.sha256 = ANY(:photos)
            ORDER BY best.id, best.iou DESC, c.id DESC
        ) c
        WHERE l.id = c.leaf_id
    """)
    connection.execute(linking, {"photos": list(photos)})
