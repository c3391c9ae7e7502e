"""Writes, measures and deletes leafscout's own copies of photos.

Only keys in leafscout's own folders are ever deleted, and each is made here from a hash.
"""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from sqlalchemy import Connection

from db.jobs.deleted import Restoring, deleted_among
from db.jobs.uploads import StoredObject
from db.jobs.videos import is_split
from db.tidying import copies
from worker import video_copies
from worker.services import Services
from worker.storage import Storage, crops_key, original_key

REQUESTS_AT_ONCE = 8

Answer = TypeVar("Answer")


def keep_fetched(services: Services, job_id: int, sha256: str, data: bytes) -> None:
    """Copy a photo that a worker has fetched, unless its job has been deleted meanwhile."""
    with services.database.begin() as connection:
        if not copies.note_fetched(connection, job_id, sha256):
            return
        copies.claim(connection, sha256, len(data), is_new_upload=True)
    services.storage.keep(original_key(sha256), data)


def keep_uploaded(
    services: Services, uploaded: StoredObject, data: bytes, restoring: Restoring
) -> None:
    """Copy a local file, unless it was deleted or has had its time. Its version is its hash."""
    with services.database.begin() as connection:
        if deleted_among(connection, [uploaded], restoring):
            return
        if (expired := copies.has_expired(connection, uploaded)) and not restoring.everything:
            return
        copies.claim(connection, uploaded.version, len(data), is_new_upload=expired is None)
    services.storage.keep(uploaded.key, data)


def keep_uploaded_video(
    services: Services,
    uploaded: StoredObject,
    size_bytes: int,
    pieces: Iterable[bytes],
    restoring: Restoring,
) -> None:
    """Copy a local video, unless it was deleted or has been split."""
    with services.database.begin() as connection:
        if deleted_among(connection, [uploaded], restoring) or is_split(
            connection, uploaded.version
        ):
            return
        copies.claim_video(connection, uploaded.version, size_bytes)
    video_copies.keep_copy(services.storage, uploaded.version, pieces)


def delete_originals(storage: Storage, connection: Connection, hashes: Sequence[str]) -> None:
    videos = copies.videos_among(connection, hashes)
    pieces = [key for sha256 in videos for key in video_copies.piece_keys(storage, sha256)]
    for_each_key(storage.delete, [*map(original_key, hashes), *pieces])


def delete_unneeded(services: Services) -> None:
    """Delete the copies and crops that no upload needs any more."""
    while True:
        with services.database.begin() as connection:
            if not (due := copies.due_a_check(connection)):
                return
            hashes = copies.take_unneeded(connection, due)
            delete_originals(services.storage, connection, list(hashes))
            crops = [crops_key(sha256) for sha256, may_have in hashes.items() if may_have]
            for_each_key(services.storage.delete, crops)
            copies.note_deleted(connection, hashes)


def measure_earlier_copies(services: Services) -> None:
    while True:
        with services.database.begin() as connection:
            if not (hashes := copies.take_unmeasured(connection)):
                return
            sizes = for_each_key(services.storage.size, map(original_key, hashes))
            for sha256, size in zip(hashes, sizes, strict=True):
                copies.note_size(connection, sha256, size or 0)


def for_each_key(request: Callable[[str], Answer], keys: Iterable[str]) -> list[Answer]:
    """One request for each, since many servers refuse the checksum of boto3's batch deletion."""
    with ThreadPoolExecutor(REQUESTS_AT_ONCE, "tidy") as threads:
        return list(threads.map(request, keys))
