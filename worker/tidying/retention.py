"""Removes the copies of photos that have had their time, and keeps the crops that still matter."""

import logging
from collections.abc import Sequence
from datetime import date, timedelta
from functools import cache

from db.tidying import copies
from db.tidying.kept_leaves import Boxes, boxes_behind_alerts, reviewed_boxes
from reports.pictures import Window
from worker.kept_crops import pack_crops
from worker.originals import original_pixels
from worker.services import Services
from worker.storage import Storage, crops_key, original_key
from worker.tidying.copies import delete_originals

log = logging.getLogger(__name__)


def expire_copies(services: Services, kept_for: timedelta) -> None:
    @cache
    def alerted(field: str, day: date) -> Boxes:
        with services.database.connect() as connection:
            return boxes_behind_alerts(connection, field, day)

    last = None
    while True:
        with services.database.connect() as connection:
            if not (old := copies.older_than(connection, kept_for, last)):
                return
            boxes = reviewed_boxes(connection, [copy.sha256 for copy in old])
        sizes = {}
        for copy in old:
            if copy.field and copy.day:
                boxes[copy.sha256] += alerted(copy.field, copy.day).get(copy.sha256, [])
            if (size := _keep_crops(services.storage, copy.sha256, boxes[copy.sha256])) is not None:
                sizes[copy.sha256] = size
        with services.database.begin() as connection:
            hashes = copies.take_outlived(connection, sizes, kept_for)
            delete_originals(services.storage, connection, hashes)
            copies.note_expired(connection, {sha256: sizes[sha256] for sha256 in hashes})
        log.info("removed %d copies of photos for their age", len(hashes))
        last = old[-1]


def _keep_crops(storage: Storage, sha256: str, boxes: Sequence[Window]) -> int | None:
    """Returns their size, or None if the photo is there and must wait until it can be read."""
    if not boxes:
        return 0
    if (pixels := original_pixels(storage, sha256)) is not None:
        storage.keep(crops_key(sha256), packed := pack_crops(pixels, boxes))
        return len(packed)
    if storage.size(original_key(sha256)) is not None:
        log.warning("the copy %s cannot be read, so it is kept", sha256)
        return None
    # An earlier round was cut short after it had deleted the photo.
    return storage.size(crops_key(sha256)) or 0
