"""Builds a report from the database and the bucket, and writes one each morning."""

import logging
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import date, datetime, time, timedelta
from functools import partial

from tzlocal import get_localzone

from db import alerts, summaries
from db.fields import field_names
from db.queries.seasons import read_trials
from reports.page import render_page
from reports.sections import OfflineSection, read_sections
from worker.originals import read_crops
from worker.services import Services
from worker.storage import REPORTS

log = logging.getLogger(__name__)


def sections_of(
    services: Services, days: Mapping[str, Collection[date] | None]
) -> Iterator[OfflineSection]:
    """With no field given, every field."""
    summaries.refresh(services.database)
    with services.database.connect() as connection:
        days = days or dict.fromkeys(field_names(connection))
    return read_sections(services.database, days, partial(read_crops, services.storage))


def page_of(services: Services, sections: Iterable[OfflineSection], made_at: datetime) -> str:
    """The sections' report, with the trials that their fields are plots of."""
    shown = list(sections)
    with services.database.connect() as connection:
        trials = read_trials(connection, [each.status.field for each in shown])
    return render_page(shown, made_at, trials)


def last_due(at: time, now: datetime) -> datetime:
    """A time that daylight saving skips comes an hour later; one that it repeats, once."""
    today, yesterday = (
        datetime.combine(now.date() - timedelta(days=ago), at, now.tzinfo) for ago in (0, 1)
    )
    return today if today.timestamp() <= now.timestamp() else yesterday


def write_if_due(services: Services) -> None:
    """A morning that was missed is made up for at once."""
    settings = services.settings
    now = datetime.now(settings.report_time_zone or get_localzone())
    due_at = last_due(settings.report_at, now)
    with services.database.begin() as connection:
        if not alerts.claim_report(connection, due_at):
            return
        page = page_of(services, sections_of(services, {}), now)
        for name in (due_at.date(), "latest"):
            services.storage.put_page(f"{REPORTS}{name}.html", page)
    log.info("wrote s3://%s/%s%s.html", services.storage.bucket, REPORTS, due_at.date())
