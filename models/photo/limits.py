"""The largest photo that is accepted, checked before memory is spent, and the cores at hand."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path

from errors.failures import FailureKind
from models.errors import UnreadablePhotoError

MAX_BYTES = 256 * 2**20
MAX_PIXELS = 210_000_000
CORES = len(os.sched_getaffinity(0))


def check_size(size_bytes: int) -> None:
    if size_bytes == 0:
        raise UnreadablePhotoError(FailureKind.EMPTY)
    if size_bytes > MAX_BYTES:
        raise UnreadablePhotoError(FailureKind.TOO_MANY_BYTES)


@contextmanager
def open_regular(path: Path, check: Callable[[int], None]) -> Iterator[BufferedReader]:
    """`check` is given the file's size. Any failure to read it is the file's own."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise UnreadablePhotoError(FailureKind.NOT_A_FILE)
        check(status.st_size)
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise UnreadablePhotoError(FailureKind.UNREADABLE_FILE, error.strerror) from None


def read_within_limit(path: Path) -> bytes:
    with open_regular(path, check_size) as file:
        return file.read()
