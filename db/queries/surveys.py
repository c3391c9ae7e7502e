"""Reads a field's surveys from the `report` views."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

from sqlalchemy import Connection, text

from db.rows import Alert, FieldStatus, SurveyCounts, SurveyDisease, read_rows


class DateDoubt(NamedTuple):
    """How many of a survey's photos have this `date_doubt`."""

    day: date
    method: str
    date_doubt: str
    photos: int


@dataclass(frozen=True, kw_only=True)
class Survey:
    counts: SurveyCounts
    any_disease: SurveyDisease
    found: list[SurveyDisease]
    """Each disease that was seen, the commonest first."""
    date_doubts: Sequence[DateDoubt] = ()
    """`with_date_doubts` reads them."""


def field_statuses(connection: Connection, fields: Collection[str] = ()) -> list[FieldStatus]:
    """Postgres reads `IN` with one name as `=`, and looks at no other field."""
    statuses = f"""
        SELECT * FROM leafscout.judged_fields {"WHERE field IN :fields" if fields else ""}
        ORDER BY field
    """
    return read_rows(connection, FieldStatus, statuses, fields=tuple(fields))


def alerts_of(connection: Connection, field: str) -> list[Alert]:
    """Closed ones too, the most urgent first."""
    alerts = "SELECT * FROM report.alerts WHERE field = :field ORDER BY urgency DESC, day DESC"
    return read_rows(connection, Alert, f"{alerts}, alert_id", field=field)


def acknowledged_days(connection: Connection, field: str, ids: Collection[str]) -> dict[str, date]:
    """By alert id, in the field's time zone. Python may not know every zone that Postgres does."""
    days = text("""
        SELECT alert_id, (acknowledged_at AT TIME ZONE time_zone)::date
        FROM leafscout.alert_states, leafscout.fields
        WHERE alert_id = ANY(:ids) AND acknowledged_at IS NOT NULL AND name = :field
    """)
    return dict(connection.execute(days, {"field": field, "ids": list(ids)}).all())


def action_threshold_pct(connection: Connection, field: str) -> float:
    threshold = text("SELECT action_threshold_pct FROM leafscout.fields WHERE name = :field")
    return connection.scalars(threshold, {"field": field}).one()


def read_surveys(connection: Connection, field: str) -> list[Survey]:
    """The latest first."""
    diseases = """
        SELECT * FROM report.survey_diseases
        WHERE field = :field AND (leaves_affected > 0 OR disease = 'any_disease')
        ORDER BY incidence DESC, disease
    """
    by_survey: dict[tuple[date, str], dict[str, SurveyDisease]] = defaultdict(dict)
    for row in read_rows(connection, SurveyDisease, diseases, field=field):
        by_survey[row.day, row.method][row.disease] = row
    surveys = "SELECT * FROM report.surveys WHERE field = :field ORDER BY day DESC, method"
    return [
        Survey(
            counts=counts,
            any_disease=by_survey[counts.day, counts.method].pop("any_disease"),
            found=list(by_survey[counts.day, counts.method].values()),
        )
        for counts in read_rows(connection, SurveyCounts, surveys, field=field)
    ]


def with_date_doubts(connection: Connection, field: str, surveys: Sequence[Survey]) -> list[Survey]:
    """It reads each of their photos, so it is not for a field's whole history."""
    doubted = """
        SELECT day, method, date_doubt, count(*) AS photos FROM leafscout.counted_photos
        WHERE field = :field AND day = ANY(:days) AND date_doubt IS NOT NULL AND state = 'done'
        GROUP BY day, method, date_doubt ORDER BY date_doubt
    """
    days = [each.counts.day for each in surveys]
    doubts: dict[tuple[date, str], list[DateDoubt]] = defaultdict(list)
    for doubt in read_rows(connection, DateDoubt, doubted, field=field, days=days):
        doubts[doubt.day, doubt.method].append(doubt)
    return [
        replace(each, date_doubts=doubts[each.counts.day, each.counts.method]) for each in surveys
    ]
