"""A video's way through a worker: lease, fetch, split, store the frames, commit.

Each worker splits one video at a time, in a thread that takes its jobs straight from the ledger.
The threads that diagnose photos never wait for it.
"""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from tempfile import TemporaryFile
from typing import BinaryIO
from uuid import UUID

from sqlalchemy import Connection

from db.jobs import flight_logs, ledger, results, videos
from db.jobs.ledger import LeasedJob
from db.jobs.videos import StoredFrame, StoredSplit
from db.tidying import copies
from errors import LeafscoutError
from errors.failures import FailureKind
from models.errors import UnreadablePhotoError
from models.video.kept_frames import KeptFrame
from worker import video_copies
from worker.disk import DiskFullError, require_space
from worker.errors import OUTAGES, describe, naming_a_full_disk
from worker.ingest.flight_logs import follow_logs
from worker.jobs import rows
from worker.jobs.context import WorkerContext
from worker.jobs.fetching import stream_video
from worker.jobs.video_decoder import split_apart
from worker.storage import original_key
from worker.tidying.copies import delete_unneeded

log = logging.getLogger(__name__)

LOOK_EVERY_S = 1


def keep_splitting_videos(worker: WorkerContext) -> None:
    while not worker.is_stopping:
        try:
            if split_next_video(worker):
                continue
        except Exception as error:  # A lease that is still held runs out, and is tried again.
            log.warning("cannot split videos: %s", describe(error))
        worker.backoff.stopping.wait(LOOK_EVERY_S)


def split_next_video(worker: WorkerContext) -> bool:
    """Take the most urgent video to its end, or back to the queue. False if none waits."""
    write, duration = worker.backoff.write, worker.heartbeat.lease_duration
    with worker.heartbeat.video_lease() as lease:
        if not (job := write(lambda db: ledger.take_video(db, lease, duration))):
            return False
        facts, splitting = {"facts": {"jobs": [job.id]}}, Splitting(worker, lease, job)
        try:
            try:
                frame_jobs = splitting.run()
            except UnreadablePhotoError as error:
                failure = rows.job_result(job, splitting.sha256, error)
                write(lambda db: results.commit(db, lease, [failure]))
                log.info("video failed: %s", error, extra=facts)
                return True
        except (*OUTAGES, LeafscoutError) as error:
            log.warning("handing a video back: %s", describe(error), extra=facts)
            write(partial(ledger.hand_back, lease=lease, reason=describe(error)))
            worker.backoff.pause()
            return True
        except Exception as error:
            log.error("a video could not be split", exc_info=error, extra=facts)
            write(partial(ledger.give_up, lease=lease, reason=describe(error)))
            return True
    if frame_jobs is not None:
        log.info("video split into %d frames", len(frame_jobs), extra=facts)
        worker.services.queue.send(frame_jobs)
        if video_copies.copied_hash(job):
            delete_unneeded(worker.services)
    return True


@dataclass
class Splitting:
    """The stages of one video's job."""

    worker: WorkerContext
    lease: UUID
    job: LeasedJob
    sha256: str | None = None
    """Set once the video has been fetched."""

    def run(self) -> list[int] | None:
        """Returns the frames' new jobs, or None if the lease was lost."""
        if (copied := video_copies.copied_hash(self.job)) and self._is_split(copied):
            return self._commit(copied, None)
        with ExitStack() as stack:
            with _failing_without_room():
                video, jpegs = (stack.enter_context(self._scratch_file()) for _ in range(2))
                self.sha256 = sha256 = self._fetch(video)
                if self._is_split(sha256):
                    split = None
                else:
                    split = split_apart(self.worker.services.settings, video, sha256, jpegs)
                    video.close()
            if split is None:
                return self._commit(sha256, None)
            frames = [
                StoredFrame(
                    key=self._store(frame, jpegs),
                    second=frame.second,
                    photo=rows.frame_photo(split, frame),
                )
                for frame in split.frames
            ]
        bucket = self.worker.services.storage.bucket
        stored = StoredSplit(duration_s=split.duration_s, bucket=bucket, frames=frames)
        return self._commit(sha256, stored)

    def _is_split(self, sha256: str) -> bool:
        return self.worker.backoff.write(lambda db: videos.is_split(db, sha256))

    def _scratch_file(self) -> BinaryIO:
        """It has no name, so a killed worker leaves nothing. `/tmp` may be held in memory."""
        folder = self.worker.services.settings.cache
        folder.mkdir(parents=True, exist_ok=True)
        return TemporaryFile(dir=folder)

    def _fetch(self, video: BinaryIO) -> str:
        job, services, digest = self.job, self.worker.services, hashlib.sha256()
        if copied := video_copies.copied_hash(job):
            pieces = video_copies.read_copy(services.storage, copied)
        else:
            pieces = stream_video(services.storage, job)
        for piece in pieces:
            require_space(services.settings.cache, len(piece))
            digest.update(piece)
            video.write(piece)
        if copied and copied != digest.hexdigest():
            raise UnreadablePhotoError(
                FailureKind.DAMAGED_COPY if video.tell() else FailureKind.DELETED
            )
        video.seek(0)
        return digest.hexdigest()

    def _store(self, frame: KeptFrame, jpegs: BinaryIO) -> str:
        """It waits out an outage, since handing the video back would mean decoding it again."""
        key, data = original_key(frame.sha256), frame.read(jpegs)
        backoff, storage = self.worker.backoff, self.worker.services.storage
        backoff.write(lambda db: copies.claim(db, frame.sha256, len(data), is_new_upload=True))
        backoff.retry(lambda: storage.keep(key, data))
        return key

    def _commit(self, sha256: str, split: StoredSplit | None) -> list[int] | None:
        def commit(connection: Connection) -> list[int] | None:
            with naming_a_full_disk():
                frame_jobs = videos.commit(connection, self.lease, self.job, sha256, split)
                follow_logs(connection, flight_logs.stems_of(connection, self.job.upload_id))
                if frame_jobs is not None and video_copies.copied_hash(self.job):
                    copies.release(connection, [sha256])
                return frame_jobs

        return self.worker.backoff.write(commit)


@contextmanager
def _failing_without_room() -> Iterator[None]:
    """Were it handed back, a video that is too large for the disk would be fetched for ever."""
    try:
        yield
    except DiskFullError as error:
        raise UnreadablePhotoError(FailureKind.NO_ROOM, str(error)) from None
