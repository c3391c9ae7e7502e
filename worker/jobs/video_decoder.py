"""Splits a video in a process of its own, so that a decoder's crash or hang harms no photo."""

import math
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path
from typing import BinaryIO

from errors.failures import FailureKind
from models.errors import UnreadablePhotoError
from models.photo.decoding import DamagedPhotoError
from models.photo.metadata import Metadata
from models.video.kept_frames import Split
from worker.disk import DiskFullError, require_space
from worker.settings import Settings

# The networks come first, since a person may be waiting for a photo.
NICENESS = 5


class DecoderError(Exception):
    """It costs the video an attempt."""


def split_apart(settings: Settings, video: BinaryIO, sha256: str, jpegs: BinaryIO) -> Split:
    """The process is handed the two open files, and is told the name of neither."""
    arguments = map(str, (sha256, jpegs.fileno(), settings.cache, settings.hang_s, os.getpid()))
    ended = subprocess.run(
        [sys.executable, "-P", "-m", __name__, *arguments],
        stdin=video,
        capture_output=True,
        pass_fds=[jpegs.fileno()],
        start_new_session=True,
    )
    if ended.returncode == -signal.SIGALRM:
        raise DecoderError(f"the decoder made no progress for {settings.hang_s:g} s")
    if ended.returncode < 0:
        raise DecoderError(f"the decoder was ended: {signal.strsignal(-ended.returncode)}")
    if ended.returncode:
        raise DecoderError(ended.stderr.decode(errors="replace").strip().rpartition("\n")[2])
    match pickle.loads(ended.stdout):
        case Split() as split:
            return split
        case FailureKind.NO_ROOM, detail, _:
            raise DiskFullError(detail)
        case failure:
            raise DamagedPhotoError(*failure)


def _main(sha256: str, jpegs_fd: str, folder: str, hang_s: str, worker_pid: str) -> None:
    from models.video.splitting import split_video

    def on_frame() -> None:
        if os.getppid() != int(worker_pid):
            sys.exit("the worker is gone")
        signal.alarm(math.ceil(float(hang_s)))
        require_space(Path(folder))

    os.nice(NICENESS)
    outcome: Split | tuple[FailureKind, str | None, Metadata]
    try:
        on_frame()
        with os.fdopen(int(jpegs_fd), "wb") as jpegs:
            outcome = split_video(sys.stdin.buffer, sha256, jpegs, on_frame)
    except UnreadablePhotoError as error:
        outcome = error.kind, error.detail, getattr(error, "metadata", Metadata())
    except DiskFullError as error:
        outcome = FailureKind.NO_ROOM, str(error), Metadata()
    pickle.dump(outcome, sys.stdout.buffer)


if __name__ == "__main__":
    _main(*sys.argv[1:])
