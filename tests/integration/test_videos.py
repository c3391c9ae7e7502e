"""Videos through the ledger, on real servers. The networks' findings are chosen."""

import os
import time
from datetime import UTC, date, datetime, timedelta
from uuid import uuid4

import pytest
from rich.progress import Progress
from typer.testing import CliRunner

from db.jobs import ledger, schedules, tally
from db.jobs.uploads import NOTHING_KNOWN
from db.tables import Priority
from models.video import splitting
from tests.support.farm import BLIGHT, new_photo
from tests.support.records import MINUTE, job_result
from tests.support.videos import dji_log, encode, flight
from worker import disk
from worker.cli import app
from worker.ingest import local_files, watching
from worker.ingest.arrivals import PhotoHints, assignment_of
from worker.ingest.discovery import find_in_bucket, find_on_disk
from worker.ingest.events import Notification, enqueue_created
from worker.ingest.requests import KeysRequest, enqueue_keys
from worker.ingest.scans import Scan
from worker.ingest.schedules import run_if_due
from worker.jobs import video_decoder, videos
from worker.jobs.backoff import Backoff
from worker.jobs.context import WorkerContext
from worker.jobs.fetching import fetch_photo
from worker.jobs.heartbeat import LeaseHeartbeat
from worker.tidying.copies import delete_unneeded

FRAMES = 4
PLACES = """
    SELECT day::text, method, count(*), count(DISTINCT site), round(min(latitude)::numeric, 2)::text
    FROM report.photos GROUP BY 1, 2
"""
LOGGED = [("2026-07-03", "drone", FRAMES, FRAMES, "45.10")]


@pytest.fixture(scope="module")
def video():
    return encode(flight())


@pytest.fixture(autouse=True)
def split_in_this_process(monkeypatch):
    """Starting the decoder's process would take most of each test's time."""
    monkeypatch.setattr(videos, "split_apart", lambda _, *files: splitting.split_video(*files))


def split_all(farm):
    services = farm.services
    worker = WorkerContext(services, Backoff(services), LeaseHeartbeat(services), pipeline_of=None)
    while videos.split_next_video(worker):
        pass


def work(farm):
    split_all(farm)
    lease, jobs = farm.lease()
    farm.commit(
        lease, [job_result(job, BLIGHT, fetch_photo(farm.services, job)[0]) for job in jobs]
    )


def scan(farm, source, restore=False, **hints):
    is_url = isinstance(source, str)
    found = find_in_bucket(farm.services.storage, source) if is_url else find_on_disk(source)
    counts = tally.Tally(None)
    scanning = Scan(farm.services, None, Progress(disable=True), counts)
    assignment = assignment_of(farm.services, PhotoHints(**hints)) if hints else NOTHING_KNOWN
    scanning.submit(found, assignment, restore)
    work(farm)
    scanning.wait()
    return counts


def put(farm, key, data):
    farm.s3.put_object(Bucket=farm.bucket, Key=key, Body=data)


def announce(farm, key, data):
    put(farm, key, data)
    event = Notification(event_type="create", key=f"/buckets/{farm.bucket}/{key}")
    return enqueue_created(farm.services, event)


def write(path, data, age_s=3600):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(data)
    os.utime(path, (time.time() - age_s,) * 2)
    return path


def test_a_video_counts_once_by_whichever_way_it_comes(farm, video, tmp_path, monkeypatch):
    monkeypatch.setattr(local_files, "PIECE_BYTES", len(video) // 3)
    path = write(tmp_path / "card/row.mp4", video)
    write(tmp_path / "card/row.LRF", video)
    write(tmp_path / "card/same.MOV", video)
    first = scan(farm, path.parent)
    assert (first.done, +first.skipped) == (
        FRAMES,
        {"copy of a video": 1, "low-resolution copy": 1},
    )
    named = farm.ask("SELECT photo, video, video_second, sha256 FROM report.photos ORDER BY 1")
    assert [row[:2] for row in named] == [(f"{path}#t={row[2]:.2f}", str(path)) for row in named]
    assert farm.copies() == {row[3] for row in named}

    assert +scan(farm, path).skipped == {"already done": FRAMES}
    [job_id] = announce(farm, "up/row.mp4", video)
    again = scan(farm, f"s3://{farm.bucket}/up", field="North", targeted=True)
    assert +again.skipped == {"already done": FRAMES, "copy of a video": 1}
    assert farm.ask("SELECT field, targeted FROM report.photos") == [("North", True)] * FRAMES
    assert farm.copies() == {row[3] for row in named}
    with farm.services.database.connect() as connection:
        job = tally.job_outcome(connection, job_id)
        assert (job["state"], job["field"], len(job["frames"])) == ("done", "North", FRAMES)
        assert len(tally.job_outcome(connection, job["frames"][0])["leaves"]) == len(BLIGHT)


def test_a_worker_that_wakes_after_another_decoder_took_over_adds_nothing(farm, video, monkeypatch):
    announce(farm, "row.mp4", video)

    def frozen_while_another_worker_splits(_, *files):
        split = splitting.split_video(*files)
        farm.ask("UPDATE leafscout.jobs SET lease_expires_at = now() - interval '1 s'")
        with farm.services.database.begin() as connection:
            assert ledger.reclaim_expired(connection)
        monkeypatch.setattr(splitting, "JPEG_QUALITY", 80)
        monkeypatch.setattr(videos, "split_apart", lambda _, *files: splitting.split_video(*files))
        split_all(farm)
        return split

    monkeypatch.setattr(videos, "split_apart", frozen_while_another_worker_splits)
    work(farm)
    assert farm.ask("SELECT state FROM report.photos") == [("done",)] * FRAMES
    assert len(farm.copies()) == 2 * FRAMES
    farm.ask("UPDATE leafscout.copies SET check_at = now()")
    delete_unneeded(farm.services)
    assert farm.copies() == {row[0] for row in farm.ask("SELECT sha256 FROM report.photos")}


def test_a_video_outlasts_the_three_workers_that_a_harmful_photo_kills(farm, video):
    [job_id] = announce(farm, "row.mp4", video)
    with farm.services.database.begin() as connection:
        assert ledger.take_lease(connection, [job_id], uuid4(), MINUTE) == []
        assert ledger.waiting_ahead(connection, [], 16) == []
        for _ in range(ledger.MAX_ATTEMPTS):
            assert ledger.take_video(connection, uuid4(), -MINUTE).id == job_id
            assert ledger.reclaim_expired(connection) == [job_id]
    assert farm.ask("SELECT provisional, photos_waiting FROM report.surveys") == [(True, 1)]
    assert "videos    1 of those jobs" in farm("status")
    split_all(farm)
    assert farm.count(f"leafscout.jobs WHERE priority = {Priority.SCAN}") == FRAMES


@pytest.mark.parametrize("log_comes", ["first", "while it waits", "last"])
def test_a_flight_log_places_the_frames_whenever_it_comes(farm, video, log_comes):
    steps = [lambda: announce(farm, "DJI_0001.MP4", video), lambda: work(farm)]
    at = ["first", "while it waits", "last"].index(log_comes)
    steps.insert(at, lambda: announce(farm, "dji_0001.Srt", dji_log()))
    for step in steps:
        step()
    assert farm.ask(PLACES) == LOGGED


def test_a_video_that_is_named_outright_finds_its_log(farm, video, tmp_path):
    write(tmp_path / "dji_0001.srt", dji_log())
    assert scan(farm, write(tmp_path / "DJI_0001.MP4", video)).videos.with_flight_log == 1
    put(farm, "b/DJI_0002.mp4", encode(flight(seed=1)))
    put(farm, "b/dji_0002.SRT", dji_log("2026-07-04"))
    [job_id] = enqueue_keys(farm.services, KeysRequest(keys=["b/DJI_0002.mp4"]))
    work(farm)
    assert [row[0] for row in sorted(farm.ask(PLACES))] == ["2026-07-03", "2026-07-04"]
    put(farm, "b/DJI_0002.srt", b"")
    assert enqueue_keys(farm.services, KeysRequest(keys=["b/DJI_0002.srt"])) == [job_id]


def test_the_next_cards_files_of_the_same_name_are_not_mixed_with_the_last(farm, video):
    announce(farm, "DJI_0001.SRT", dji_log("2026-06-01", seconds=30))
    announce(farm, "DJI_0001.MP4", video)
    work(farm)
    assert farm.count("report.photos WHERE latitude IS NULL") == FRAMES
    announce(farm, "DJI_0001.SRT", dji_log())
    announce(farm, "DJI_0001.MP4", encode(flight(seed=1)))
    work(farm)
    assert farm.count("report.photos WHERE latitude IS NULL") == FRAMES
    announce(farm, "DJI_0001.SRT", dji_log("2026-07-10", latitude=46))
    assert sorted(farm.ask(PLACES)) == [*LOGGED, ("2026-07-10", "drone", FRAMES, FRAMES, "46.00")]


def test_a_phones_one_position_does_not_make_its_walk_one_site(farm):
    tags = {"creation_time": "2026-07-03T08:00:00Z", "location": "+45.1000+009.2000/"}
    announce(farm, "walk.mov", encode(flight(), container="mov", tags=tags))
    work(farm)
    assert farm.ask(PLACES) == [("2026-07-03", "handheld", FRAMES, FRAMES, "45.10")]
    starts = farm.ask("SELECT DISTINCT taken_at - video_second * interval '1 s' FROM report.photos")
    assert starts == [(datetime(2026, 7, 3, 8, tzinfo=UTC),)]


def test_a_damaged_video_fails_whole_and_one_without_room_can_be_retried(
    farm, video, tmp_path, monkeypatch
):
    monkeypatch.setattr(videos, "split_apart", video_decoder.split_apart)
    write(tmp_path / "card/empty.mp4", b"")
    write(tmp_path / "card/holed.mp4", video[:-9000] + bytes(5000) + video[-4000:])
    failures = [reason for _, reason in sorted(scan(farm, tmp_path / "card").failures)]
    assert failures[0] == "the file is empty" and "cannot be decoded past second" in failures[1]
    assert farm.ask("SELECT photos_done, photos_failed FROM report.surveys") == [(0, 2)]

    announce(farm, "row.mp4", video)
    with monkeypatch.context() as full:
        full.setattr(disk, "RESERVE_BYTES", 2**60)
        split_all(farm)
    assert "has no room for the video" in farm("jobs")
    monkeypatch.setattr(videos, "split_apart", lambda _, *files: splitting.split_video(*files))
    farm("jobs", "retry")
    work(farm)
    assert farm.ask("SELECT photos_done, photos_failed FROM report.surveys") == [(FRAMES, 2)]


def test_amending_a_video_reaches_its_frames_before_and_after_it_is_split(farm, video):
    announce(farm, "row.mp4", video)
    url = f"s3://{farm.bucket}/row.mp4"
    farm("amend", "--under", url, "--to-field", "North", "--to-day", "2026-07-05")
    work(farm)
    assert f"{FRAMES} photos" in farm("amend", "--under", url, "--to-method", "drone")
    placed = farm.ask("SELECT field, day, method FROM report.photos")
    assert placed == [("North", date(2026, 7, 5), "drone")] * FRAMES


def test_a_deleted_video_stays_away_until_it_is_restored(farm, video, tmp_path):
    path = write(tmp_path / "card/row.mp4", video)
    write(tmp_path / "card/row.srt", dji_log())
    write(tmp_path / "card/cut.mp4", video[:5000])
    scan(farm, path.parent, field="North")
    farm("amend", "--field", "North", "--day", "2026-07-03", "--delete", "--yes")
    assert scan(farm, path.parent, field="North").skipped["deleted earlier"] == 1
    assert scan(farm, path, restore=True, field="North").done == FRAMES
    farm("amend", "--under", path, "--to-field", "South")
    farm("fields", "remove", "North", "--yes")
    assert +scan(farm, path).skipped == {"already done": FRAMES}
    farm("fields", "remove", "South", "--yes")
    assert +scan(farm, path).skipped == {"deleted earlier": 1}
    assert (farm.count("leafscout.uploads"), farm.copies()) == (0, set())


def test_a_video_that_was_also_uploaded_to_another_field_stays_whole_there(farm, video):
    for field in ("north", "south", "west"):
        farm.s3.put_object(Bucket=farm.bucket, Key=f"{field}/row.mp4", Body=video)
        farm.catch_up(field)
        work(farm)
    farm("fields", "remove", "west", "--yes")
    assert f"{FRAMES} of the photos were also uploaded" in farm(
        "fields", "remove", "north", "--yes"
    )
    farm.catch_up()
    assert farm.ask("SELECT field FROM report.fields") == [("south",)]
    frames = "SELECT field, split_part(photo, '#', 1), video, leaves FROM report.photos"
    name = f"s3://{farm.bucket}/south/row.mp4"
    assert farm.ask(frames) == [("south", name, name, len(BLIGHT))] * FRAMES
    assert len(farm.copies()) == FRAMES
    farm("fields", "remove", "south", "--yes")
    farm.catch_up()
    assert (farm.count("leafscout.uploads"), farm.count("leafscout.videos")) == (0, 0)
    assert farm.copies() == set()


def test_the_clip_of_a_live_photo_is_skipped(farm, tmp_path):
    tags = {"com.apple.quicktime.content.identifier": "2C1C7C94"}
    clip = encode(flight()[:3], container="mov", tags=tags, movflags="use_metadata_tags")
    write(tmp_path / "roll/IMG_0412.JPG", new_photo())
    counts = scan(farm, write(tmp_path / "roll/IMG_0412.MOV", clip).parent)
    assert (counts.done, +counts.skipped) == (1, {"clip of a Live Photo": 1})
    assert farm.count("report.photos") == 1


def test_diagnose_says_what_takes_a_video(video, tmp_path):
    path = write(tmp_path / "row.mp4", video)
    ran = CliRunner().invoke(app, ["diagnose", str(path), "--bundle", "fast"])
    assert ran.exit_code == 1 and "`leafscout scan` diagnoses the frames of a video" in ran.output


def test_a_schedule_takes_a_folders_finished_files_and_reads_each_once(
    farm, video, tmp_path, monkeypatch
):
    def run():
        farm.ask("UPDATE leafscout.schedules SET due_at = now()")
        run_if_due(farm.services, "share")
        work(farm)
        with farm.services.database.connect() as connection:
            [last] = schedules.latest_runs(connection, 1)
        return last.found, last.skipped, last.done, last.failed, last.being_written

    def fill_in(path):
        """As a copy does that reserves its space, and keeps the original's date."""
        modified_ns = path.stat().st_mtime_ns
        path.write_bytes(growing)
        os.utime(path, ns=(modified_ns, modified_ns))

    share, photo, growing = tmp_path / "share", new_photo(), new_photo()
    write(share / "old.jpg", new_photo(), age_s=3 * 86400)
    write(share / "row.mp4", video)
    write(share / "row.srt", dji_log(), age_s=5)
    write(share / "half.jpg", photo[:300], age_s=5)
    write(share / "copying.jpg", bytes(len(growing)))
    with monkeypatch.context() as pause:
        pause.setattr(watching, "sleep", lambda _: fill_in(share / "copying.jpg"))
        half_an_hour_ago = f"{(datetime.now(UTC) - timedelta(minutes=30)):%M %H} * * *"
        farm(
            "schedules",
            "add",
            share,
            "--name",
            "share",
            "--cron",
            half_an_hour_ago,
            "--time-zone",
            "UTC",
        )
        assert run() == (5, 0, 1 + FRAMES, 0, 3)
    assert farm.count("leafscout.schedules WHERE due_at < now() + interval '6 min'") == 1
    assert farm.count("report.photos WHERE taken_at < now() - interval '2 days'") == 1

    monkeypatch.setattr(watching, "SECOND_LOOK_AFTER_S", 0)
    write(share / "half.jpg", photo)
    write(share / "row.srt", dji_log())
    assert run() == (5, 3, 2, 0, 0)
    assert LOGGED[0] in farm.ask(PLACES)
    assert farm.count("leafscout.schedules WHERE due_at > now() + interval '1 hour'") == 1

    monkeypatch.setattr(local_files, "_store", lambda *_: pytest.fail("a file was read again"))
    assert run() == (5, 5, 0, 0, 0)
    share.rename(tmp_path / "unmounted")
    assert "is not a folder" in farm.refused("schedules", "run", "share")
