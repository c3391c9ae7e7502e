"""Keeps the bucket and its record in step. Workers and beats all try, and one at a time does it."""

import logging
import time
from datetime import timedelta
from typing import NoReturn

from db.schema import holding_lock
from worker.errors import describe
from worker.services import Services
from worker.tidying.copies import measure_earlier_copies
from worker.tidying.removals import finish_deleting
from worker.tidying.retention import expire_copies

log = logging.getLogger(__name__)

TIDY_LOCK = 0x1EAF_0071
TIDY_EVERY_S = 600


def tidy_up(services: Services) -> None:
    with holding_lock(services.database, TIDY_LOCK, wait=False) as is_our_turn:
        if is_our_turn:
            measure_earlier_copies(services)
            finish_deleting(services)
            if days := services.settings.keep_photos_days:
                expire_copies(services, timedelta(days=days))


def keep_tidying_up(services: Services) -> NoReturn:
    while True:
        try:
            tidy_up(services)
        except Exception as error:  # Each step leaves the store whole, and the next round goes on.
            log.warning("cannot tidy up the bucket: %s", describe(error))
        time.sleep(TIDY_EVERY_S)
