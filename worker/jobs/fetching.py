"""Gets a job's bytes, and tells one object's fault from the server's."""

import hashlib

from botocore.exceptions import ClientError

from db.jobs.ledger import LeasedJob
from errors.failures import FailureKind
from models.errors import UnreadablePhotoError
from worker.errors import explain
from worker.services import Services
from worker.storage import Storage, original_key
from worker.tidying.copies import keep_fetched

BUSY = (429, 502, 503, 504)


def fetch_photo(services: Services, job: LeasedJob) -> tuple[bytes, str]:
    """The bytes of the job's version of its object, and their hash."""
    storage = services.storage
    if kept := job.version if job.key == original_key(job.version) else job.sha256:
        data = _fetch(storage, storage.bucket, original_key(kept), None)
        if hashlib.sha256(data).hexdigest() != kept:
            raise UnreadablePhotoError(FailureKind.DAMAGED_COPY)
        return data, kept
    data = _fetch(storage, job.bucket, job.key, job.version)
    sha256 = hashlib.sha256(data).hexdigest()
    keep_fetched(services, job.id, sha256, data)
    return data, sha256


def _fetch(storage: Storage, bucket: str, key: str, version: str | None) -> bytes:
    """The object is at fault only if it is refused twice while its bucket answers."""
    for _ in range(2):
        try:
            return storage.fetch(bucket, key, version)
        except ClientError as error:
            if error.response["ResponseMetadata"]["HTTPStatusCode"] in BUSY:
                raise
            storage.probe(bucket, key)
            cause = explain(error)
    raise UnreadablePhotoError(FailureKind.REFUSED, cause)
