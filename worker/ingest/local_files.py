"""Puts local photos and videos in the bucket, where every worker can reach them."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
from itertools import groupby, islice
from pathlib import Path

from db.jobs.deleted import Restoring
from db.jobs.uploads import Refusal, StoredObject
from errors.failures import FailureKind
from models.errors import UnreadablePhotoError
from models.photo.files import is_video, spelt
from models.photo.limits import open_regular, read_within_limit
from models.video.limits import check_video_size
from worker.ingest.discovery import Source
from worker.jobs.queue import BATCH_JOBS
from worker.services import Services
from worker.storage import PIECE_BYTES, original_key
from worker.tidying.copies import keep_uploaded, keep_uploaded_video
from worker.video_copies import video_key

UPLOADERS = 4
LOCAL_CHUNK = 128


def stored_in_chunks(
    services: Services, restoring: Restoring, sources: Iterable[Source], largest: int = LOCAL_CHUNK
) -> Iterator[list[StoredObject | Refusal]]:
    """In the order given. Chunks start small, so that workers are busy while the rest is uploaded.

    A local video is a chunk of its own, and is uploaded in this thread, where Ctrl-C can stop it.
    """
    size, store = BATCH_JOBS, partial(_store, services, restoring)
    with ThreadPoolExecutor(UPLOADERS, "upload") as uploaders:
        for alone, run in groupby(sources, lambda it: isinstance(it, Path) and is_video(it.name)):
            while chunk := list(islice(run, 1 if alone else size)):
                each = uploaders.map if isinstance(chunk[0], Path) and not alone else map
                yield list(each(store, chunk))
                size = min(2 * size, largest)


def _store(services: Services, restoring: Restoring, source: Source) -> StoredObject | Refusal:
    """Upload a local file; anything else is already where it belongs."""
    if not isinstance(source, Path):
        return source
    try:
        store = _store_video if is_video(source.name) else _store_photo
        return store(services, restoring, source)
    except UnreadablePhotoError as error:
        return Refusal(name=spelt(source), reason=str(error))


def _store_photo(services: Services, restoring: Restoring, path: Path) -> StoredObject:
    return store_photo_bytes(services, restoring, path, read_within_limit(path))


def store_photo_bytes(
    services: Services, restoring: Restoring, path: Path, data: bytes
) -> StoredObject:
    uploaded = _uploaded(services, path, hashlib.sha256(data).hexdigest(), is_video=False)
    keep_uploaded(services, uploaded, data, restoring)
    return uploaded


def _store_video(services: Services, restoring: Restoring, path: Path) -> StoredObject:
    """It is read twice: for its hash, and then for the bucket if it is new."""
    with open_regular(path, check_video_size) as file:
        sha256, before = hashlib.file_digest(file, "sha256").hexdigest(), os.fstat(file.fileno())
        size_bytes = file.tell()

    def pieces() -> Iterator[bytes]:
        with open_regular(path, check_video_size) as file:
            yield from iter(partial(file.read, PIECE_BYTES), b"")
            if (file.tell(), os.fstat(file.fileno()).st_mtime_ns) != (
                size_bytes,
                before.st_mtime_ns,
            ):
                raise UnreadablePhotoError(FailureKind.UNREADABLE_FILE, "it is still being written")

    uploaded = _uploaded(services, path, sha256, is_video=True)
    keep_uploaded_video(services, uploaded, size_bytes, pieces(), restoring)
    return uploaded


def _uploaded(services: Services, path: Path, sha256: str, is_video: bool) -> StoredObject:
    return StoredObject(
        bucket=services.storage.bucket,
        key=(video_key if is_video else original_key)(sha256),
        version=sha256,
        name=spelt(path),
        uploaded_at=datetime.now(UTC),
        is_video=is_video,
    )
