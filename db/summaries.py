"""Stored sums of each field's days, which keep the views quick. They can all be made again.

The `summarise_` functions in `db/sql` compute them, with each table's columns in
this order.
"""

from collections.abc import Collection
from datetime import date, datetime, timedelta

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Connection,
    Double,
    Engine,
    Index,
    Integer,
    delete,
    func,
    select,
    text,
)
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import Mapped, mapped_column

from db import held_alerts
from db.schema import brief_transaction
from db.tables import SCHEMA, Field, Id, Now, Table, Upload, part_of
from db.tables.base import Names

SUMMARY_LOCK = 0x1EAF_0005


class Change(Table):
    """This day's summaries are out of date. Writers only add rows, so none waits for another."""

    __tablename__ = "changes"
    __table_args__ = (Index(None, "field_id", "day"),)

    id: Mapped[Id]
    field_id: Mapped[int] = mapped_column(BigInteger)
    day: Mapped[date]
    changed_at: Mapped[Now]
    retracts: Mapped[bool] = mapped_column(server_default="false")
    """It takes back something that a diagnosed photo showed, as a review or an amendment can."""


class OfSurvey:
    field_id: Mapped[int] = part_of("fields.id", primary_key=True, sort_order=-1)
    day: Mapped[date] = mapped_column(primary_key=True, sort_order=-1)
    method: Mapped[str] = mapped_column(primary_key=True, sort_order=-1)


class SiteSummary(OfSurvey, Table):
    """Numbers of leaves are means over the site's photos."""

    __tablename__ = "site_summaries"

    site: Mapped[str] = mapped_column(primary_key=True)
    latitude: Mapped[float | None]
    longitude: Mapped[float | None]
    photos: Mapped[int]
    assessed: Mapped[float]
    affected: Mapped[dict[str, float]] = mapped_column(JSONB)


class SurveySummary(OfSurvey, Table):
    __tablename__ = "survey_summaries"

    photos_done: Mapped[int]
    photos_failed: Mapped[int]
    photos_waiting: Mapped[int]
    photos_targeted: Mapped[int]
    sites: Mapped[int]
    leaves_diagnosed: Mapped[int]
    leaves_diseased: Mapped[int]
    leaves_uncertain: Mapped[int]
    leaves_not_tomato: Mapped[int]
    leaves_unusable: Mapped[int]
    leaves_assessed: Mapped[int]
    too_few_leaves: Mapped[bool]
    last_event_at: Mapped[datetime | None]
    last_result_at: Mapped[datetime | None]
    severity_is_estimate: Mapped[bool]
    bundle: Mapped[str]
    colour_cast: Mapped[bool]
    mostly_unassessed: Mapped[str | None]
    """If a minority of the sampled leaves was assessed, the commonest outcome of the others."""
    trouble_arrived_at: Mapped[datetime | None]
    """When the last photo arrived that has a sick leaf, or that failed."""
    second_last_arrived_at: Mapped[datetime | None]
    """Of its sampled shots. Two of them have arrived since any moment up to this one."""
    has_old_date: Mapped[bool]
    alerts_are_held: Mapped[bool]


class DiseaseSummary(OfSurvey, Table):
    __tablename__ = "disease_summaries"

    disease: Mapped[str] = mapped_column(primary_key=True)
    leaves_affected: Mapped[int]
    sites: Mapped[int]
    incidence: Mapped[float | None]
    design_effect: Mapped[float | None]
    effective_leaves: Mapped[float | None]
    incidence_with_unidentified: Mapped[float | None]
    severity_mean_all_leaves_pct: Mapped[float | None]
    severity_mean_affected_leaves_pct: Mapped[float | None]
    severity_median_affected_leaves_pct: Mapped[float | None]
    severity_p90_affected_leaves_pct: Mapped[float | None]
    severity_index: Mapped[float | None]
    severity_histogram: Mapped[list[int] | None] = mapped_column(ARRAY(Integer))
    bundles_false_alarms: Mapped[float]
    has_three_leaves: Mapped[bool]
    leaf_id: Mapped[int | None] = mapped_column(BigInteger)
    seen_clearly: Mapped[bool]
    """It was named confidently, twice in one photo, or at three sites."""
    picked_by_a_person: Mapped[bool]
    """A person named it, or a targeted photo shows it."""
    distinct_leaves: Mapped[float | None]
    """The assessed leaves, with each site counted once."""
    bundle_id: Mapped[str]
    """Of the survey's bundles, the one with the most false alarms."""
    focus_limit: Mapped[float]
    """Some photo has a focus of it, if false alarms are below this share."""
    causes: Mapped[Names | None]
    cause_shares: Mapped[list[float] | None] = mapped_column(ARRAY(Double))
    likeliest_causes: Mapped[Names | None]
    leaves_in_sample: Mapped[int]
    corrected_incidence: Mapped[float | None]
    corrected_incidence_low: Mapped[float | None]
    corrected_incidence_high: Mapped[float | None]
    severity_effective_leaves: Mapped[float | None]
    """What `effective_leaves` is to the incidence, this is to the mean severity of all leaves."""


class ErrorSummary(Table):
    """Of a day's randomly drawn, reviewed leaves, how many a measure applies to and holds for."""

    __tablename__ = "error_summaries"

    field_id: Mapped[int] = part_of("fields.id", primary_key=True)
    day: Mapped[date] = mapped_column(primary_key=True)
    bundle: Mapped[str] = mapped_column(primary_key=True)
    measure: Mapped[str] = mapped_column(primary_key=True)
    leaves: Mapped[int]
    happened: Mapped[int]


def refresh(
    engine: Engine, quiet_for: timedelta = timedelta(), scanned: Collection[str] = ()
) -> None:
    """Store the sums of the days that changed, unless they are still changing.

    Then hold the alerts of the surveys that are complete. A scan that has ended names its fields in
    `scanned`, so that theirs need not settle first.
    """
    store_days(engine, quiet_for, wait=bool(scanned))
    with brief_transaction(engine) as connection:
        if _take_turn(connection, wait=bool(scanned)):
            held_alerts.hold(connection, scanned)


def store_days(
    engine: Engine, quiet_for: timedelta = timedelta(), wait: bool = False, field: str | None = None
) -> None:
    """Those of one field, or of all. Unless told to `wait`, it leaves them to whoever is at it."""
    changed = select(Change.field_id, Change.day).group_by(Change.field_id, Change.day)
    if field is not None:
        changed = changed.where(Change.field_id.in_(select(Field.id).where(Field.name == field)))
    with engine.connect() as connection:
        days = connection.execute(
            changed.having(func.max(Change.changed_at) <= func.now() - quiet_for)
        ).all()
    for field_id, day in days:
        with brief_transaction(engine) as connection:
            if not _take_turn(connection, wait):
                return
            # A change that commits after this statement stays noted.
            noted = delete(Change).where(Change.field_id == field_id, Change.day == day)
            if retractions := connection.scalars(noted.returning(Change.retracts)).all():
                connection.execute(_REPLACE, {"field": field_id, "day": day})
            if any(retractions):
                held_alerts.release(connection, field_id, day)


def _take_turn(connection: Connection, wait: bool) -> bool:
    """Whoever has the lock is doing the same work, and the views are right meanwhile."""
    if wait:
        connection.execute(select(func.pg_advisory_xact_lock(SUMMARY_LOCK)))
    return wait or bool(connection.scalar(select(func.pg_try_advisory_xact_lock(SUMMARY_LOCK))))


def rebuild(connection: Connection) -> None:
    """Date every photo and sum up every day again, after the rules for either have changed."""
    connection.execute(text(f"UPDATE {SCHEMA}.uploads SET day = day"))
    for retraction in connection.execute(
        select(Change.field_id, Change.day).where(Change.retracts)
    ):
        held_alerts.release(connection, *retraction)
    for table in (Change, SiteSummary, SurveySummary, DiseaseSummary, ErrorSummary):
        connection.execute(delete(table))
    for field_id, day in connection.execute(select(Upload.field_id, Upload.day).distinct()).all():
        connection.execute(_REPLACE, {"field": field_id, "day": day})
    held_alerts.hold(connection)


_REPLACE = text(
    "".join(
        f"""
        DELETE FROM {SCHEMA}.{kind}_summaries WHERE field_id = :field AND day = :day;
        INSERT INTO {SCHEMA}.{kind}_summaries
        SELECT * FROM {SCHEMA}.summarise_{kind}s(:field, :day);
        """
        for kind in ("site", "survey", "disease", "error")
    )
)
