"""Photos that harm workers, workers that would harm photos, and servers that go away."""

import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import psutil
import pytest
from celery import Celery
from redis import Redis

from db.jobs import ledger
from db.jobs.uploads import NOTHING_KNOWN
from db.tables import Priority
from models.bundle.manifest import open_bundle
from models.errors import UnreadablePhotoError
from models.photo.decoding import thumbnail_jpeg
from tests.support import troubled_worker
from tests.support.installation import eventually
from tests.support.records import NOON, ask
from tests.support.small_photos import small_photos
from worker.errors import OUTAGES
from worker.ingest.arrivals import Arrivals
from worker.jobs.fetching import fetch_photo
from worker.jobs.queue import MOST_MESSAGES, NAME, TASK
from worker.local.daemon import Daemon
from worker.services import Services
from worker.settings import Settings
from worker.storage import BUNDLES, Storage, stored_object

GOOD = small_photos(40)


def troubling(width):
    return thumbnail_jpeg(np.full((80, width, 3), (40, 120, 40), np.uint8), 200)


class Farm:
    def __init__(self, hosted, database, s3, bucket):
        self.hosted, self.database, self.s3, self.bucket = hosted, database, s3, bucket
        hosted.environment["LEAFSCOUT_LEASE_S"] = "3"
        hosted("schedules", "add", f"s3://{bucket}", "--name", "all")

    def queue(self, photos):
        for name, data in photos.items():
            self.s3.put_object(Bucket=self.bucket, Key=f"{name}.jpg", Body=data)
        self.hosted("schedules", "run", "all")

    def start_worker(self):
        worker = self.hosted.start(troubled_worker.__file__, program="python")
        eventually(lambda: self.ask("SELECT FROM leafscout.processes"))
        return worker

    def ask(self, query):
        with self.database.connect() as connection:
            return ask(connection, query)

    def jobs(self):
        return set(self.ask("SELECT state, attempts FROM leafscout.jobs"))

    def settle(self):
        eventually(lambda: all(state in ("done", "failed") for state, _ in self.jobs()))


@pytest.fixture
def farm(hosted, database, s3, bucket):
    return Farm(hosted, database, s3, bucket)


@pytest.mark.parametrize(
    ("width", "cause"),
    [
        (troubled_worker.KILLS, "the worker died"),
        (troubled_worker.HANGS, "no progress on it for 4 s"),
        (troubled_worker.RAISES, "ValueError: this photo trips a bug"),
    ],
)
def test_a_harmful_photo_fails_alone_and_the_worker_carries_on(farm, width, cause):
    if width == troubled_worker.HANGS:
        farm.hosted.environment["LEAFSCOUT_HANG_S"] = "4"
    farm.queue(dict(enumerate(GOOD[:24])) | {"1 harmful": troubling(width)})
    worker = farm.start_worker()
    farm.settle()
    [failed] = farm.ask("SELECT photo, reason FROM report.photos WHERE state <> 'done'")
    assert failed.photo.endswith("harmful.jpg")
    assert cause in failed.reason
    assert worker.poll() is None


@pytest.mark.parametrize("trouble", ["device fault", "silent fault", "full disk"])
def test_a_sick_worker_hands_its_jobs_back_and_exits(farm, trouble):
    worker = farm.hosted.start(troubled_worker.__file__, "--supervised", program="python")
    worker.stdout.readline()
    (farm.hosted.folder / trouble).touch()
    farm.queue(dict(enumerate(GOOD[:3])))
    assert worker.wait(60) == 70
    assert "this worker is at fault" in worker.stderr.read()
    assert farm.jobs() == {("queued", 0)}


def test_a_task_that_outlasts_its_lease_and_its_message_has_one_result(farm, servers):
    (farm.hosted.folder / "slow").write_text("7")
    farm.queue({"slow": troubling(troubled_worker.IS_SLOW)})
    workers = [farm.start_worker() for _ in range(2)]
    eventually(lambda: farm.jobs() == {("running", 1)})
    servers.queue.send([1])
    farm.settle()
    assert farm.jobs() == {("done", 1)}
    for worker in workers:
        worker.terminate()
    lines = [json.loads(line) for each in workers for line in each.communicate()[1].splitlines()]
    assert [line["jobs"] for line in lines if line["message"] == "batch ended"] == [[1]]


def test_sigterm_hands_back_a_batch_that_cannot_finish_in_time(farm):
    (farm.hosted.folder / "slow").write_text("600")
    farm.queue({"slow": troubling(troubled_worker.IS_SLOW)})
    worker = farm.start_worker()
    eventually(lambda: farm.jobs() == {("running", 1)})
    worker.terminate()
    assert worker.wait(60) == 0
    assert farm.jobs() == {("queued", 0)}


def test_an_upload_passes_a_backlog_that_redis_does_not_hold(farm, servers):
    """The backlog's objects do not exist, which is as quick a way to end as any."""
    url = farm.hosted.environment["LEAFSCOUT_DATABASE_URL"]
    services = Services(Settings(home=servers.settings.home, database_url=url))
    farm.queue({"first": GOOD[0]})
    with services.database.begin() as connection:
        connection.exec_driver_sql("""
            CREATE TABLE public.leases (turn serial, job_id bigint, lease uuid);
            CREATE FUNCTION public.note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN
                INSERT INTO public.leases VALUES (DEFAULT, NEW.id, NEW.lease); RETURN NULL;
            END';
            CREATE TRIGGER note AFTER UPDATE OF state ON leafscout.jobs FOR EACH ROW
                WHEN (NEW.state = 'running') EXECUTE FUNCTION public.note()
        """)
    backlog = [stored_object(farm.bucket, f"{n}.jpg", "0", NOON) for n in range(5000)]
    Arrivals(services, NOTHING_KNOWN, Priority.SCHEDULE).admit(backlog)
    assert Redis.from_url(servers.redis_url).llen(NAME) == MOST_MESSAGES
    assert "the oldest job has waited" in farm.hosted("status").stdout

    api = farm.hosted.serve()
    farm.s3.put_object(Bucket=farm.bucket, Key="upload.jpg", Body=GOOD[1])
    farm.start_worker()
    eventually(lambda: ("failed", 1) in farm.jobs())
    [job] = api("/jobs", {"keys": ["upload.jpg"]})["jobs"]
    [(accepted_after,)] = farm.ask("SELECT max(turn) FROM public.leases")
    eventually(lambda: api(f"/jobs/{job}")["state"] == "done")
    [(batches,)] = farm.ask(f"""
        SELECT count(DISTINCT lease) FROM public.leases WHERE turn > {accepted_after}
            AND turn < (SELECT min(turn) FROM public.leases WHERE job_id = {job})
    """)
    assert batches <= 2
    assert ("queued", 0) in farm.jobs()


@pytest.mark.parametrize("server", ["postgres", "s3"])
def test_an_outage_longer_than_a_lease_uses_no_attempt(leafscout, server):
    leafscout.environment["LEAFSCOUT_LEASE_S"] = "3"
    (leafscout.folder / "slow").write_text("3")
    (leafscout.folder / "flight").mkdir()
    for number, data in enumerate([troubling(troubled_worker.IS_SLOW), *GOOD]):
        (leafscout.folder / f"flight/{number}.jpg").write_bytes(data)
    for line in leafscout("up", "--env").stdout.splitlines():
        name, _, value = line.removeprefix("export ").partition("=")
        leafscout.environment[name] = value
    scan = leafscout.start("scan", "flight", "--field", "trial")
    assert any("No worker" in line for line in scan.stderr)
    worker = leafscout.start(troubled_worker.__file__, program="python")
    services = Services(Settings(home=leafscout.servers.home))
    with services.database.connect() as connection:
        eventually(lambda: ask(connection, "SELECT FROM leafscout.jobs WHERE state = 'running'"))
    Daemon(leafscout.servers.home, server).stop()
    assert any(word in line for line in worker.stderr for word in ("waiting", "handing"))
    threading.Event().wait(4)
    leafscout.servers.up()
    assert "41 photos done, 0 failed" in scan.communicate(timeout=120)[0]
    assert leafscout.stored("select max(attempts) from leafscout.jobs") == [(1,)]


def test_a_scan_outlives_its_local_servers_being_killed(leafscout, photos):
    leafscout.environment["LEAFSCOUT_LEASE_S"] = "4"
    scan = leafscout.start("scan", photos[0].parents[1], "--field", "trial")
    assert "Diagnosing 32 photos\n" in scan.stderr
    services = Services(Settings(home=leafscout.servers.home))
    with services.database.connect() as connection:
        eventually(lambda: ask(connection, "SELECT FROM leafscout.processes"))
    for process in leafscout.server_processes():
        process.kill()
    assert "32 photos done, 0 failed" in scan.communicate(timeout=180)[0]


@pytest.mark.parametrize(
    ("reading", "listing", "error"),
    [(403, 200, UnreadablePhotoError), (403, 403, OUTAGES), (503, 200, OUTAGES)],
)
def test_a_refused_object_is_at_fault_only_if_its_bucket_answers(reading, listing, error):
    """The local server has no permissions for single objects, so a stand-in gives the statuses."""

    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(listing if "list-type" in self.path else reading)
            self.end_headers()
            self.wfile.write(b"<Answer/>")

    job = ledger.LeasedJob(
        id=1,
        bundle_id="",
        upload_id=1,
        redoes=None,
        bucket="farm",
        key="a",
        version="1",
        sha256=None,
    )
    with ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        reach = {"aws_access_key_id": "a", "aws_secret_access_key": "b"}
        reach["endpoint_url"] = f"http://127.0.0.1:{server.server_port}"
        services = Services(Settings())
        services.storage = Storage("farm", reach, None)
        with pytest.raises(error):
            fetch_photo(services, job)
        server.shutdown()


def test_a_worker_refuses_to_start_saying_why(hosted, database, s3):
    mine = shutil.copytree(open_bundle().folder, hosted.folder / "mine")
    (mine / "manifest.json").write_text((mine / "manifest.json").read_text() + "\n")
    hosted("bundles", "activate", mine)
    key = f"{BUNDLES}{open_bundle(mine).id}/reader.safetensors"
    s3.put_object(Bucket="leafscout", Key=key, Body=b"damaged")
    assert "is damaged" in hosted.error("worker")

    hosted("bundles", "activate", "default")
    hosted.environment |= {"LEAFSCOUT_DEVICE": "cuda", "CUDA_VISIBLE_DEVICES": ""}
    assert "no usable GPU" in hosted.error("worker")
    with database.begin() as connection:
        connection.exec_driver_sql("UPDATE leafscout.alembic_version SET version_num = '0000'")
    assert "schema is out of date" in hosted.error("worker")


def test_a_pickled_message_is_never_opened(farm, servers):
    class Trap:
        def __reduce__(self):
            return open, (str(farm.hosted.folder / "opened"), "w")

    Celery(broker=servers.redis_url).send_task(TASK, [Trap()], queue=NAME, serializer="pickle")
    farm.queue({"good": GOOD[0]})
    farm.start_worker()
    farm.settle()
    assert not (farm.hosted.folder / "opened").exists()


def test_a_worker_never_forks_even_if_asked_to(farm):
    farm.queue({"good": GOOD[0]})
    worker = farm.hosted.start("-A", "worker", "worker", "--pool=prefork", program="celery")
    farm.settle()
    assert psutil.Process(worker.pid).children() == []
