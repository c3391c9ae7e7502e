"""The one way in for photos, whether a scan, a schedule, an event or a request brings them."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from itertools import islice

from db import fields
from db.jobs import deleted, uploads
from db.jobs.deleted import NO_RESTORING, Restoring
from db.jobs.uploads import (
    NOTHING_KNOWN,
    Assigned,
    Assignment,
    Enqueued,
    Order,
    Refusal,
    StoredObject,
)
from db.tables import PlacedBy, Priority
from errors import LeafscoutError
from worker.errors import QUEUE_OUTAGES, explain
from worker.fields import FieldRegistry, clean_name
from worker.ingest.discovery import find_in_bucket
from worker.ingest.flight_logs import admit_log, await_logs
from worker.ingest.key_patterns import read_key
from worker.jobs.bundles import ensure_active
from worker.jobs.rows import clock_and_offset
from worker.services import Services
from worker.storage import ORIGINALS

log = logging.getLogger(__name__)

CHUNK = 1000


@dataclass(frozen=True, kw_only=True)
class PhotoHints:
    """What the user says outright of a set of photos."""

    field: str | None = None
    camera: str | None = None
    method: str | None = None
    targeted: bool = False
    taken_at: datetime | None = None


def assignment_of(services: Services, hints: PhotoHints) -> Assignment:
    clock, offset_min = clock_and_offset(hints.taken_at)
    assignment = Assignment(
        camera=None if hints.camera is None else clean_name("a camera", hints.camera),
        method=hints.method,
        targeted=hints.targeted,
        given_clock=clock,
        given_offset_min=offset_min,
    )
    assignment = _placed(services, assignment, hints.field, PlacedBy.NAME)
    return NOTHING_KNOWN if assignment == NOTHING_KNOWN else assignment


def _placed(services: Services, known: Assignment, field: str | None, by: PlacedBy) -> Assignment:
    """In the named field or, with none, in the only one that has the camera."""
    if field is None and known.camera is None:
        return known
    with services.database.begin() as connection:
        if field is not None:
            return replace(
                known, field_id=FieldRegistry(connection).get_or_create(field).id, placed_by=by
            )
        holders = fields.fields_with_camera(connection, known.camera or "")
    return replace(known, field_id=holders[0], placed_by=by) if len(holders) == 1 else known


class Arrivals:
    def __init__(
        self,
        services: Services,
        assignment: Assignment,
        priority: Priority,
        run_id: int | None = None,
        restoring: Restoring = NO_RESTORING,
    ) -> None:
        self._services, self._assignment, self._restoring = services, assignment, restoring
        self._order = Order(bundle_id=ensure_active(services), priority=priority, run_id=run_id)
        self._assignment_for, self._is_field = cache(self._assign_names), cache(self._find_field)

    def admit(self, objects: Sequence[StoredObject]) -> Enqueued:
        """Once this returns, the jobs are in the ledger, and will be done even if Redis is away."""
        assigned = self._assign_all(self._undeleted(objects))
        uploaded = [each.name for each in objects if each.key.startswith(ORIGINALS)]
        with self._services.database.begin() as connection:
            if uploaded:
                uploads.forget_refusals(connection, uploaded)
            enqueued = uploads.enqueue(connection, assigned, self._order)
        if enqueued.videos:
            await_logs(self._services, enqueued.videos)
        if enqueued.new:
            log.info("queued", extra={"facts": {"jobs": sorted(enqueued.new)}})
        try:
            self._services.queue.send(sorted(enqueued.new))
        except QUEUE_OUTAGES as error:
            log.warning("the jobs wait for a worker's sweep: %s", explain(error))
        return enqueued

    def _undeleted(self, objects: Sequence[StoredObject]) -> list[StoredObject]:
        """A deleted photo's key is not even read, since it might name a field that was removed."""
        with self._services.database.begin() as connection:
            deleted.restore(connection, objects, self._restoring)
            staying = deleted.deleted_among(connection, objects)
        return [each for at, each in enumerate(objects) if at not in staying]

    def admit_all(self, url: str) -> int:
        """Admit each photo and video under an `s3://` URL, and return the number of files there."""
        found, count = find_in_bucket(self._services.storage, url), 0
        photos = iter(found.photos)
        while chunk := list(islice(photos, CHUNK)):
            self.admit(chunk)
            count += len(chunk)
        for flight_log in found.logs:
            admit_log(self._services, flight_log)
        return count + found.skipped.total()

    def refuse(self, refusal: Refusal) -> list[int]:
        with self._services.database.begin() as connection:
            return uploads.refuse(connection, refusal, self._assignment, self._order)

    def _assign_all(self, objects: Sequence[StoredObject]) -> list[Assigned]:
        """A photo that was moved out of a removed field must not make that field again."""
        names = [self._names_in(each.key) for each in objects]
        unknown = {field for field, _ in names if field and not self._is_field(field)}
        if unknown:
            with self._services.database.connect() as connection:
                for at in uploads.placed_among(connection, objects):
                    if names[at][0] in unknown:
                        names[at] = (None, None)
        return [
            (each, self._assignment_for(*named)) for each, named in zip(objects, names, strict=True)
        ]

    def _names_in(self, key: str) -> tuple[str | None, str | None]:
        is_own = key.startswith(ORIGINALS)
        return read_key([] if is_own else self._services.settings.key_patterns, key)

    def _find_field(self, name: str) -> bool:
        with self._services.database.connect() as connection, suppress(LeafscoutError):
            return FieldRegistry(connection).find(name) is not None
        return False

    def _assign_names(self, field: str | None, camera: str | None) -> Assignment:
        """A folder whose name cannot be used costs its photos only their field."""
        known = self._assignment
        try:
            if camera and not known.camera:
                known = replace(known, camera=clean_name("a camera", camera))
            if known.placed_by < PlacedBy.KEY:
                known = _placed(self._services, known, field, PlacedBy.KEY)
        except LeafscoutError as error:
            log.warning("a key's folder is ignored: %s", error)
        return known
