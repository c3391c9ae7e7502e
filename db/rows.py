"""The views' rows, as types. `db/sql/9_comments.sql` says what each column holds."""

from datetime import date, datetime
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection, text

Typed = TypeVar("Typed", bound=NamedTuple)
Outline = list[list[int]]


def read_rows(
    connection: Connection, kind: type[Typed], query: str, /, **values: Any
) -> list[Typed]:
    """Each row gives the columns that `kind` names."""
    rows = connection.execute(text(query), values).columns(*kind._fields)
    return list(map(kind._make, rows))


class FieldStatus(NamedTuple):
    """Of `leafscout.judged_fields`, which is `report.field_status` without the alerts."""

    field: str
    status: str
    last_survey_day: date | None
    days_since_survey: int | None
    day: date | None
    method: str | None
    worst_finding: str | None
    likeliest_causes: list[str] | None
    incidence: float | None
    incidence_high: float | None
    worst_incidence: float | None
    leaves: int | None
    leaves_assessed: int | None
    urgency_without_alerts: float
    photos_done: int
    photos_failed: int
    photos_waiting: int
    last_result_at: datetime | None
    synthetic: bool
    inconclusive_reason: str | None


class Alert(NamedTuple):
    """The whole of `report.alerts`, which the webhook posts. An overdue one has no figures."""

    alert_id: str
    field: str
    day: date
    method: str | None
    kind: str
    disease: str | None
    open: bool
    urgency: float
    incidence: float | None
    incidence_low: float | None
    incidence_high: float | None
    leaves_affected: int | None
    leaves_assessed: int | None
    photos_done: int | None
    photos_failed: int | None
    photos_waiting: int | None
    leaf_id: int | None
    photo_id: int | None
    photo: str | None
    camera: str | None
    latitude: float | None
    longitude: float | None
    settled: bool
    sent_at: datetime | None
    acknowledged_at: datetime | None
    note: str | None
    synthetic: bool
    unlikely_date: bool
    refusal: str | None
    held: bool
    likeliest_causes: list[str] | None


class SurveyCounts(NamedTuple):
    """Of `report.surveys`."""

    day: date
    method: str
    status: str
    photos_done: int
    photos_failed: int
    photos_waiting: int
    photos_targeted: int
    sites: int
    leaves: int
    leaves_diagnosed: int
    leaves_diseased: int
    leaves_uncertain: int
    leaves_not_tomato: int
    leaves_unusable: int
    provisional: bool
    inconclusive: bool
    inconclusive_reason: str | None
    synthetic: bool
    bundle: str


class SurveyDisease(NamedTuple):
    """Of `report.survey_diseases`. It has no incidence if no leaf was assessed."""

    day: date
    method: str
    disease: str
    leaves_affected: int
    leaves_assessed: int
    incidence: float | None
    incidence_low: float | None
    incidence_high: float | None
    severity_mean_all_leaves_pct: float | None
    severity_mean_affected_leaves_pct: float | None
    severity_histogram: list[int] | None
    likeliest_causes: list[str] | None
    leaves_in_sample: int
    corrected_incidence: float | None
    corrected_incidence_low: float | None
    corrected_incidence_high: float | None
    severity_is_estimate: bool


class Site(NamedTuple):
    """Of `report.sites`, or a camera that sent no photo."""

    site: str | None
    camera: str | None
    bay: str | None
    latitude: float | None
    longitude: float | None
    incidence: float | None
    leaves_assessed_a_photo: float | None


class DonePhoto(NamedTuple):
    """Of `report.photos`, for a photo that has its result."""

    photo_id: int
    field: str
    day: date
    photo: str
    taken_at_is_upload_time: bool
    latitude: float | None
    longitude: float | None
    width: int
    height: int
    camera: str | None
    bay: str | None
    targeted: bool
    synthetic: bool
    sha256: str
    advice: str | None


class LeafRow(NamedTuple):
    """Of `report.leaves`."""

    leaf_id: int
    photo_id: int
    field: str
    day: date
    photo: str
    sha256: str
    outcome: str
    diagnosis: str | None
    confidence: float
    ranked: list[tuple[str, float]]
    severity_pct: float | None
    severity_is_estimate: bool
    reviewed: bool
    model_finding: str
    note: str | None
    x0: int
    y0: int
    x1: int
    y1: int
    outline: Outline
    candidates: list[str] | None


class LesionRow(NamedTuple):
    """Of `report.lesions`."""

    leaf_id: int
    photo_id: int
    outline: Outline
