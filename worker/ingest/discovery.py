"""Finds the photos, videos and flight logs in a folder or under an S3 URL."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from db.jobs.uploads import Refusal, StoredObject
from errors import LeafscoutError
from errors.failures import FailureKind
from models.photo.files import (
    FLIGHT_LOG,
    is_flight_log,
    is_video,
    names_under,
    skipped_as,
    spelt,
    stem_of,
)
from worker.storage import Storage, split_url

Source = Path | StoredObject | Refusal
Kind = TypeVar("Kind", bound=Source, covariant=True)


@dataclass(frozen=True)
class Found(Generic[Kind]):
    photos: Iterable[Kind]
    """And videos. A list for a folder. For a bucket, which may hold millions, a stream."""
    skipped: Counter[str]
    """Files that are no colour photos, by kind. Complete once `photos` has been read."""
    logs: Sequence[Path | StoredObject] = ()
    """The flight logs, which give no photos and so are among the skipped. Complete with them."""


def find_in_bucket(storage: Storage, url: str) -> Found[StoredObject]:
    bucket, path = split_url(url)
    skipped: Counter[str] = Counter()
    logs: list[StoredObject] = []

    def photos() -> Iterator[StoredObject]:
        for stored in storage.listing(bucket, path):
            named_outright = stored.key == path and not path.endswith("/")
            if not named_outright and (kind := skipped_as(stored.key[len(path) :].lstrip("/"))):
                skipped[kind] += 1
                if kind == FLIGHT_LOG:
                    logs.append(stored)
            else:
                if named_outright:
                    logs.extend(logs_beside(storage, stored))
                yield stored

    return Found(photos(), skipped, logs)


def logs_beside(storage: Storage, stored: StoredObject) -> list[StoredObject]:
    beside = storage.beside(stored.bucket, stored.key) if stored.is_video else []
    return [each for each in beside if is_flight_log(each.key)]


def find_on_disk(path: Path) -> Found[Source]:
    """A file that is named outright is taken for a photo or a video, whatever it is called."""
    if not path.exists():
        raise LeafscoutError(f"{path} does not exist")
    top = path.resolve()
    photos: list[Source] = [] if top.is_dir() else [top]
    skipped: Counter[str] = Counter()
    logs: list[Path] = []
    if photos and is_video(top.name):
        beside = top.parent.glob("*.[sS][rR][tT]")
        logs += (each for each in beside if stem_of(each.name) == stem_of(top.name))

    def unreadable(error: OSError) -> None:
        photos.append(
            Refusal(
                name=spelt(error.filename),
                reason=FailureKind.UNREADABLE_FILE.reason(error.strerror),
            )
        )

    for name in names_under(top, unreadable) if top.is_dir() else ():
        if kind := skipped_as(name):
            skipped[kind] += 1
            if kind == FLIGHT_LOG:
                logs.append(top / name)
        else:
            photos.append(top / name)
    return Found(photos, skipped, logs)
