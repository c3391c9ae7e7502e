"""Open alerts, and the record of which were sent, refused or acknowledged."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, func, select, text
from sqlalchemy.dialects.postgresql import insert

from db.rows import Alert, read_rows
from db.tables import AlertState, Field, MorningReport

UNNAMED = ("any_disease", "unidentified")


def open_alerts(connection: Connection, fields: Collection[str] = ()) -> list[Alert]:
    """The most urgent first."""
    query = f"""
        SELECT * FROM report.alerts WHERE open {"AND field IN :fields" if fields else ""}
        ORDER BY urgency DESC, day DESC, alert_id
    """
    return read_rows(connection, Alert, query, fields=tuple(fields))


def by_finding(alerts: Sequence[Alert]) -> list[list[Alert]]:
    """One list for each field and finding, the most urgent first.

    Alerts for any disease and for unidentified leaves follow those of the most urgent disease that
    their survey names, since they are most often the same outbreak.
    """
    findings: dict[tuple[str, str], list[Alert]] = {}
    named_by_survey: dict[object, str] = {}
    for alert in sorted(alerts, key=lambda each: each.disease in UNNAMED):
        survey = (alert.field, alert.day, alert.method)
        if alert.disease is None:
            finding = alert.kind
        elif alert.disease in UNNAMED:
            finding = named_by_survey.get(survey, "any_disease")
        else:
            finding = alert.disease
            named_by_survey.setdefault(survey, finding)
        findings.setdefault((alert.field, finding), []).append(alert)
    return sorted(findings.values(), key=lambda finding: -max(each.urgency for each in finding))


def unsent_findings(connection: Connection) -> list[list[Alert]]:
    """The alerts of each message that is due. Those that were refused come last, in turn."""
    settled = [each for each in open_alerts(connection) if each.settled and not each.synthetic]
    due = [unsent for finding in by_finding(settled) if (unsent := _not_yet_sent(finding))]
    refused = text("""
        SELECT alert_id, date_part('epoch', refused_at) FROM leafscout.alert_states
        WHERE refused_at IS NOT NULL
    """)
    refused_at: dict[str, float] = dict(connection.execute(refused).all())
    return sorted(due, key=lambda finding: refused_at.get(finding[0].alert_id, 0))


def _not_yet_sent(finding: Sequence[Alert]) -> list[Alert]:
    """A survey's finding is sent once, even if its later photos raise more alerts for it."""
    sent = {
        (each.day, each.method)
        for each in finding
        if each.sent_at and each.disease == finding[0].disease
    }
    return [each for each in finding if not each.sent_at and (each.day, each.method) not in sent]


def claim_sending(connection: Connection, finding: Sequence[Alert]) -> bool:
    """Mark the alerts as sent, and return False if they all had been or their field is gone.

    Other senders wait for this transaction, and its failure undoes the claim.
    """
    sent = {"sent_at": func.now(), "refused_at": None, "refusal": None}
    ids = [each.alert_id for each in finding]
    # A merge gives alerts new ids. This waits for one that is under way, and holds off the next.
    field = select(Field.id).where(Field.name == finding[0].field)
    if connection.scalar(field.with_for_update(key_share=True, read=True)) is None:
        return False
    return _set_state(connection, ids, sent, only_if=AlertState.sent_at.is_(None))


def note_refusal(connection: Connection, finding: Sequence[Alert], cause: str) -> None:
    refused = {"refused_at": func.now(), "refusal": cause}
    ids = [each.alert_id for each in finding]
    _set_state(connection, ids, refused, only_if=AlertState.sent_at.is_(None))


def refused_alerts(connection: Connection) -> list[Alert]:
    """The open ones that the webhook has not taken. It reads the view only if there may be any."""
    ever = text("SELECT EXISTS (SELECT FROM leafscout.alert_states WHERE refusal IS NOT NULL)")
    if not connection.scalar(ever):
        return []
    return [alert for alert in open_alerts(connection) if alert.refusal]


def acknowledge(
    connection: Connection, alert_ids: Collection[str], note: str | None, field: str | None = None
) -> set[str]:
    """Returns those of the ids that are alerts. With their `field`, it reads no other field's."""
    known = text("""
        SELECT alert_id FROM report.alerts
        WHERE alert_id = ANY(:ids) AND (:field IS NULL OR field = :field)
    """)
    found = set(connection.scalars(known, {"ids": list(alert_ids), "field": field}))
    if found:
        noted = {} if note is None else {"note": note}
        _set_state(connection, found, {"acknowledged_at": func.now(), **noted})
    return found


def _set_state(
    connection: Connection, alert_ids: Collection[str], values: dict[str, Any], only_if: Any = None
) -> bool:
    # One order for everyone keeps two writers from deadlocking.
    setting = insert(AlertState).values(
        [{"alert_id": each, **values} for each in sorted(alert_ids)]
    )
    setting = setting.on_conflict_do_update(index_elements=["alert_id"], set_=values, where=only_if)
    return connection.scalar(setting.returning(AlertState.alert_id)) is not None


def claim_report(connection: Connection, due_at: datetime) -> bool:
    """As `claim_sending`, for the morning report."""
    claiming = insert(MorningReport).values(due_at=due_at).on_conflict_do_nothing()
    return connection.scalar(claiming.returning(MorningReport.due_at)) is not None
