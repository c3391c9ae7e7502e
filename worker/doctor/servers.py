"""Checks that Postgres, Redis and S3 answer, and allow what leafscout does."""

from contextlib import suppress

from botocore.exceptions import ClientError

from db import access, schema
from models.errors import UnreadablePhotoError
from models.photo.files import is_video, skipped_as
from worker.doctor.faults import FaultError
from worker.services import Services
from worker.storage import ORIGINALS, REPORTS

OLDEST_POSTGRES = 14


def check_postgres(services: Services) -> str:
    with schema.connect(services.database_url).connect() as connection:
        major = int((connection.dialect.server_version_info or (0,))[0])
        if major < OLDEST_POSTGRES:
            raise FaultError(f"version {major} is too old", f"use {OLDEST_POSTGRES} or later")
        if lacking := access.lacking_privilege(connection):
            raise FaultError(f"this role may not {lacking}", "make it the database's owner")
    return f"version {major} answers, and this role may write"


def check_redis(services: Services) -> str:
    services.queue.check()
    return f"answers, with {services.queue.waiting()} messages waiting"


def check_s3(services: Services) -> str:
    storage, key = services.storage, f"{REPORTS}doctor.html"
    try:
        storage.probe(storage.bucket, ORIGINALS)
    except ClientError as error:
        if error.response["Error"]["Code"] == "NoSuchBucket":
            raise FaultError(f"no bucket {storage.bucket}", "`leafscout up` makes it") from None
        raise
    storage.put_page(key, "leafscout doctor could write here.")
    storage.fetch(storage.bucket, key)
    return f"can list, write and read s3://{storage.bucket}"


def check_source(services: Services, bucket: str) -> str:
    storage = services.storage
    if storage.is_local(bucket):
        return f"s3://{bucket} is on the local server"
    # A policy can allow the listing and yet not the reading, or not the key that decrypts.
    photos = (key for key in storage.sample_keys(bucket) if not (skipped_as(key) or is_video(key)))
    if key := next(photos, None):
        with suppress(UnreadablePhotoError):
            storage.fetch(bucket, key)
            return f"can list and read s3://{bucket}"
    return f"can list s3://{bucket}, and found no photo to try reading"
