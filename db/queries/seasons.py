"""Reads what the views say of treatments and trials."""

from collections.abc import Collection
from datetime import date
from typing import NamedTuple

from sqlalchemy import Connection

from db.rows import read_rows


class TreatedDisease(NamedTuple):
    """Of `report.treatment_diseases`."""

    treatment_id: int
    field: str
    day: date
    product: str
    dose: str | None
    note: str | None
    disease: str
    method: str | None
    day_before: date | None
    day_after: date | None
    not_compared_reason: str | None
    incidence_before: float | None
    incidence_before_low: float | None
    incidence_before_high: float | None
    incidence_after: float | None
    incidence_after_low: float | None
    incidence_after_high: float | None
    trend: str | None
    severity_before_pct: float | None
    severity_before_low_pct: float | None
    severity_before_high_pct: float | None
    severity_after_pct: float | None
    severity_after_low_pct: float | None
    severity_after_high_pct: float | None
    provisional: bool
    severity_is_estimate: bool | None


class TrialEntry(NamedTuple):
    """Of `report.trials`."""

    trial: str
    planted_on: date | None
    disease: str
    method: str
    bundle: str
    variety: str | None
    treatment: str | None
    plots: int
    plots_left_out: int
    first_day: date | None
    last_day: date | None
    audpc: float | None
    audpc_low: float | None
    audpc_high: float | None
    p_value: float | None
    clearly_worse: bool | None
    not_compared_reason: str | None
    provisional: bool
    severity_is_estimate: bool


def read_treatments(connection: Connection, fields: Collection[str] = ()) -> list[TreatedDisease]:
    """Each with its figures for any disease. With no field given, every field's."""
    chosen = "SELECT * FROM report.treatments WHERE :all OR field = ANY(:fields)"
    return read_rows(connection, TreatedDisease, chosen, all=not fields, fields=list(fields))


def read_treated_diseases(
    connection: Connection, field: str, first_day: date, last_day: date
) -> list[TreatedDisease]:
    """A field's treatments, the latest first, for any disease and for each one that was found."""
    chosen = """
        SELECT * FROM report.treatment_diseases
        WHERE field = :field AND day BETWEEN :first AND :last AND (found OR disease = 'any_disease')
        ORDER BY day DESC, lower(product), disease <> 'any_disease', incidence_before DESC, disease
    """
    return read_rows(
        connection, TreatedDisease, chosen, field=field, first=first_day, last=last_day
    )


def read_trials(connection: Connection, fields: Collection[str]) -> list[TrialEntry]:
    """The trials that these plots were last planted for, by any disease and each one found."""
    chosen = """
        SELECT t.* FROM (
            SELECT DISTINCT trial, planted_on FROM leafscout.trial_members
            WHERE field = ANY(:fields) AND designed AND is_latest
        ) own
        CROSS JOIN LATERAL (
            SELECT * FROM report.trials
            WHERE trial = own.trial AND planted_on IS NOT DISTINCT FROM own.planted_on AND designed
                AND (found OR disease = 'any_disease')
            OFFSET 0
        ) t
        ORDER BY t.trial, t.planted_on, disease <> 'any_disease', disease, audpc, variety, treatment
    """
    return read_rows(connection, TrialEntry, chosen, fields=list(fields))
