"""What other programs may ask for, over HTTP or as a Celery task."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from db.jobs.deleted import deleted_among
from db.jobs.uploads import StoredObject
from db.tables import Priority
from errors import LeafscoutError
from models.photo.files import is_flight_log
from worker.ingest.arrivals import Arrivals, PhotoHints, assignment_of
from worker.ingest.discovery import logs_beside
from worker.ingest.flight_logs import admit_log
from worker.services import Services
from worker.storage import Storage, is_reserved

MOST_KEYS = 1000
LONGEST_KEY = 1024
Key = Annotated[str, Field(min_length=1, max_length=LONGEST_KEY, pattern=r"^[^\x00]*$")]


class ForbiddenError(LeafscoutError):
    pass


class InBucket(BaseModel):
    model_config = ConfigDict(extra="forbid", str_max_length=LONGEST_KEY)

    bucket: str | None = Field(default=None, description="By default, the first source bucket.")


class KeysRequest(InBucket):
    keys: list[Key] = Field(min_length=1, max_length=MOST_KEYS, description="Not URL-encoded.")
    field: str | None = None
    camera: str | None = Field(default=None, description="A fixed camera's name.")
    method: Literal["drone", "fixed_camera", "handheld"] | None = None
    targeted: bool = False
    taken_at: datetime | None = Field(
        default=None,
        gt=datetime(1990, 1, 1),
        lt=datetime(2100, 1, 1),
        description="Overrules the photos' own. With no offset, it is in the field's time zone.",
    )


def source_buckets(services: Services) -> list[str]:
    return services.settings.source_buckets or [services.storage.bucket]


def permitted_bucket(services: Services, bucket: str | None, keys: list[str]) -> str:
    allowed = source_buckets(services)
    if bucket is not None and bucket not in allowed:
        raise ForbiddenError(f"the bucket {bucket} is not among LEAFSCOUT_SOURCE_BUCKETS")
    for key in keys:
        if is_reserved(key):
            raise ForbiddenError(f"the key {key} is leafscout's own, or is outside the bucket")
    return bucket or allowed[0]


def enqueue_keys(services: Services, request: KeysRequest) -> list[int]:
    """Each key's job. If any object is missing or was deleted, none is queued."""
    bucket, objects = permitted_bucket(services, request.bucket, request.keys), []
    for key in request.keys:
        if not (stored := services.storage.current(bucket, key)):
            raise LeafscoutError(f"there is no object s3://{bucket}/{key}")
        objects.append(_video_for(services.storage, stored))
    hints = PhotoHints(**request.model_dump(exclude={"bucket", "keys"}))
    with services.database.connect() as connection:
        if deleted := deleted_among(connection, objects):
            name = objects[min(deleted)].name
            raise LeafscoutError(f"{name} was deleted: `leafscout scan --restore` brings it back")
    jobs = Arrivals(services, assignment_of(services, hints), Priority.UPLOAD).admit(objects).jobs
    for stored in set(objects):
        for flight_log in logs_beside(services.storage, stored):
            admit_log(services, flight_log)
    return jobs


def _video_for(storage: Storage, stored: StoredObject) -> StoredObject:
    """A flight log's key stands for the video beside it, and any other key for itself."""
    if not is_flight_log(stored.key):
        return stored
    if video := next((it for it in storage.beside(stored.bucket, stored.key) if it.is_video), None):
        return video
    return stored
