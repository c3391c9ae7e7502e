"""Gets a job's bytes, and tells one object's fault from the server's."""

import hashlib
from collections.abc import Iterator
from contextlib import closing
from functools import partial

from botocore.exceptions import ClientError

from db.jobs.ledger import LeasedJob
from errors.failures import FailureKind
from models.errors import UnreadablePhotoError
from models.video.limits import check_video_size
from worker.errors import explain
from worker.services import Services
from worker.storage import PIECE_BYTES, Opened, Storage, original_key, read_photo
from worker.tidying.copies import keep_fetched

BUSY = (429, 502, 503, 504)


def fetch_photo(services: Services, job: LeasedJob) -> tuple[bytes, str]:
    """The bytes of the job's version of its object, and their hash."""
    storage = services.storage
    if kept := job.version if job.key == original_key(job.version) else job.sha256:
        data = fetch_object(storage, storage.bucket, original_key(kept), None)
        if hashlib.sha256(data).hexdigest() != kept:
            raise UnreadablePhotoError(FailureKind.DAMAGED_COPY)
        return data, kept
    data = fetch_object(storage, job.bucket, job.key, job.version)
    sha256 = hashlib.sha256(data).hexdigest()
    keep_fetched(services, job.id, sha256, data)
    return data, sha256


def fetch_object(storage: Storage, bucket: str, key: str, version: str | None) -> bytes:
    return read_photo(_open(storage, bucket, key, version))


def stream_video(storage: Storage, job: LeasedJob) -> Iterator[bytes]:
    opened = _open(storage, job.bucket, job.key, job.version)
    with closing(opened.body) as body:
        check_video_size(opened.size_bytes)
        yield from iter(partial(body.read, PIECE_BYTES), b"")


def _open(storage: Storage, bucket: str, key: str, version: str | None) -> Opened:
    """The object is at fault only if it is refused twice while its bucket answers."""
    for _ in range(2):
        try:
            return storage.open(bucket, key, version)
        except ClientError as error:
            if error.response["ResponseMetadata"]["HTTPStatusCode"] in BUSY:
                raise
            storage.probe(bucket, key)
            cause = explain(error)
    raise UnreadablePhotoError(FailureKind.REFUSED, cause)
