"""Carries a local video to the workers through leafscout's bucket, in pieces.

A piece fits in memory and in one request to any S3 server, and a scan that was stopped goes on
from the next. The copy is deleted once the video has been split, since only its frames are needed.
"""

from collections.abc import Iterable, Iterator

from db.jobs.ledger import LeasedJob
from worker.storage import Storage, original_key


def video_key(sha256: str) -> str:
    """No object has this key. Each piece's key begins with it."""
    return f"{original_key(sha256)}.video"


def copied_hash(job: LeasedJob) -> str | None:
    """The video's SHA-256, if it came from a local file."""
    return job.version if job.key == video_key(job.version) else None


def keep_copy(storage: Storage, sha256: str, pieces: Iterable[bytes]) -> None:
    for number, piece in enumerate(pieces):
        storage.keep(f"{video_key(sha256)}{number:05}", piece)


def piece_keys(storage: Storage, sha256: str) -> list[str]:
    return storage.own_keys(video_key(sha256))


def read_copy(storage: Storage, sha256: str) -> Iterator[bytes]:
    for key in piece_keys(storage, sha256):
        yield storage.fetch(storage.bucket, key)
