"""With the user's own servers, `scan` queues and separate workers do the work."""

import ssl

import pytest
from celery import Celery
from redis import Redis
from sqlalchemy import make_url

from tests.support.installation import eventually, workers_of
from tests.support.records import ask
from worker.jobs.queue import celery_config
from worker.storage import Storage

NOTHING_LISTENS = "127.0.0.1:1"
NO_WORKER = "No worker is alive"


def start_until_queued(hosted, source):
    scan = hosted.start("scan", source, "--field", "trial")
    assert any(NO_WORKER in line for line in scan.stderr)
    return scan


def test_a_bucket_is_scanned_by_a_plain_celery_worker(hosted, s3, photos):
    s3.create_bucket(Bucket="farm")
    keys = ["Block 7/row+2/ñ 50%.JPG", "Block 7/copy.jpg", "Block 7/latest.jpg", "Block 70/a.jpg"]
    for key, photo in zip(keys, [photos[0], *photos[:3]], strict=True):
        s3.put_object(Bucket="farm", Key=key, Body=photo.read_bytes())
    s3.put_object(Bucket="farm", Key="Block 7/flight.SRT", Body=b"1")
    scan = start_until_queued(hosted, "s3://farm/Block 7")
    worker = hosted.start("-A", "worker", "worker", program="celery")
    assert "2 photos done, 0 failed, 2 skipped" in scan.communicate(timeout=120)[0]
    assert hosted.servers.running() == {}

    # A fixed camera overwrites its key. The first capture keeps its result and its pixels.
    s3.put_object(Bucket="farm", Key="Block 7/latest.jpg", Body=photos[5].read_bytes())
    assert "1 photo done" in hosted("scan", "s3://farm/Block 7/", "--field", "trial").stdout
    assert (hosted.folder / "leafscout-trial.html").read_text().count('id="jpeg-photo-') == 3
    worker.terminate()
    worker.communicate(timeout=60)
    assert worker.returncode == 0
    assert "none alive" in hosted("status").stdout


def test_an_object_that_changes_while_queued_is_not_mistaken_for_the_old(hosted, s3, photos):
    s3.create_bucket(Bucket="changing")
    for key in ("overwritten.jpg", "deleted.jpg"):
        s3.put_object(Bucket="changing", Key=key, Body=photos[0].read_bytes())
    scan = start_until_queued(hosted, "s3://changing")
    s3.put_object(Bucket="changing", Key="overwritten.jpg", Body=photos[1].read_bytes())
    s3.delete_object(Bucket="changing", Key="deleted.jpg")
    hosted.start("worker")
    printed = scan.communicate(timeout=120)[0]
    assert "overwritten.jpg: overwritten" in printed
    assert "deleted.jpg: deleted" in printed
    assert "Inconclusive: most photos failed" in printed


def test_lost_messages_and_a_killed_worker_lose_no_photo(hosted, servers, database, photos):
    def jobs(state):
        with database.connect() as connection:
            return ask(connection, f"SELECT id FROM leafscout.jobs WHERE state = '{state}'")

    scan = start_until_queued(hosted, photos[0].parents[1])
    Redis.from_url(servers.redis_url).flushdb()
    doomed = hosted.start("worker")
    eventually(lambda: jobs("running"))
    for process in (*workers_of(doomed), doomed):
        process.kill()
    assert jobs("running")
    hosted.start("worker")
    assert "32 photos done, 0 failed" in scan.communicate(timeout=120)[0]
    assert hosted.stored("select count(*) from leafscout.results") == [(32,)]


def test_a_listing_reads_every_page(servers, s3):
    s3.create_bucket(Bucket="many")
    for number in range(1100):
        s3.put_object(Bucket="many", Key=f"flight/{number}.jpg", Body=b"1")
    assert (
        len({each.key for each in Storage("many", servers.local_s3, None).listing("many", "")})
        == 1100
    )


@pytest.mark.parametrize(
    ("setting", "value", "cause"),
    [
        ("LEAFSCOUT_DATABASE_URL", f"postgres://me:s3cret@{NOTHING_LISTENS}/db", "Postgres: "),
        ("LEAFSCOUT_DATABASE_URL", f"postgresql://me:s3cret@x@{NOTHING_LISTENS}/db", "percent"),
        ("LEAFSCOUT_DATABASE_URL", "sqlite:///s3cret", "must start with postgresql://"),
        ("LEAFSCOUT_REDIS_URL", f"redis://:s3cret@{NOTHING_LISTENS}", "Redis: "),
        ("AWS_ENDPOINT_URL", f"http://{NOTHING_LISTENS}", "S3: Could not connect"),
        ("AWS_SECRET_ACCESS_KEY", "s3cret", "AWS_SECRET_ACCESS_KEY"),
        ("LEAFSCOUT_DEVICE", "tpu", "LEAFSCOUT_DEVICE is not valid"),
    ],
)
def test_a_wrong_setting_gives_one_line_with_no_password(hosted, photos, setting, value, cause):
    hosted.environment[setting] = value
    line = hosted.error("scan", photos[0], "--field", "trial")
    assert cause in line
    assert "s3cret" not in line


def test_a_worker_with_a_wrong_password_says_so_and_exits(hosted, empty_database_url):
    wrong = make_url(empty_database_url).set(password="s3cret")
    hosted.environment["LEAFSCOUT_DATABASE_URL"] = wrong.render_as_string(hide_password=False)
    assert "password authentication failed" in hosted.error("worker")


@pytest.mark.parametrize(
    ("url", "checked"),
    [("rediss://127.0.0.1", True), ("rediss://127.0.0.1?ssl_cert_reqs=none", False)],
)
def test_a_redis_servers_certificate_is_checked_unless_the_url_says_not_to(url, checked):
    celery = Celery(set_as_current=False, changes=celery_config(url))
    for connection in (celery.connection_for_read(), celery.connection_for_write()):
        assert (connection.ssl["ssl_cert_reqs"] == ssl.CERT_REQUIRED) == checked
