"""Understands the bucket notifications of AWS, EventBridge, MinIO, Ceph and SeaweedFS."""

import logging
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any
from urllib.parse import unquote_plus

from pydantic import AliasPath, AwareDatetime, BaseModel, Field, Json, TypeAdapter, ValidationError

from db.jobs.uploads import NOTHING_KNOWN, StoredObject
from db.tables import Priority
from models.photo.files import FLIGHT_LOG, skipped_as
from worker.ingest.arrivals import Arrivals
from worker.ingest.flight_logs import admit_log
from worker.ingest.requests import Key, source_buckets
from worker.services import Services
from worker.storage import OWN_FOLDERS, Storage, stored_object

log = logging.getLogger(__name__)

SEAWEED_BUCKETS = "/buckets/"
KEY = TypeAdapter[str](Key)


class Record(BaseModel):
    source: str = Field(alias="eventSource")
    name: str = Field(alias="eventName")
    time: AwareDatetime | None = Field(default=None, alias="eventTime")
    bucket: str = Field(validation_alias=AliasPath("s3", "bucket", "name"))
    key: str = Field(validation_alias=AliasPath("s3", "object", "key"))
    etag: str = Field(
        default="", max_length=200, validation_alias=AliasPath("s3", "object", "eTag")
    )


class EventBridgeDetail(BaseModel):
    bucket: str = Field(default="", validation_alias=AliasPath("bucket", "name"))
    key: str = Field(default="", validation_alias=AliasPath("object", "key"))
    etag: str = Field(default="", max_length=200, validation_alias=AliasPath("object", "etag"))


class Notification(BaseModel):
    """Each sender fills in only its own fields."""

    records: list[Record] | None = Field(default=None, alias="Records")
    wrapped: Json["Notification"] | None = Field(default=None, alias="Message", description="SNS")
    detail_type: str = Field(default="", alias="detail-type", description="EventBridge")
    detail: EventBridgeDetail | None = Field(default=None, description="EventBridge")
    time: AwareDatetime | None = Field(default=None, description="EventBridge")
    test: str = Field(default="", alias="Event", description="AWS's test event")
    event_type: str = Field(default="", description="SeaweedFS")
    key: str = Field(default="", description="SeaweedFS")
    message: dict[str, Any] | None = Field(default=None, description="SeaweedFS")


@dataclass(frozen=True)
class Created:
    bucket: str
    key: Key
    etag: str = ""
    time: datetime | None = None
    may_be_encoded: bool = False
    """Set if the sender does not say whether it URL-encodes its keys."""


def created_objects(notification: Notification) -> list[Created]:
    if notification.wrapped:
        return created_objects(notification.wrapped)
    if notification.event_type in ("create", "update", "rename"):
        return _seaweed(notification)
    if notification.detail_type == "Object Created" and (detail := notification.detail):
        time = notification.time
        return [Created(detail.bucket, detail.key, detail.etag, time, may_be_encoded=True)]
    if not (notification.records or notification.event_type):
        kind = notification.detail_type or notification.test or "unknown format"
        log.warning("ignoring a message that tells of no upload: %r", kind)
    return [
        # Only Ceph leaves its keys as they are.
        Created(
            each.bucket,
            each.key if each.source.startswith("ceph") else unquote_plus(each.key),
            each.etag,
            each.time,
        )
        for each in notification.records or []
        if "ObjectCreated" in each.name
    ]


def _seaweed(notification: Notification) -> list[Created]:
    path, message = notification.key, notification.message or {}
    if notification.event_type == "rename" and isinstance(message.get("new_entry"), dict):
        path = f"{message.get('new_parent_path')}/{message['new_entry'].get('name')}"
    # In a bucket that keeps versions, each is a file in a folder beside its key.
    folder, _, _ = path.rpartition("/")
    path = folder.removesuffix(".versions") if folder.endswith(".versions") else path
    bucket, _, key = path.removeprefix(SEAWEED_BUCKETS).partition("/")
    return [Created(bucket, key)] if path.startswith(SEAWEED_BUCKETS) else []


def enqueue_created(services: Services, notification: Notification) -> list[int]:
    """The jobs of the notification's photos and videos.

    Other buckets' events are dropped rather than refused: a sender would repeat them for ever.
    """
    objects: list[StoredObject] = []
    logs: list[StoredObject] = []
    for each in created_objects(notification):
        if each.bucket not in source_buckets(services):
            log.warning("ignoring %r: it is not among LEAFSCOUT_SOURCE_BUCKETS", each.bucket)
            continue
        if not _is_storable(each):
            log.warning("ignoring %r: no object can have this key or ETag", each.key)
            continue
        if each.may_be_encoded:
            each = _as_stored(services.storage, each)
        kind = skipped_as(each.key)
        if each.key.startswith(OWN_FOLDERS) or kind not in (None, FLIGHT_LOG):
            continue
        found = logs if kind else objects
        if each.etag:
            time = each.time or datetime.now(UTC)
            found.append(stored_object(each.bucket, each.key, each.etag, time))
        elif stored := services.storage.current(each.bucket, each.key):
            found.append(stored)
    jobs = Arrivals(services, NOTHING_KNOWN, Priority.UPLOAD).admit(objects).jobs if objects else []
    for flight_log in logs:
        admit_log(services, flight_log)
    return jobs


def _is_storable(created: Created) -> bool:
    try:
        KEY.validate_python(created.key)
    except ValidationError:
        return False
    return created.etag.isprintable()


def _as_stored(storage: Storage, created: Created) -> Created:
    """The bucket shows whether `a+b.jpg` means itself or `a b.jpg`."""
    decoded = replace(created, key=unquote_plus(created.key))
    if decoded == created or not _is_storable(decoded):
        return created
    if not (if_decoded := storage.current(created.bucket, decoded.key)):
        return created
    if if_decoded.version == created.etag or not storage.current(created.bucket, created.key):
        return decoded
    return created
