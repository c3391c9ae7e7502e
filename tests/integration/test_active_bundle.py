"""Which bundle photos get: a person's choice, a stand-in, or the successor of an old one."""

import shutil
from uuid import uuid4

import pytest
from huggingface_hub import constants

from db.jobs import bundles, ledger, progress, results
from db.jobs.uploads import NOTHING_KNOWN, StoredObject
from db.queries.selection import Selection
from db.tables import Priority
from models.bundle.manifest import open_bundle
from tests.support.records import BUNDLE, MINUTE, NOON, ask, job_result, queue, site, store
from worker.ingest.arrivals import Arrivals
from worker.jobs.bundles import SUPERSEDED, choose, ensure_active, fetch_bundle, publish


@pytest.fixture
def earlier(services, tmp_path):
    """Makes the active bundle one that differs from a shipped one only in its id."""

    def activate(name):
        shipped, folder = open_bundle(name), tmp_path / "earlier"
        folder.mkdir()
        for path in shipped.files:
            shutil.copy(path, folder)
        shipped.manifest.model_copy(update={"command": "an earlier release"}).write(folder)
        publish(services, bundle := open_bundle(folder))
        shutil.rmtree(folder)
        return bundle.id

    return activate


def arrive(services):
    """Sends a photo in as scans, events, requests and schedules all do, and stores its result."""
    key = uuid4().hex
    photo = StoredObject(bucket="b", key=key, version="1", name=key, uploaded_at=NOON)
    job_ids = Arrivals(services, NOTHING_KNOWN, Priority.UPLOAD).admit([photo]).jobs
    with services.database.begin() as connection:
        [job] = ledger.take_lease(connection, job_ids, lease := uuid4(), MINUTE)
        results.commit(connection, lease, [job_result(job, site(1))])
    return job.bundle_id


def test_new_photos_get_the_shipped_bundle_once_and_old_results_stay(
    services, earlier, monkeypatch
):
    old, new = earlier("default"), open_bundle("default").id
    assert arrive(services) == old
    monkeypatch.setitem(SUPERSEDED, old, "default")
    monkeypatch.setattr("worker.jobs.bundles.RETRY_UPGRADE_AFTER_S", 0)
    assert arrive(services) == new
    assert fetch_bundle(services, old).id == old
    with services.database.begin() as connection:
        shown = "SELECT bundle, leaves FROM report.photos ORDER BY photo_id"
        assert ask(connection, shown) == [(old, 9), (new, 9)]
        bundles.activate(connection, old)
    assert arrive(services) == old


def test_a_users_own_bundle_stays_though_it_has_a_shipped_name(services, earlier):
    assert earlier("fast") == arrive(services)


@pytest.fixture
def offline(monkeypatch, tmp_path):
    """Cuts the hub off. Calling it brings the hub back, and lets the time between tries pass."""
    with monkeypatch.context() as cut_off:
        cut_off.setattr(constants, "HF_HUB_OFFLINE", True)
        cut_off.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))

        def reconnect():
            cut_off.undo()
            monkeypatch.setattr("worker.jobs.bundles._next_upgrade_at", {})

        yield reconnect


def test_without_its_backbones_the_new_default_waits_and_photos_go_on(
    services, earlier, offline, monkeypatch, caplog
):
    monkeypatch.setitem(SUPERSEDED, old := earlier("default"), "default")
    assert [arrive(services), arrive(services)] == [old, old]
    assert caplog.text.count("will be tried again later") == 1
    offline()
    assert arrive(services) == open_bundle("default").id


@pytest.mark.parametrize("from_earlier_release", [False, True])
def test_fast_only_stands_in_until_default_can_be_downloaded(
    services, earlier, offline, monkeypatch, caplog, from_earlier_release
):
    if from_earlier_release:
        monkeypatch.setitem(SUPERSEDED, earlier("fast"), "fast")
    assert [arrive(services), arrive(services)] == [open_bundle("fast").id] * 2
    assert caplog.text.count("only a stand-in") == 1
    offline()
    assert arrive(services) == open_bundle("default").id


def test_a_later_releases_stand_in_gives_way_even_if_it_followed_another(
    services, earlier, monkeypatch
):
    publish(services, open_bundle("paper"))
    monkeypatch.setitem(SUPERSEDED, old := earlier("fast"), "fast")
    with services.database.begin() as connection:
        bundles.activate(connection, old, chosen=False)
    assert arrive(services) == open_bundle("default").id


def test_a_fast_that_was_chosen_in_an_earlier_release_becomes_todays_fast(
    services, earlier, monkeypatch
):
    monkeypatch.setattr("worker.jobs.bundles.RETRY_UPGRADE_AFTER_S", 0)
    publish(services, open_bundle("paper"))
    monkeypatch.setitem(SUPERSEDED, old := earlier("fast"), "fast")
    monkeypatch.setattr("worker.jobs.bundles.FAST_BEFORE_0_3", [old])
    with services.database.begin() as connection:
        bundles.activate(connection, old, chosen=False)
    assert [arrive(services), arrive(services)] == [open_bundle("fast").id] * 2


def test_doctor_names_the_stand_in(hosted, services):
    publish(services, open_bundle("fast"))
    assert "only a stand-in" in hosted("doctor", status=1).stdout


def test_a_fast_that_a_person_chose_stays(services):
    choose(services, fast := open_bundle("fast"))
    assert ensure_active(services) == fast.id


def test_activating_by_id_refuses_a_bundle_that_cannot_be_loaded(hosted, database):
    with database.begin() as connection:
        queue(connection)
        bundles.register(connection, "0123456789abcdef", "lost", ["late_blight"], [], 0.04)
    assert "0123456789abcdef" in hosted.error("bundles", "activate", "0123456789abcdef")
    with database.connect() as connection:
        assert bundles.active_bundle(connection) == BUNDLE


def activate_another(connection, bundle_id="new"):
    bundles.register(connection, bundle_id, bundle_id, ["late_blight"], [], 0.04)
    bundles.activate(connection, bundle_id)


def test_jobs_that_wait_or_come_back_follow_the_active_bundle(connection):
    shown = "SELECT bundle, state, reason FROM report.photos ORDER BY photo_id"
    job_ids = queue(connection, 2)
    ledger.take_lease(connection, job_ids[:1], first := uuid4(), MINUTE)
    ledger.take_lease(connection, job_ids[1:], second := uuid4(), MINUTE)
    ledger.hand_back(connection, first, "cannot download")
    activate_another(connection)
    assert ask(connection, shown) == [("new", "queued", None), (BUNDLE, "running", None)]
    ledger.hand_back(connection, second, "cannot download")
    jobs = ledger.take_lease(connection, job_ids, lease := uuid4(), MINUTE)
    results.commit(connection, lease, [job_result(job, site(1)) for job in jobs])
    assert ask(connection, shown) == [("new", "done", None)] * 2
    assert len(ask(connection, "SELECT FROM report.leaves")) == 2 * len(site(1))


def test_waiting_reprocessing_follows_the_active_bundle_and_ends_with_a_return_to_the_old(
    connection,
):
    store(connection, [site(1)])
    activate_another(connection)
    [job_id] = bundles.reprocess(connection, Selection(fields=[]))
    activate_another(connection, "newer")
    assert ask(connection, f"SELECT bundle_id FROM leafscout.jobs WHERE id = {job_id}") == [
        ("newer",)
    ]
    bundles.activate(connection, BUNDLE)
    assert progress.unfinished(connection, [job_id]) == {}
    assert ask(connection, "SELECT bundle, state FROM report.photos") == [(BUNDLE, "done")]
