"""Events and requests, through `leafscout serve` and the Celery task."""

import json
import re
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote_plus

import pytest
import urllib3
from celery import Celery
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from errors import LeafscoutError
from tests.support.installation import TOKEN, eventually
from worker.cli.diagnose import _record
from worker.http.api import Job
from worker.ingest.events import Notification, created_objects
from worker.local.daemon import Daemon

ODD_KEY = "Block 7/row+2/ñ 50%.JPG"


def event(sender, bucket, key, etag="0a1b", name="ObjectCreated:Put", time="2026-07-03T09:00:00Z"):
    if sender == "seaweed":
        return {"event_type": "create", "key": f"/buckets/{bucket}/{key}", "message": {}}
    if sender == "eventbridge":
        detail = {"bucket": {"name": bucket}, "object": {"key": key, "etag": etag}}
        return {"source": "aws.s3", "detail-type": "Object Created", "time": time, "detail": detail}
    spelt = key if sender == "ceph" else quote_plus(key, safe="/" if sender == "aws" else "")
    record = {
        "eventSource": f"{sender}:s3",
        "eventName": f"s3:{name}" if sender == "minio" else name,
        "eventTime": time,
        "s3": {"bucket": {"name": bucket}, "object": {"key": spelt, "eTag": etag}},
    }
    return {"Records": [record]}


def put(s3, bucket, key, photo):
    s3.put_object(Bucket=bucket, Key=key, Body=photo.read_bytes())
    return s3.head_object(Bucket=bucket, Key=key)["ETag"].strip('"')


def ended(api, job):
    eventually(lambda: api(f"/jobs/{job}")["state"] in ("done", "failed"))
    return api(f"/jobs/{job}")


@pytest.mark.parametrize("sender", ["aws", "minio", "ceph", "seaweed", "eventbridge"])
@given(st.text("ab/ +%2F5ñ&=?#北", min_size=1))
def test_each_sender_names_the_right_object(sender, key):
    [created] = created_objects(Notification.model_validate(event(sender, "farm", key)))
    assert (created.bucket, created.key) == ("farm", key)


def test_a_message_of_an_unknown_format_is_logged(caplog):
    assert created_objects(Notification.model_validate({"uploaded": "a.jpg"})) == []
    assert "unknown format" in caplog.text


def test_a_job_has_the_fields_that_diagnose_prints():
    assert _record("a.jpg", LeafscoutError()).keys() <= Job.model_fields.keys()


def test_a_photo_that_came_while_serve_was_down_is_caught_up(hosted, s3, bucket, photos):
    put(s3, bucket, "north/missed.jpg", photos[0])
    hosted.environment["LEAFSCOUT_CATCH_UP_MINUTES"] = ""
    api = hosted.serve()
    [job] = eventually(lambda: api("/jobs?key=north/missed.jpg")["jobs"], 20)
    assert api(f"/jobs/{job}")["state"] == "queued"


def test_repeated_reordered_test_and_delete_events_give_one_result_a_version(
    hosted, s3, bucket, photos
):
    api = hosted.serve()
    old, new = (put(s3, bucket, ODD_KEY, photo) for photo in photos[:2])
    senders = ("aws", "minio", "ceph", "seaweed", "eventbridge")
    [job] = {api("/events", event(each, bucket, ODD_KEY, new))["jobs"][0] for each in senders * 2}
    [late] = api("/events", event("aws", bucket, ODD_KEY, old))["jobs"]
    for ignored in (
        {"Service": "Amazon S3", "Event": "s3:TestEvent", "Bucket": bucket},
        event("minio", bucket, ODD_KEY, name="ObjectRemoved:Delete"),
        event("seaweed", bucket, ODD_KEY) | {"event_type": "delete"},
        event("seaweed", bucket, "already gone.jpg"),
        event("eventbridge", bucket, ODD_KEY) | {"detail-type": "Object Deleted"},
        event("ceph", bucket, "a" * 9000 + ".jpg"),
        event("aws", "another-bucket", ODD_KEY),
        event("aws", bucket, "leafscout/originals/a.jpg"),
        *(event("aws", bucket, name) for name in (".DS_Store", "._a.JPG", "a.LRF", "DCIM/")),
    ):
        assert api("/events", ignored) == {"jobs": []}
    assert hosted.value("select count(*) from photos where state = 'queued'") == "2"

    hosted.start("worker")
    assert len(ended(api, job)["leaves"]) == 12
    assert ended(api, late)["reason"].startswith("overwritten")

    # The version that was gone comes back, which its repeated event alone would not show.
    api("/events", event("aws", bucket, ODD_KEY, old))
    assert api(f"/jobs/{late}")["state"] == "failed"
    put(s3, bucket, ODD_KEY, photos[0])
    api("/events", event("aws", bucket, ODD_KEY, old, time="2026-07-03T09:05:00Z"))
    assert ended(api, late)["state"] == "done"


def test_a_program_names_the_field_even_after_the_event_was_handled(
    hosted, servers, s3, bucket, photos
):
    api = hosted.serve()
    hosted.start("worker")
    etag = put(s3, bucket, "a.jpg", photos[-8])
    [job] = api("/events", event("aws", bucket, "a.jpg", etag))["jobs"]
    assert ended(api, job)["field"] == "unassigned"
    request = {"keys": ["a.jpg"], "field": "North", "taken_at": "2026-08-01T12:00:00+02:00"}
    assert api("/jobs", request) == api("/jobs?key=a.jpg") == {"jobs": [job]}
    result = api(f"/jobs/{job}")
    assert (result["field"], result["day"]) == ("North", "2026-08-01")
    assert any(leaf["lesions"] and leaf["candidates"] for leaf in result["leaves"])
    assert (result["severity_is_estimate"], result["error"]) == (False, None)

    put(s3, bucket, "b.jpg", photos[0])
    request = {"keys": ["b.jpg"], "field": "north", "camera": "east"}
    Celery(broker=servers.redis_url).send_task(
        "leafscout.enqueue", kwargs=request, queue="leafscout"
    )
    [job] = eventually(lambda: api("/jobs?key=b.jpg")["jobs"])
    assert ended(api, job)["field"] == "North"


def test_requests_need_the_token_and_stay_in_the_source_buckets(hosted, s3, bucket, photos):
    assert "LEAFSCOUT_TOKEN" in hosted.error("serve")
    api = hosted.serve()
    assert api.url.startswith("http://127.0.0.1:")
    put(s3, bucket, "a.jpg", photos[0])
    for wrong in ("", "Bearer wrong", "Bearer ñ", "Basic !"):
        api("/jobs", {"keys": ["a.jpg"]}, status=401, authorization=wrong)
    api("/events", {}, authorization="Basic " + b64encode(f"ceph:{TOKEN}".encode()).decode())
    assert {"/events", "/jobs", "/uploads"} <= api("/openapi.json", authorization="")[
        "paths"
    ].keys()

    api("/jobs", {"keys": ["a.jpg"], "bucket": "leafscout"}, status=403)
    for key in ("leafscout/reports", "/leafscout//originals/x", "../leafscout/a.jpg"):
        api("/uploads", {"key": key}, status=403)
    assert "no object" in api("/jobs", {"keys": ["a.jpg", "b.jpg"]}, status=422)["detail"]
    for wrong in ({"feild": "a"}, {"field": "\0"}, {"keys": ["\0"]}, {"taken_at": "03/07/2026"}):
        api("/jobs", {"keys": ["a.jpg"]} | wrong, status=422)
    half = "\ud83c.jpg"  # Half of an emoji, as a script that cuts a name short leaves it.
    for wrong in (
        *({"keys": [half]}, {"field": half}, {"camera": half}, {"bucket": half}, {half: 1}),
        {"targeted": float("nan")},
    ):
        assert api("/jobs", {"keys": ["a.jpg"]} | wrong, status=422)["detail"][0]["msg"]
    api("/uploads", {"key": half}, status=422)
    assert api("/events", event("ceph", bucket, half)) == {"jobs": []}
    from_afar = {"Authorization": f"Bearer {TOKEN}", "Host": "farm.example"}
    link = urllib3.request("POST", f"{api.url}/uploads", json={"key": "a.jpg"}, headers=from_afar)
    assert "LEAFSCOUT_PUBLIC_S3_URL" in link.json()["detail"]
    api("/events", {"Records": [{}]}, status=422)
    api("/jobs/1", status=404)
    huge = {"Authorization": f"Bearer {TOKEN}", "Content-Length": str(2**30)}
    assert urllib3.request("POST", f"{api.url}/events", headers=huge).status == 413


def test_an_event_is_answered_only_once_its_job_is_stored(leafscout, photos):
    api = leafscout.serve()
    Daemon(leafscout.servers.home, "postgres").stop()
    api("/events", event("aws", "leafscout", "a.jpg"), status=503)
    api("/readyz", status=503)
    leafscout("up")
    Daemon(leafscout.servers.home, "redis").stop()
    [job] = api("/events", event("aws", "leafscout", "a.jpg"))["jobs"]
    assert api(f"/jobs/{job}")["state"] == "queued"


def test_aws_events_come_through_sqs(hosted, s3, bucket, photos):
    """SQS cannot run here, so a stand-in speaks the two calls of its protocol that are used."""
    plain, wrapped = (
        event("aws", bucket, key, put(s3, bucket, key, photos[0])) for key in (ODD_KEY, "b.jpg")
    )
    bodies = [json.dumps(plain), "no event", json.dumps({"Message": json.dumps(wrapped)})]
    for key, spelt in (("c+d.jpg", "c+d.jpg"), ("e f.jpg", "e+f.jpg")):
        etag = put(s3, bucket, key, photos[0])
        bodies.append(json.dumps(event("eventbridge", bucket, spelt, etag)))
    waiting = {str(at): body for at, body in enumerate(bodies)}

    class Sqs(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            waiting.pop(asked.get("ReceiptHandle"), None)
            threading.Event().wait(0.1)
            held = [{"MessageId": at, "ReceiptHandle": at, "Body": waiting[at]} for at in waiting]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"Messages": held}).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Sqs) as sqs:
        threading.Thread(target=sqs.serve_forever, daemon=True).start()
        hosted.environment["LEAFSCOUT_SQS_URL"] = f"http://127.0.0.1:{sqs.server_port}/1/uploads"
        hosted.serve()
        eventually(lambda: not waiting)
        sqs.shutdown()
    names = {row["photo"] for row in hosted.rows("select photo from photos")}
    assert names == {f"s3://{bucket}/{key}" for key in (ODD_KEY, "b.jpg", "c+d.jpg", "e f.jpg")}


def test_metrics_hold_all_that_the_alert_rules_ask_for(hosted, s3, bucket, photos):
    api = hosted.serve()
    hosted.start("worker")
    put(s3, bucket, "a.jpg", photos[0])
    ended(api, api("/jobs", {"keys": ["a.jpg"]})["jobs"][0])
    assert api("/healthz", authorization="") == api("/readyz", authorization="") == "ok"
    scraped = urllib3.request(
        "GET", f"{api.url}/metrics", headers={"Authorization": f"Bearer {TOKEN}"}
    )
    metrics = {
        each.name: each.samples[0].value
        for each in text_string_to_metric_families(scraped.data.decode())
    }
    assert metrics["leafscout_recently_done"] == metrics["leafscout_workers"] == 1
    rules = (Path(__file__).parents[2] / "docs/alerts.yml").read_text()
    assert set(re.findall(r"leafscout_\w+", rules)) - metrics.keys() == {
        "leafscout_report_age_seconds"  # Until beat has written one.
    }
