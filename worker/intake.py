"""Finds the photos in a folder or under an S3 URL, and puts local ones in the bucket."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

from db.ledger import Refusal, StoredObject
from models.errors import LeafscoutError, UnreadablePhotoError
from models.limits import read_within_limit
from worker.storage import Storage, original_key

SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff", ".webp"}
SUFFIXES |= {".heic", ".heif", ".hif"}
HIDDEN = re.compile(r"(^|/)(\.|__MACOSX/|@eaDir/|\$RECYCLE\.BIN/)")
# As DJI, Parrot and MicaSense multispectral cameras name the single-band files of each shot.
BAND = re.compile(
    r"(_MS_[A-Z]+|_(GRE|RED|REG|NIR)|(^|/)(DJI_\d{3}[1-5]|IMG_\d{4}_\d\d?))\.TIF$", re.I
)


@dataclass
class Found:
    photos: list[Path | StoredObject | Refusal] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    """Files that are no colour photos, by kind."""

    def add(self, relative_name: str, photo: Path | StoredObject) -> None:
        if kind := skipped_as(relative_name):
            self.skipped[kind] += 1
        else:
            self.photos.append(photo)


def skipped_as(name: str) -> str | None:
    """The kind of file that this is, if it is no colour photo."""
    suffix = PurePosixPath(name).suffix.lower()
    if not name or name.endswith("/"):
        return "folder marker"
    if HIDDEN.search(name):
        return "hidden file"
    if suffix not in SUFFIXES:
        return f"{suffix} file" if suffix else "file with no extension"
    return "single-band file" if BAND.search(name) else None


def find_in_bucket(storage: Storage, url: str) -> Found:
    bucket, _, path = url.partition("://")[2].partition("/")
    found = Found()
    for stored in storage.listing(bucket, path):
        if stored.key == path and not path.endswith("/"):
            found.photos.append(stored)
        else:
            found.add(stored.key[len(path) :].lstrip("/"), stored)
    return found


def find_on_disk(path: Path) -> Found:
    """A file that is named outright is taken for a photo, whatever it is called."""
    if not path.exists():
        raise LeafscoutError(f"{path} does not exist")
    top, found = path.resolve(), Found()
    if not top.is_dir():
        found.photos.append(top)
        return found
    for file in _walk(top, found.photos):
        found.add(file.relative_to(top).as_posix(), file)
    return found


def _walk(top: Path, refusals: list[Path | StoredObject | Refusal]) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        refusals.append(Refusal(name=_spelt(error.filename), reason=f"{error.strerror}"))

    seen = set()
    for folder, folders, files in os.walk(top, onerror=unreadable, followlinks=True):
        real = Path(folder).resolve()
        # A link may lead back to a folder that is being walked, or to one above it.
        if real in seen or real in top.parents:
            folders.clear()
            continue
        seen.add(real)
        folders.sort()
        yield from (Path(folder, name) for name in sorted(files))


def store(storage: Storage, photo: Path | StoredObject | Refusal) -> StoredObject | Refusal:
    """Upload a local file; anything else is already where it belongs."""
    if not isinstance(photo, Path):
        return photo
    try:
        data = read_within_limit(photo)
    except UnreadablePhotoError as error:
        return Refusal(name=_spelt(photo), reason=str(error))
    sha256 = hashlib.sha256(data).hexdigest()
    storage.keep(original_key(sha256), data)
    return StoredObject(
        bucket=storage.bucket,
        key=original_key(sha256),
        version=sha256,
        name=_spelt(photo),
        uploaded_at=datetime.now(UTC),
    )


def _spelt(path: str | Path) -> str:
    """A file's name need not be UTF-8, but the database's text must."""
    return os.fsencode(path).decode(errors="backslashreplace")
