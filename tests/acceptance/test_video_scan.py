"""A video through the real command, worker and decoder."""

import time

from db.jobs.uploads import NOTHING_KNOWN
from db.tables import Priority
from tests.support.installation import eventually, workers_of
from tests.support.rig import wait_for
from tests.support.small_photos import VIEWS, small_photos, small_video
from worker.ingest.arrivals import Arrivals

LEASE_S = 2
VIDEO_JOB = "SELECT state, attempts FROM leafscout.jobs WHERE splits_video"


def test_a_slow_video_blocks_no_upload_and_survives_its_decoder_and_its_worker(
    hosted, services, database, s3, bucket
):
    def ask(query):
        with database.connect() as connection:
            return connection.exec_driver_sql(query).all()

    def decoder():
        children = [child for each in workers_of(worker) for child in each.children()]
        return next((it for it in children if "worker.jobs.video_decoder" in it.cmdline()), None)

    hosted.environment["LEAFSCOUT_LEASE_S"] = str(LEASE_S)
    (hosted.folder / "row.mp4").write_bytes(small_video(0))
    s3.put_object(Bucket=bucket, Key="leaf.jpg", Body=small_photos(1)[0])
    scan, worker = hosted.start("scan", "row.mp4", "--field", "North"), hosted.start("worker")
    frozen = wait_for(decoder, 60, 0.01)
    frozen.suspend()
    try:
        frozen_at = time.monotonic()
        Arrivals(services, NOTHING_KNOWN, Priority.UPLOAD).admit_all(f"s3://{bucket}")
        eventually(lambda: ask("SELECT FROM report.photos WHERE state = 'done'"))
        time.sleep(max(0, frozen_at + 1.5 * LEASE_S - time.monotonic()))
        assert ask(VIDEO_JOB) == [("running", 1)]
    finally:
        frozen.kill()

    wait_for(lambda: ask(VIDEO_JOB) == [("running", 2)], 60, 0.01)
    [survivor] = workers_of(worker)
    survivor.kill()
    printed = scan.communicate(timeout=120)[0]
    assert f"{VIEWS} photos done, 0 failed" in printed and f"1 video gave {VIEWS} photos" in printed
    assert ask(VIDEO_JOB) == [("done", 3)]
    assert ask("SELECT count(*) FROM report.photos WHERE leaves > 0 AND video IS NOT NULL") == [
        (VIEWS,)
    ]
