"""`scan` and `demo`, from the command line to the rows, on servers that they start themselves."""

import os
import shutil
import signal

import psutil
import pytest

from models.render.survey import PLOTS
from tests.support.installation import eventually, workers_of
from worker.ingest.discovery import find_on_disk

TABLES = ("fields", "uploads", "jobs", "photos", "results", "leaves", "lesions")
EVERY_ROW = " UNION ALL ".join(f"SELECT t::text AS row FROM leafscout.{name} t" for name in TABLES)
STATES = "select state, count(*) from photos group by 1 order by 1"


def flight(leafscout, photos):
    folder = leafscout.folder / "flight"
    folder.mkdir()
    for number, photo in enumerate(photos):
        shutil.copy(photo, folder / f"{number}.JPG")
    return folder


def states(leafscout):
    return {row["state"]: int(row["count"]) for row in leafscout.rows(STATES)}


def test_a_scan_stores_each_photo_and_a_second_changes_nothing(leafscout, photos):
    folder = flight(leafscout, photos[-8:])
    first = leafscout("scan", folder, "--field", "North").stdout
    assert "8 photos done, 0 failed, 0 skipped" in first
    assert "North, 2026-07-10, handheld" in first
    assert "late blight" in first
    page = (leafscout.folder / "leafscout-north.html").read_text()
    assert page.count('<image id="jpeg-photo-') == 8
    assert int(leafscout.value("select count(*) from report.lesions")) > 20

    before = leafscout.stored(f"{EVERY_ROW} ORDER BY 1")
    leafscout("down")
    second = leafscout("scan", folder, "--field", " north ").stdout
    assert "0 photos done, 0 failed, 8 skipped (8 x already done)" in second
    elsewhere = leafscout("scan", folder, "--field", "South").stdout
    assert "8 x already in field North" in elsewhere
    after = leafscout.stored(f"{EVERY_ROW} ORDER BY 1")
    assert [row for row in after if "South" not in row[0]] == before


def test_bad_files_fail_alone_and_every_file_is_accounted_for(leafscout, photos):
    folder = flight(leafscout, photos[:2])
    shutil.copy(photos[0], folder / "copy.jpg")
    shutil.copy(photos[2], os.fsencode(folder) + b"/caf\xe9 \x1b[2J 50%.jpg")
    (folder / "cut.jpg").write_bytes(photos[3].read_bytes()[:30_000])
    (folder / "text.jpg").write_text("not a photo")
    for name in ("empty.jpg", ".DS_Store", "flight.MRK"):
        (folder / name).touch()
    printed = leafscout("scan", folder, "--field", "=1+1", status=1).stdout
    assert "3 photos done, 3 failed, 3 skipped" in printed
    assert "\x1b" not in printed
    for line in ("cut.jpg: cut off", "text.jpg: not a JPEG", "empty.jpg: the file is empty"):
        assert line in printed
    assert states(leafscout) == {"done": 3, "failed": 3}
    assert leafscout.value("select distinct field from photos") == "'=1+1"
    assert "cut off" in leafscout("status").stdout
    assert "Queued 2 jobs again" in leafscout("jobs", "retry").stdout

    shutil.copy(photos[4], folder / "empty.jpg")
    leafscout("scan", folder, "--field", "=1+1", status=1)
    assert states(leafscout) == {"done": 4, "failed": 2}


def test_an_interrupted_scan_leaves_no_worker_and_resumes(leafscout, photos):
    folder = flight(leafscout, photos)
    scan = leafscout.start("scan", folder, "--field", "trial")
    assert "Diagnosing 32 photos\n" in scan.stderr
    [worker] = workers_of(scan)
    scan.send_signal(signal.SIGINT)
    assert "Traceback" not in scan.communicate(timeout=60)[1]
    eventually(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
    leafscout("scan", folder, "--field", "trial")
    assert states(leafscout) == {"done": 32}


def test_two_scans_at_once_share_the_servers_and_count_photos_once(leafscout, photos):
    folder = flight(leafscout, photos[:20])
    scans = [leafscout.start("scan", folder, "--field", "trial") for _ in range(2)]
    printed = [scan.communicate(timeout=200) for scan in scans]
    assert [scan.returncode for scan in scans] == [0, 0], printed
    assert states(leafscout) == {"done": 20}


def test_the_demo_finds_its_outbreak_and_leaves_real_fields_alone(leafscout, photos):
    leafscout("scan", photos[0], "--field", "real")
    leafscout.environment["LEAFSCOUT_DATABASE_URL"] = "postgresql://nobody@127.0.0.1:1/unused"
    printed = leafscout("demo").stdout
    del leafscout.environment["LEAFSCOUT_DATABASE_URL"]
    assert "96 synthetic photos done, 0 failed" in printed
    assert "SYNTHETIC" in (leafscout.folder / "leafscout-synthetic_demo.html").read_text()

    def course(field, disease):
        where = f"field like '%{field}%' and disease = '{disease}' and synthetic"
        rows = leafscout.rows(f"select incidence from survey_diseases where {where} order by day")
        return [float(row["incidence"]) for row in rows]

    outbreak = course("north", "late_blight")
    assert outbreak == sorted(set(outbreak))
    assert outbreak[0] == 0
    assert outbreak[3] > 0.4
    [alert], [spot] = (leafscout.rows(f"select * from {v} limit 1") for v in ("alerts", "hotspots"))
    assert (alert["kind"], alert["disease"]) == ("go_and_check", "late_blight")
    assert alert["field"] == spot["field"] == PLOTS[0].name
    assert (spot["disease"], spot["stands_out"]) in (
        ("late_blight", "true"),
        ("any_disease", "true"),
    )
    assert float(spot["longitude"]) == pytest.approx(PLOTS[0].longitude, abs=0.0004)
    assert max(course("south", "any_disease")) == 0
    unplaced = "select count(*) from photos where latitude is null and bay is null"
    assert leafscout.value(unplaced) == "0"
    assert leafscout.value("select bay from stops where field like '%green%' and stop = 1") == "1"

    leafscout("demo", "--remove")
    assert leafscout.value("select field from surveys") == "real"
    assert "leafscout-report.html" in leafscout("report").stdout


def test_real_photos_of_every_size_are_stored_once(leafscout, data):
    by_size = sorted(find_on_disk(data / "field/test").photos, key=os.path.getsize)
    sample = flight(leafscout, [*by_size[:: len(by_size) // 7][:7], by_size[-1]])
    for field, folder, count in (("field", sample, 8), ("full-size", data / "full-size", 4)):
        for done in (count, 0):
            printed = leafscout("scan", folder, "--field", field).stdout
            assert f"This scan: {done} photos done, 0 failed" in printed
    assert states(leafscout) == {"done": 12}
    assert int(leafscout.value("select min(leaves) from photos where field = 'full-size'")) > 0
