"""Gathers what the report and the live pages say of each field."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from sqlalchemy import Connection, Engine

from db.alerts import by_finding, open_alerts
from db.queries import evidence, surveys
from db.queries.evidence import Example, Ground, Specimen, Trouble
from db.queries.seasons import read_treated_diseases
from db.queries.stops import Stop, read_stops
from db.queries.surveys import Survey
from db.rows import Alert, FieldStatus
from reports import leaves
from reports.charts import SEASON
from reports.inlined import Inlined, inline_pictures
from reports.pictures import CropReader
from reports.treatments import SprayDay, by_day

DAYS = 10
LEAVES = 12
LEAVES_AN_ALERT = 3
NOTES_STAY = timedelta(days=14)
# Decoding takes most of a report's time, so its fields share this many photos.
PHOTOS_READ = 100
PHOTOS_SHOWN = 24
FEWEST_PHOTOS_SHOWN = 4


@dataclass(frozen=True, kw_only=True)
class Standing:
    """A field's line in the ranking."""

    status: FieldStatus
    alerts: list[Alert]
    """The open ones, the most urgent first."""

    @property
    def urgency(self) -> float:
        return self.alerts[0].urgency if self.alerts else self.status.urgency_without_alerts


@dataclass(frozen=True, kw_only=True)
class Allowance:
    """How many photos a section may draw on, besides those of its alerts, and show whole."""

    photos_read: int = 16
    photos_shown: int = 4


@dataclass(frozen=True, kw_only=True)
class Section:
    status: FieldStatus
    """As things stand now, whatever the day."""
    day: date | None
    """The past day that is shown, if any."""
    alerts: list[Alert]
    closed_alerts: list[Alert]
    """Those of the past day, or else those that were acknowledged lately."""
    acknowledged_days: dict[str, date]
    """Of the closed alerts that a person acknowledged, by their ids."""
    history: list[Survey]
    """All the field's surveys, the latest first."""
    surveys: list[Survey]
    """Those of the days that are reported on."""
    focus: Survey | None
    """The one that the figures and the leaves show."""
    sampled: Survey | None
    """The one that the map and the charts show: the focus, unless all its photos were targeted."""
    action_threshold_pct: float
    sprays: list[SprayDay]
    """Those of the season, the latest first."""
    ground: Ground | None
    troubles: list[Trouble]
    stops: list[Stop]
    specimens: dict[int, Specimen]
    """The leaves of the stops, by their ids."""
    worst_leaves: list[Specimen]
    photos: list[Example]
    """With only their sick leaves. The photo with the most comes first."""

    @property
    def findings(self) -> list[list[Alert]]:
        return by_finding(self.alerts)

    @property
    def closed_findings(self) -> list[list[Alert]]:
        return by_finding(self.closed_alerts)

    @property
    def days(self) -> list[date]:
        return sorted({each.counts.day for each in self.history})

    def survey_of(self, alert: Alert) -> Survey | None:
        of_day = (each for each in self.history if each.counts.day == alert.day)
        return next((each for each in of_day if each.counts.method == alert.method), None)

    def stop_of(self, finding: Sequence[Alert]) -> Stop | None:
        return next((each for each in self.stops if finding[0].alert_id in each.alert_ids), None)

    def leaves_at(self, stop: Stop) -> list[Specimen]:
        return [self.specimens[each] for each in stop.leaf_ids if each in self.specimens]

    def leaves_of(self, finding: Sequence[Alert]) -> list[Specimen]:
        """Its stop may have other diseases' leaves too."""
        alert, stop = finding[0], self.stop_of(finding)
        there = self.leaves_at(stop) if stop else []
        own = [
            each
            for each in there
            if each.leaf.leaf_id == alert.leaf_id or each.leaf.diagnosis == alert.disease
        ]
        return (own or there)[:LEAVES_AN_ALERT]


@dataclass(frozen=True, kw_only=True)
class OfflineSection(Section):
    standing: Standing
    inlined: Inlined


def read_standings(connection: Connection, fields: Collection[str] = ()) -> list[Standing]:
    """The most urgent first. With no field given, every field."""
    statuses, alerts = surveys.field_statuses(connection, fields), defaultdict(list)
    for alert in open_alerts(connection, fields):
        alerts[alert.field].append(alert)
    standings = (Standing(status=status, alerts=alerts[status.field]) for status in statuses)
    return sorted(standings, key=lambda each: -each.urgency)


def read_section(connection: Connection, name: str, day: date | None = None) -> Section | None:
    """A field on a past day or, with no day, as things stand. None if there is no such field."""
    statuses = surveys.field_statuses(connection, [name])
    return _section(connection, statuses[0], Allowance(), day=day) if statuses else None


def read_sections(
    database: Engine, days: Mapping[str, Collection[date] | None], read_crops: CropReader
) -> Iterator[OfflineSection]:
    """With their pictures, the most urgent first, each on its given days or on its latest."""
    with database.connect() as connection:
        standings = read_standings(connection, days) if days else []
    sick = sum(each.status.status == "disease_found" for each in standings)
    shown = PHOTOS_SHOWN // max(len(standings), 1)
    if shown < FEWEST_PHOTOS_SHOWN:
        shown = 0
    read = max(shown, min(PHOTOS_READ // max(sick, 1), 16), 1)

    def with_pictures(standing: Standing) -> OfflineSection:
        status = standing.status
        wanted = read if shown or status.status == "disease_found" else 0
        allowance = Allowance(photos_read=wanted, photos_shown=shown)
        # One snapshot keeps a field's figures consistent while workers go on committing.
        with database.connect().execution_options(isolation_level="REPEATABLE READ") as connection:
            section = _section(connection, status, allowance, days=days[status.field])
            whole = evidence.read_examples(connection, [e.photo.photo_id for e in section.photos])
        specimens = [*section.specimens.values(), *section.worst_leaves]
        inlined = inline_pictures(specimens, whole, read_crops)
        return OfflineSection(**vars(section), standing=standing, inlined=inlined)

    with ThreadPoolExecutor(3, "report") as threads:
        yield from threads.map(with_pictures, standings)


def _section(
    connection: Connection,
    status: FieldStatus,
    allowance: Allowance,
    day: date | None = None,
    days: Collection[date] | None = None,
) -> Section:
    """`days` chooses the surveys, and leaves the alerts and the stops as they stand now."""
    name = status.field
    history = surveys.read_surveys(connection, name)
    up_to_day = [each for each in history if each.counts.day <= (day or date.max)]
    latest = sorted(days or {each.counts.day for each in up_to_day})[-DAYS:]
    shown = [each for each in history if each.counts.day in latest]
    shown = surveys.with_date_doubts(connection, name, shown)
    focus = _focus([each for each in shown if day in (None, each.counts.day)], status)
    sampled = focus and next(
        (
            each
            for each in (focus, *history)
            if each.counts.sites and each.counts.day <= focus.counts.day
        ),
        focus,
    )
    alerts, closed_alerts = _alerts(surveys.alerts_of(connection, name), day)
    stops = read_stops(connection, name, day)
    specimens = _specimens(connection, stops, allowance)
    worst = _worst_photos(connection, name, focus, latest, allowance) if focus else []
    # The stops' photos are decoded anyway, and others get what is left of the allowance.
    used = {each.photo.photo_id for each in specimens}
    room = max(allowance.photos_read - len(used), allowance.photos_shown)
    others = [each for each in worst if each not in used][:room]
    chosen = [each for each in worst if each in used or each in others]
    examples = evidence.read_examples(connection, chosen, sick_only=True)
    by_photo = {each.photo.photo_id: each for each in examples}
    photos = examples[: allowance.photos_shown]
    season_start = (day or (focus.counts.day if focus else date.min + SEASON)) - SEASON
    return Section(
        status=status,
        day=day,
        alerts=alerts,
        closed_alerts=closed_alerts,
        acknowledged_days=surveys.acknowledged_days(
            connection, name, [each.alert_id for each in closed_alerts]
        ),
        history=history,
        surveys=shown,
        focus=focus,
        sampled=sampled,
        action_threshold_pct=surveys.action_threshold_pct(connection, name),
        sprays=by_day(read_treated_diseases(connection, name, season_start, day or date.max)),
        ground=evidence.read_ground(connection, name, sampled.counts.day) if sampled else None,
        troubles=evidence.photo_troubles(connection, name, latest),
        stops=stops,
        specimens={each.leaf.leaf_id: each for each in specimens},
        worst_leaves=[
            by_photo[leaf.photo_id].only(leaf)
            for leaf in leaves.worst((leaf for each in examples for leaf in each.leaves), LEAVES)
        ],
        photos=sorted(photos, key=lambda each: -len(each.leaves)),
    )


def _focus(candidates: Sequence[Survey], status: FieldStatus) -> Survey | None:
    """The survey behind the field's status, or else the latest, if it has a photo to show."""
    return min(
        candidates,
        key=lambda each: (
            not each.counts.photos_done,
            (each.counts.day, each.counts.method) != (status.day, status.method),
        ),
        default=None,
    )


def _alerts(alerts: Sequence[Alert], day: date | None) -> tuple[list[Alert], list[Alert]]:
    """The open and the closed ones to show."""
    lately = datetime.now(UTC) - NOTES_STAY
    if day:
        shown = [each for each in alerts if each.day == day]
    else:
        shown = [each for each in alerts if each.open or (each.acknowledged_at or lately) > lately]
    return [each for each in shown if each.open], [each for each in shown if not each.open]


def _specimens(
    connection: Connection, stops: Sequence[Stop], allowance: Allowance
) -> list[Specimen]:
    """However small the allowance, an alert's stop gets its leaves."""
    pictured = (each for each in stops if each.alert_ids or each.stop <= allowance.photos_read)
    return evidence.read_specimens(
        connection, [leaf for each in pictured for leaf in each.leaf_ids]
    )


def _worst_photos(
    connection: Connection, name: str, focus: Survey, days: Sequence[date], allowance: Allowance
) -> list[int]:
    if not allowance.photos_read:
        return []
    among = [focus.counts.day]
    if focus.counts.photos_done < allowance.photos_shown:
        # A field's many small surveys give up their photos together.
        among = [each for each in days if each <= focus.counts.day]
    return evidence.worst_photos(connection, name, among, allowance.photos_read)
