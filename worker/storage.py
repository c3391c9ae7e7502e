"""Photos in S3-compatible storage.

Every photo behind a result is kept in leafscout's own bucket under the hash of its bytes, so no
upload overwrites another, and the pixels outlive whatever happens to the user's copy.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext, suppress
from datetime import datetime
from functools import cache, cached_property
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple
from urllib.parse import urlsplit

from botocore.config import Config
from botocore.exceptions import ClientError
from botocore.session import Session
from botocore.utils import parse_timestamp
from filelock import FileLock

from db.jobs.uploads import StoredObject
from errors.failures import FailureKind
from models.errors import UnreadablePhotoError
from models.photo.files import is_video, stem_of
from models.photo.limits import check_size
from worker.disk import require_space

ORIGINALS = "leafscout/originals/"
CROPS = "leafscout/crops/"
BUNDLES = "leafscout/bundles/"
REPORTS = "leafscout/reports/"
OWN_FOLDERS = (ORIGINALS, CROPS, BUNDLES, REPORTS)
# Any other error may be the server's or the credentials' fault.
OBJECT_FAULTS = {
    "NoSuchKey": FailureKind.DELETED,
    "NoSuchBucket": FailureKind.BUCKET_GONE,
    "InvalidObjectState": FailureKind.ARCHIVED,
}
REGION_HEADER = "x-amz-bucket-region"
SAMPLED_FOLDERS = 12
PIECE_BYTES = 16 * 2**20
CONFIG = Config(
    # Many S3-compatible servers reject the checksums that boto3 sends by default.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
    signature_version="s3v4",
    connect_timeout=5,
    read_timeout=30,
    retries={"mode": "standard", "total_max_attempts": 3},
    max_pool_connections=32,
)


def original_key(sha256: str) -> str:
    return f"{ORIGINALS}{sha256[:2]}/{sha256}"


def crops_key(sha256: str) -> str:
    return f"{CROPS}{sha256[:2]}/{sha256}"


def is_reserved(key: str) -> bool:
    """Whether an object at this key could harm leafscout's own folders, or leave the bucket.

    Some servers resolve dots and repeated slashes, and take a backslash for a slash. On one that
    keeps objects as files, an object also blocks the folder of the same name.
    """
    parts = [part for part in key.casefold().replace("\\", "/").split("/") if part not in ("", ".")]
    folder = "".join(f"{part}/" for part in parts)
    return ".." in parts or folder.startswith(OWN_FOLDERS) or _holds_own_folders(folder)


def _holds_own_folders(prefix: str) -> bool:
    return any(folder.startswith(prefix) for folder in OWN_FOLDERS)


class Opened(NamedTuple):
    body: BinaryIO
    """Whoever opened it closes it."""
    size_bytes: int


def read_photo(opened: Opened) -> bytes:
    with closing(opened.body) as body:
        check_size(opened.size_bytes)
        return bytes(body.read())


class Storage:
    def __init__(self, bucket: str, local: Mapping[str, str], home: Path | None) -> None:
        """`local` has boto3's arguments for the local server, whose data is in `home`."""
        self.bucket, self._local, self._home = bucket, local, home
        self._own = _local_client(local) if local else self._users
        self._signer = cache(self._new_signer)

    @cached_property
    def _users(self) -> Any:
        return _quick_session().create_client("s3", config=CONFIG)

    def is_local(self, bucket: str) -> bool:
        """Whether it is on the local server. Beside that one, the user may have buckets on AWS."""
        return bool(self._home and (self._home / "s3" / bucket).is_dir())

    def _client(self, bucket: str) -> Any:
        return self._own if bucket == self.bucket or self.is_local(bucket) else self._users

    def ensure_bucket(self) -> None:
        try:
            self.probe(self.bucket, BUNDLES)
        except self._own.exceptions.NoSuchBucket:
            region = self._own.meta.region_name
            place = {"CreateBucketConfiguration": {"LocationConstraint": region}}
            default = region in (None, "us-east-1", "aws-global")
            try:
                self._own.create_bucket(Bucket=self.bucket, **({} if default else place))
            except ClientError:
                self._own.head_bucket(Bucket=self.bucket)  # Another command may have made it.

    def keep(self, key: str, data: bytes) -> None:
        """Store bytes under a key that names their content, unless they are there already."""
        # The local server's writes are not atomic.
        with FileLock(self._home / f"run/put-{key[-1]}.lock") if self._home else nullcontext():
            if self.size(key) != len(data):
                self._put(key, data)

    def put_page(self, key: str, page: str) -> None:
        self._put(key, page.encode(), ContentType="text/html; charset=utf-8")

    def _put(self, key: str, data: bytes, **headers: str) -> None:
        if self._home:
            require_space(self._home, len(data))
        self._own.put_object(Bucket=self.bucket, Key=key, Body=data, **headers)

    def size(self, key: str) -> int | None:
        head = self._head(self.bucket, key)
        return int(head["ContentLength"]) if head else None

    def _head(self, bucket: str, key: str) -> Any:
        try:
            return self._client(bucket).head_object(Bucket=bucket, Key=key)
        except ClientError as error:
            if error.response["ResponseMetadata"]["HTTPStatusCode"] == 404:
                return None
            raise

    def current(self, bucket: str, key: str) -> StoredObject | None:
        head = self._head(bucket, key)
        return stored_object(bucket, key, head["ETag"], head["LastModified"]) if head else None

    def fetch(self, bucket: str, key: str, version: str | None = None) -> bytes:
        return read_photo(self.open(bucket, key, version))

    def open(self, bucket: str, key: str, version: str | None) -> Opened:
        """With a `version`, it gives the bytes that had this ETag, or none."""
        try:
            return self._open(bucket, key, version)
        except UnreadablePhotoError:
            if version is None or not (kept := self._kept_version(bucket, key, version)):
                raise
            return self._open(bucket, key, version, VersionId=kept)

    def _open(self, bucket: str, key: str, version: str | None, **which: str) -> Opened:
        try:
            response = self._client(bucket).get_object(Bucket=bucket, Key=key, **which)
        except ClientError as error:
            if kind := OBJECT_FAULTS.get(error.response["Error"]["Code"]):
                raise UnreadablePhotoError(kind) from None
            raise
        if version is not None and _version(response) != version:
            response["Body"].close()
            raise UnreadablePhotoError(
                FailureKind.OVERWRITTEN, "the object changed before a worker could fetch it"
            )
        return Opened(response["Body"], response["ContentLength"])

    def _kept_version(self, bucket: str, key: str, version: str) -> str | None:
        """Its version id, if the bucket keeps old versions and the worker may list them."""
        with suppress(ClientError):
            newest = self._client(bucket).list_object_versions(Bucket=bucket, Prefix=key)
            for each in newest.get("Versions", []):
                if (each["Key"], _version(each)) == (key, version):
                    return each.get("VersionId")
        return None

    def probe(self, bucket: str, key: str) -> None:
        """Raises unless the server answers, and lets this client see the key's place.

        Unlike HEAD, a listing's error says what is wrong with the credentials. Without the
        delimiter, the local server would read every file under the key to compute its ETag.
        """
        self._client(bucket).list_objects_v2(Bucket=bucket, Prefix=key, Delimiter="/", MaxKeys=1)

    def sample_keys(self, bucket: str) -> Iterator[str]:
        """Some of the bucket's keys, found with a few requests however large it is."""
        folders = [""]
        for _ in range(SAMPLED_FOLDERS):
            if not folders:
                return
            page = self._client(bucket).list_objects_v2(
                Bucket=bucket, Prefix=folders.pop(), Delimiter="/", MaxKeys=100
            )
            yield from (each["Key"] for each in page.get("Contents", []))
            folders += _users_folders(page)

    def delete(self, key: str) -> None:
        """The user's objects may share this bucket, so it refuses any key but leafscout's own."""
        if not key.startswith(OWN_FOLDERS):
            raise ValueError(f"{key} is not leafscout's own")
        self._own.delete_object(Bucket=self.bucket, Key=key)

    def listing(self, bucket: str, path: str) -> Iterator[StoredObject]:
        """The object at `path`, or all in the folder of that name: `a/b` leaves out `a/b2/`."""
        folder = path if path.endswith("/") or not path else f"{path}/"
        for page in _read_ahead(self._pages(bucket, path)):
            for each in page.get("Contents", []):
                key = each["Key"]
                wanted = key == path or key.startswith(folder)
                if wanted and not key.startswith(OWN_FOLDERS):
                    yield stored_object(bucket, key, each["ETag"], each["LastModified"])

    def own_keys(self, prefix: str) -> list[str]:
        pages = self._own.get_paginator("list_objects_v2").paginate(
            Bucket=self.bucket, Prefix=prefix
        )
        return sorted(each["Key"] for page in pages for each in page.get("Contents", []))

    def beside(self, bucket: str, key: str) -> list[StoredObject]:
        """The objects whose keys differ from this one only in suffix, or in being in one case."""
        folder, slash, start = f"{key.rpartition('.')[0]}.".rpartition("/")
        return [
            stored_object(bucket, each["Key"], each["ETag"], each["LastModified"])
            for spelling in sorted({start, start.lower(), start.upper()})
            for page in self._pages(bucket, folder + slash + spelling)
            for each in page.get("Contents", [])
            if stem_of(each["Key"]) == stem_of(key) and each["Key"] != key
        ]

    def _pages(self, bucket: str, prefix: str) -> Iterator[Any]:
        """It goes round leafscout's own folders, which hold a copy of every photo."""
        paginator = self._client(bucket).get_paginator("list_objects_v2")
        if bucket != self.bucket or not _holds_own_folders(prefix):
            yield from paginator.paginate(Bucket=bucket, Prefix=prefix)
            return
        for page in paginator.paginate(Bucket=bucket, Prefix=prefix, Delimiter="/"):
            yield page
            for folder in _users_folders(page):
                yield from self._pages(bucket, folder)

    def upload_url(self, bucket: str, key: str, lasting_s: int, public_url: str | None) -> str:
        """Lets its holder PUT this one object, at the server's `public_url` if there is one."""
        where = {"Bucket": bucket, "Key": key}
        signer = self._signer(bucket, public_url)
        return signer.generate_presigned_url("put_object", where, lasting_s)

    def _new_signer(self, bucket: str, public_url: str | None) -> Any:
        """A signature covers the host and the region, so a link cannot follow a redirect."""
        client = self._client(bucket)
        if self.is_local(bucket):
            return (
                _local_client({**self._local, "endpoint_url": public_url}) if public_url else client
            )
        try:
            answer = client.head_bucket(Bucket=bucket)
        except ClientError as error:  # AWS names the region even to those who may not list.
            answer = error.response
            if REGION_HEADER not in answer["ResponseMetadata"]["HTTPHeaders"]:
                raise
        region = answer["ResponseMetadata"]["HTTPHeaders"].get(REGION_HEADER)
        # Left to itself, botocore would sign for AWS's global host, which newer regions lack.
        on_aws = urlsplit(public_url or client.meta.endpoint_url).netloc.endswith(".amazonaws.com")
        config = CONFIG.merge(Config(s3={"addressing_style": "virtual"})) if on_aws else CONFIG
        return _quick_session().create_client(
            "s3", region or None, endpoint_url=public_url, config=config
        )


def _users_folders(page: Mapping[str, Any]) -> list[str]:
    folders = (each["Prefix"] for each in page.get("CommonPrefixes", []))
    return [folder for folder in folders if not folder.startswith(OWN_FOLDERS)]


def stored_object(bucket: str, key: str, etag: str, uploaded_at: datetime) -> StoredObject:
    return StoredObject(
        bucket=bucket,
        key=key,
        version=etag.strip('"'),
        name=f"s3://{bucket}/{key}",
        uploaded_at=uploaded_at,
        is_video=is_video(key),
    )


def split_url(url: str) -> tuple[str, str]:
    """The bucket and the path of an `s3://` URL, whose path is not percent-encoded."""
    bucket, _, path = url.partition("://")[2].partition("/")
    return bucket, path


def _version(described: Mapping[str, Any]) -> str:
    return str(described["ETag"]).strip('"')


def _read_ahead(pages: Iterable[Any]) -> Iterator[Any]:
    """The next page is fetched while the ledger looks at this one."""
    remaining = iter(pages)
    with ThreadPoolExecutor(1, "list") as lister:
        coming = lister.submit(next, remaining, None)
        while (page := coming.result()) is not None:
            coming = lister.submit(next, remaining, None)
            yield page


def _quick_session(**options: Any) -> Session:
    """botocore's own reading of each key's time takes half of a listing's processor time."""

    def read_time(text: Any) -> datetime:
        is_iso = isinstance(text, str) and text.endswith("Z")
        return datetime.fromisoformat(text) if is_iso else parse_timestamp(text)

    session = Session(**options)
    session.get_component("response_parser_factory").set_parser_defaults(timestamp_parser=read_time)
    return session


def _local_client(arguments: Mapping[str, str]) -> Any:
    """The user's AWS profile and proxy are for other servers, and must not apply to this one."""
    unset = dict.fromkeys(("config_file", "credentials_file"), (None, None, os.devnull, None))
    session = _quick_session(session_vars=unset | {"profile": (None, None, None, None)})
    direct = Config(proxies={}, s3={"addressing_style": "path"}, defaults_mode="legacy")
    return session.create_client("s3", "us-east-1", config=CONFIG.merge(direct), **arguments)
