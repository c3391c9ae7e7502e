"""Which photos of one view are one site."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier
from uuid import uuid4

import cv2
import numpy as np
import pytest

from db import summaries
from db.jobs import bundles, frames, ledger, results
from db.queries.selection import NO_CAMERA, Amendment, Selection, amend
from models.photo.decoding import decode
from models.photo.fingerprint import fingerprint
from models.photo.metadata import Metadata
from tests.support.records import MINUTE, ask, job_result, on_day, queue, site, store

SIDE_PX = 256


def scenery(seed, width_px=SIDE_PX + 20):
    blobs = np.random.default_rng(seed).integers(0, 256, (SIDE_PX // 8, width_px // 8, 3), np.uint8)
    return cv2.resize(blobs, (width_px, SIDE_PX), interpolation=cv2.INTER_CUBIC)


def video(row, lefts_px):
    return [row[:, left : left + SIDE_PX] for left in lefts_px]


def leased(connection, pictures, metadata=None, **assigned):
    lease = uuid4()
    jobs = ledger.take_lease(
        connection, queue(connection, len(pictures), **assigned), lease, MINUTE
    )
    return lease, [
        job_result(job, site(1), metadata=metadata, fingerprint=fingerprint(pixels))
        for job, pixels in zip(jobs, pictures, strict=True)
    ]


def store_pictures(connection, pictures, **assigned):
    results.commit(connection, *leased(connection, pictures, **assigned))


def sites(connection):
    return [
        count for [count] in ask(connection, "SELECT sites FROM report.surveys ORDER BY field, day")
    ]


def test_frames_of_one_view_are_one_site_and_other_views_are_their_own(connection):
    store_pictures(connection, video(scenery(0), range(0, 12, 2)))
    store_pictures(connection, [scenery(1), scenery(2), *video(scenery(0), [5])])
    counts = "SELECT photos_done FROM report.sites ORDER BY 1"
    assert ask(connection, counts) == [(1,), (1,), (7,)]


def test_a_video_that_drifts_slowly_does_not_chain_into_one_site(connection):
    store_pictures(connection, video(scenery(0, 2 * SIDE_PX), range(0, SIDE_PX, 2)))
    assert 10 <= sites(connection)[0] <= 25


def test_blank_frames_and_different_leaves_on_one_table_stay_apart(connection):
    tables = [scenery(0) for _ in range(3)]
    for seed, table in enumerate(tables, 1):
        table[64:-64, 64:-64] = scenery(seed)[64:-64, 64:-64]
    store_pictures(connection, tables + [np.full((99, 99, 3), 200, np.uint8)] * 2)
    assert sites(connection) == [5]


def test_a_position_or_a_camera_overrules_a_likeness(connection):
    for number in range(2):
        there = Metadata(latitude=45 + number, longitude=9)
        store_pictures(connection, [scenery(0)], metadata=there, field="a")
        store_pictures(connection, [scenery(0)], camera=str(number), field="b")
    assert sites(connection) == [2, 2]


def test_sites_follow_frames_to_another_field_or_day(database):
    def move(photo, **amendment):
        with database.begin() as connection:
            [[name]] = ask(connection, f"SELECT photo FROM report.photos WHERE photo_id = {photo}")
            amend(connection, Selection(fields=[], under=name), Amendment(**amendment))
        summaries.refresh(database)
        with database.connect() as connection:
            return sites(connection)

    with database.begin() as connection:
        store_pictures(connection, video(scenery(0), [0, 2, 4]), field="a")
        store_pictures(connection, video(scenery(0), [6]), field="b")
    assert move(4, field_id=1) == [1]
    assert move(1, shift=timedelta(days=1)) == [1, 1]
    assert move(1, excluded=True) == [1]


def test_workers_that_commit_together_agree_on_the_sites(database):
    with database.begin() as connection:
        batches = [
            leased(connection, [video(scenery(seed), [left])[0] for seed in range(5)])
            for left in range(0, 8, 2)
        ]
    together = Barrier(len(batches))

    def commit(batch):
        with database.begin() as connection:
            together.wait()
            results.commit(connection, *batch)

    with ThreadPoolExecutor(len(batches)) as workers:
        list(workers.map(commit, batches))
    with database.connect() as connection:
        assert sites(connection) == [5]


def test_photos_from_before_fingerprints_keep_their_sites_when_reprocessed(connection):
    store(connection, [site(1)] * 2)
    bundles.register(connection, "new", "new", ["early_blight"], [], 0.04)
    bundles.activate(connection, "new")
    redone = bundles.reprocess(connection, Selection(fields=[]))
    jobs = ledger.take_lease(connection, redone, lease := uuid4(), MINUTE)
    job_results = [job_result(job, site(1), fingerprint=fingerprint(scenery(0))) for job in jobs]
    results.commit(connection, lease, job_results)
    assert ask(connection, "SELECT bundle, sites FROM report.surveys") == [("new", 2)]


def test_a_photo_is_compared_with_a_bounded_number_of_sites(connection):
    read = (
        "SELECT pg_stat_get_xact_tuples_returned(oid) FROM pg_class WHERE relname ~ '^fingerprints'"
    )
    queue(connection, 8 * frames.SITES_EACH_WAY)
    connection.exec_driver_sql("""
        INSERT INTO leafscout.fingerprints
        SELECT id, true, 0::bit(256), 0::bit(4096) FROM leafscout.uploads
    """)
    before = np.sum(ask(connection, read))
    store_pictures(connection, [scenery(0)])
    assert 0 < np.sum(ask(connection, read)) - before <= 2 * frames.SITES_EACH_WAY


@pytest.mark.parametrize(
    ("pattern", "count"),
    [
        ("evaluation-only/canopies/burst/*", 1),
        ("evaluation-only/canopies/val/drone/*", 8),
        ("evaluation-only/canopies/val/greenhouse/*", 12),
        ("greenhouse/*.webp", 36),
        ("lab/train/healthy/*", 100),
    ],
)
def test_real_photos_are_one_site_only_if_they_show_one_view(connection, data, pattern, count):
    paths = sorted(data.glob(pattern))[:100]
    store_pictures(connection, [decode(path.read_bytes()).pixels for path in paths])
    assert sites(connection) == [count]


@pytest.mark.parametrize(
    ("names", "subseconds", "count"),
    [
        (["a/IMG_0412.HEIC", "a/IMG_0412.JPG"], [None, None], 1),
        (["a/IMG_0412.HEIC", "a/IMG_E0412.jpg"], [None, None], 1),
        (["a/IMG_0412.HEIC", "edits/blight.jpg"], ["482", "482"], 1),
        (["a/IMG_0412.JPG", "a/IMG_0413.JPG"], ["482", "9"], 2),
        (["a/IMG_0412.JPG", "a/IMG_0413.JPG"], [None, None], 2),
    ],
)
def test_the_files_of_one_shot_are_one_site_however_they_were_edited(
    connection, names, subseconds, count
):
    for seed, (name, subsecond) in enumerate(zip(names, subseconds, strict=True)):
        metadata = on_day(0, camera_model="Phone One", subsecond=subsecond)
        store_pictures(connection, [scenery(seed)], metadata=metadata, names=[name])
    assert sites(connection) == [count]


@pytest.mark.parametrize("order", [1, -1])
def test_a_shot_with_a_position_in_one_of_its_files_is_one_site_and_one_look(connection, order):
    files = [("a/IMG_0412.HEIC", {"latitude": 45, "longitude": 9}), ("a/IMG_0412.JPG", {})]
    for seed, (name, position) in enumerate(files[::order]):
        store_pictures(connection, [scenery(seed)], metadata=on_day(0, **position), names=[name])
    counted = "SELECT sites, second_last_arrived_at FROM leafscout.current_surveys"
    assert ask(connection, counted) == [(1, None)]


def test_frames_that_were_given_a_camera_by_mistake_find_their_views(connection):
    store_pictures(connection, [*video(scenery(0), [0, 2]), scenery(1)], camera="1")
    amend(connection, Selection(fields=[]), Amendment(camera=NO_CAMERA))
    assert sites(connection) == [2]
