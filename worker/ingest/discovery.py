"""Finds the photos in a folder or under an S3 URL, and puts local ones in the bucket."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Generic, TypeVar

from db.jobs.deleted import Restoring
from db.jobs.uploads import Refusal, StoredObject
from errors import LeafscoutError
from errors.failures import FailureKind
from models.errors import UnreadablePhotoError
from models.photo.files import names_under, skipped_as
from models.photo.limits import read_within_limit
from worker.services import Services
from worker.storage import Storage, original_key, split_url
from worker.tidying.copies import keep_uploaded

Source = Path | StoredObject | Refusal
Kind = TypeVar("Kind", bound=Source, covariant=True)


@dataclass(frozen=True)
class Found(Generic[Kind]):
    photos: Iterable[Kind]
    """A list for a folder. For a bucket, which may hold millions, a stream."""
    skipped: Counter[str]
    """Files that are no colour photos, by kind. Complete once `photos` has been read."""


def find_in_bucket(storage: Storage, url: str) -> Found[StoredObject]:
    bucket, path = split_url(url)
    skipped: Counter[str] = Counter()

    def photos() -> Iterator[StoredObject]:
        for stored in storage.listing(bucket, path):
            named_outright = stored.key == path and not path.endswith("/")
            if not named_outright and (kind := skipped_as(stored.key[len(path) :].lstrip("/"))):
                skipped[kind] += 1
            else:
                yield stored

    return Found(photos(), skipped)


def find_on_disk(path: Path) -> Found[Source]:
    """A file that is named outright is taken for a photo, whatever it is called."""
    if not path.exists():
        raise LeafscoutError(f"{path} does not exist")
    top = path.resolve()
    photos: list[Source] = [] if top.is_dir() else [top]
    skipped: Counter[str] = Counter()

    def unreadable(error: OSError) -> None:
        photos.append(
            Refusal(
                name=_spelt(error.filename),
                reason=FailureKind.UNREADABLE_FILE.reason(error.strerror),
            )
        )

    for name in names_under(top, unreadable) if top.is_dir() else ():
        if kind := skipped_as(name):
            skipped[kind] += 1
        else:
            photos.append(top / name)
    return Found(photos, skipped)


def store(services: Services, restoring: Restoring, photo: Source) -> StoredObject | Refusal:
    """Upload a local file; anything else is already where it belongs."""
    if not isinstance(photo, Path):
        return photo
    try:
        data = read_within_limit(photo)
    except UnreadablePhotoError as error:
        return Refusal(name=_spelt(photo), reason=str(error))
    sha256 = hashlib.sha256(data).hexdigest()
    uploaded = StoredObject(
        bucket=services.storage.bucket,
        key=original_key(sha256),
        version=sha256,
        name=_spelt(photo),
        uploaded_at=datetime.now(UTC),
    )
    keep_uploaded(services, uploaded, data, restoring)
    return uploaded


def _spelt(path: str | Path) -> str:
    """A file's name need not be UTF-8, but the database's text must."""
    return os.fsencode(path).decode(errors="backslashreplace")
