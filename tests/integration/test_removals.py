"""Removing a field, and deleting a flight."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
from rich.progress import Progress

from db.jobs.tally import Tally
from db.tables import Table
from errors import LeafscoutError
from tests.support.farm import hash_of, new_photo
from tests.support.records import review
from worker.ingest.arrivals import PhotoHints, assignment_of
from worker.ingest.discovery import find_in_bucket, find_on_disk
from worker.ingest.events import Notification, enqueue_created
from worker.ingest.requests import KeysRequest, enqueue_keys
from worker.ingest.scans import Scan
from worker.periodic.tidying import tidy_up
from worker.storage import original_key

# These say what was deleted, and when.
RECORDS = {"changes", "copies", "deletions", "storage_days"}
PHOTOS = "SELECT field, day::text, count(*) FROM report.photos GROUP BY 1, 2 ORDER BY 1, 2"
A_DAY_PASSES = "UPDATE leafscout.copies SET check_at = check_at - interval '25 hours'"


def every_row(farm):
    names = {table.name for table in Table.metadata.tables.values()} - RECORDS
    return {name: set(farm.ask(f"SELECT t::text FROM leafscout.{name} t")) for name in names}


def furnish(farm, field):
    """Give it a row in every table that can hold one."""
    farm("schedules", "add", f"s3://{farm.bucket}/{field}", "--field", field, "--name", field)
    farm("fields", "set", field, "--variety", field)
    [(field_id,)] = farm.ask(f"SELECT id FROM leafscout.fields WHERE name = '{field}'")
    farm.ask(f"""
        INSERT INTO leafscout.rings VALUES ({field_id}, 0, 0, '(0,0),(1,0),(1,1)');
        INSERT INTO leafscout.cameras (field_id, name) VALUES ({field_id}, 'gate');
        INSERT INTO leafscout.treatments (field_id, day, product)
        VALUES ({field_id}, '2026-07-01', 'copper')
    """)
    [(leaf_id,)] = farm.ask(f"SELECT min(leaf_id) FROM report.leaves WHERE field = '{field}'")
    with farm.services.database.begin() as connection:
        review(connection, leaf_id, "late_blight")
    alerts = farm.ask(f"SELECT alert_id FROM report.alerts WHERE field = '{field}'")
    farm("alerts", "ack", *(alert_id for (alert_id,) in alerts), "--note", "seen")


def scan(farm, found, field, restore=False):
    """Returns what it skipped."""
    tally, assignment = Tally(None), assignment_of(farm.services, PhotoHints(field=field))
    Scan(farm.services, None, Progress(disable=True), tally).submit(found, assignment, restore)
    farm.work()
    return +tally.skipped


def test_a_removal_that_is_killed_finishes_when_run_again_and_spares_other_fields(farm):
    kept = farm.fly("south")
    furnish(farm, "south")
    farm.work()
    before = every_row(farm)
    farm.fly("north/1", 5)
    farm.upload("north/1", kept[:1])
    farm.work()
    furnish(farm, "north")
    farm.upload("north/2", [new_photo()])
    users_own = farm.keys("north/") | farm.keys("south/")

    shown = farm.refused("fields", "remove", "north")
    assert "deletes 6 photos, 1 boundary, 1 camera, 1 planting, 1 treatment, " in shown
    assert "and the schedule north" in shown and shown.endswith("add --yes")
    assert farm.count("report.photos WHERE field = 'north'") == 6

    command = ("fields", "remove", "north", "--yes")
    for words, passing, north_is_shown in [
        ("SET excluded = true", 0, True),
        ("DELETE FROM leafscout.uploads", 1, False),
        ("leafscout/originals/", 2, False),
        ("DELETE FROM leafscout.fields", 0, False),
    ]:
        killed = [sys.executable, "-m", "tests.support.killed_removal", words, str(passing)]
        ran = subprocess.run([*killed, *command], cwd=Path(__file__).parents[2], check=False)
        assert ran.returncode == -signal.SIGKILL
        now = every_row(farm)
        assert all(rows <= now[table] for table, rows in before.items())
        assert farm.copies() >= set(map(hash_of, kept))
        assert farm.count("report.leaves WHERE field = 'north'") == 10 * north_is_shown
    assert "Removed north." in farm(*command)

    farm.catch_up()
    assert every_row(farm) == before
    assert farm.keys() == users_own | {original_key(hash_of(photo)) for photo in kept}
    assert "2 photos in" in farm("status")


def test_a_deleted_flight_stays_deleted_until_a_person_asks_for_it(farm):
    first, _ = farm.fly("north/1"), farm.fly("north/2", day=1)
    furnish(farm, "north")
    deleting = ("amend", "--field", "north", "--day", "2026-07-02", "--delete")
    assert "This deletes 2 photos" in farm.refused(*deleting)
    assert "not both" in farm.refused(*deleting, "--exclude", "--yes")
    farm(*deleting, "--yes")
    assert "no photo fits" in farm.refused(*deleting, "--yes")
    assert farm.copies() == set(map(hash_of, first))

    key = min(farm.keys("north/2"))
    farm.catch_up()
    event = Notification(event_type="create", key=f"/buckets/{farm.bucket}/{key}")
    assert enqueue_created(farm.services, event) == []
    with pytest.raises(LeafscoutError, match="was deleted: `leafscout scan --restore`"):
        enqueue_keys(farm.services, KeysRequest(keys=[key]))
    url = f"s3://{farm.bucket}/north/2"
    assert scan(farm, find_in_bucket(farm.services.storage, url), "north") == {"deleted earlier": 2}
    assert farm.ask(PHOTOS) == [("north", "2026-07-01", 2)]
    assert farm.count("report.alerts WHERE acknowledged_at IS NULL") == 0

    farm.fly("north/3", day=1)
    assert farm.count("report.alerts WHERE open AND day = '2026-07-02'") > 0
    assert scan(farm, find_in_bucket(farm.services.storage, url), "north", restore=True) == {}
    assert farm.count("report.photos WHERE state = 'done'") == len(farm.copies()) == 6


def test_a_deleted_local_file_is_not_uploaded_again_unless_it_is_scanned_into_another_field(
    farm, tmp_path
):
    (flight := tmp_path / "flight").mkdir()
    (flight / "a.jpg").write_bytes(photo := new_photo())
    (flight / "broken.jpg").symlink_to(tmp_path / "nowhere")
    scan(farm, find_on_disk(flight), "north")
    assert farm.count("report.photos") == 2
    farm("amend", "--under", flight, "--delete", "--yes")
    assert scan(farm, find_on_disk(flight), "north") == {"deleted earlier": 2}
    assert (farm.count("report.photos"), farm.copies()) == (0, set())
    assert (flight / "a.jpg").read_bytes() == photo

    scan(farm, find_on_disk(flight), "south")
    farm.ask(A_DAY_PASSES)
    tidy_up(farm.services)
    assert farm.ask("SELECT DISTINCT field FROM report.leaves") == [("south",)]
    assert farm.copies() == {hash_of(photo)}


@pytest.mark.parametrize("other", ["south", "north/kept"])
def test_the_same_bytes_uploaded_elsewhere_stay_whole_there(farm, other):
    shared, _ = farm.fly("north/twice")
    with farm.services.database.begin() as connection:
        for (leaf_id,) in farm.ask("SELECT leaf_id FROM report.leaves WHERE x0 = 10"):
            review(connection, leaf_id, "early_blight")
    farm.upload(other, [shared])
    farm.work()
    said = farm("amend", "--under", f"s3://{farm.bucket}/north/twice", "--delete", "--yes")
    assert "1 of the photos were also uploaded elsewhere" in said
    field = other.partition("/")[0]
    assert farm.ask(PHOTOS) == [(field, "2026-07-01", 1)]
    leaves = farm.ask("SELECT diagnosis, reviewed FROM report.leaves ORDER BY x0")
    assert leaves == [("early_blight", True), ("healthy", False)]
    assert farm.ask("SELECT field, photos_done FROM report.surveys") == [(field, 1)]
    assert farm.copies() == {hash_of(shared)}


def test_deleting_a_second_upload_of_a_flight_leaves_its_alerts_acknowledged(farm):
    farm.upload("north/kept", farm.fly("north/twice"))
    farm.work()
    furnish(farm, "north")
    farm("amend", "--under", f"s3://{farm.bucket}/north/twice", "--delete", "--yes")
    assert farm.ask("SELECT DISTINCT note FROM report.alerts") == [("seen",)]


def test_photos_that_were_moved_out_of_a_removed_field_do_not_make_it_again(farm):
    farm.fly("nroth")
    farm("amend", "--field", "nroth", "--day", "2026-07-01", "--to-field", "north")
    farm("fields", "remove", "nroth", "--yes")
    farm.catch_up()
    assert farm.ask("SELECT field FROM report.fields") == [("north",)]
    farm.fly("nroth", 1)
    assert farm.ask(PHOTOS) == [("north", "2026-07-01", 2), ("nroth", "2026-07-01", 1)]


def test_jobs_that_run_during_a_removal_do_no_harm(farm):
    [shared] = farm.fly("north", 1)
    farm.upload("north", [slow := new_photo()])
    farm.upload("south", [shared])
    farm.upload("north", [new_photo()])
    lease, jobs = farm.lease()
    endings = farm.fetch(jobs[:2])
    farm("fields", "remove", "north", "--yes")
    endings += farm.fetch(jobs[2:])
    assert farm.commit(lease, endings) == {jobs[1].id}
    assert farm.ask(PHOTOS) == [("south", "2026-07-01", 1)]
    assert farm.copies() == {hash_of(shared)}

    # The worker's request to store this one reached the bucket only after the removal's.
    farm.services.storage.keep(original_key(hash_of(slow)), slow)
    farm.ask(A_DAY_PASSES)
    tidy_up(farm.services)
    assert farm.copies() == {hash_of(shared)}
    assert farm.count("leafscout.copies") == 1


def test_only_leafscouts_own_objects_can_be_deleted(farm):
    farm.upload("north", [new_photo()])
    with pytest.raises(ValueError, match="not leafscout's own"):
        farm.services.storage.delete(*farm.keys())
    assert "leafscout's own" in farm.refused("fields", "remove", "unassigned", "--yes")
    assert "no field named west" in farm.refused("fields", "remove", "west", "--yes")
