"""Who is told of an alert, how often, and in what form."""

import json
import os
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from uuid import uuid4

import pytest

from db.alerts import open_alerts, refused_alerts
from db.jobs.progress import read_health
from db.tables import Priority
from errors import LeafscoutError
from reports.messages import message_body
from tests.support.installation import eventually
from tests.support.records import ask, leaf, on_day, queue, site, store
from worker.periodic.webhook import send_alerts
from worker.services import Services
from worker.settings import Settings

SETTLE = """
    UPDATE leafscout.jobs SET
        finished_at = finished_at - interval '1 hour', queued_at = queued_at - interval '1 hour';
    UPDATE leafscout.uploads SET day = day
"""


@pytest.fixture
def webhook(monkeypatch):
    """A server that can also stand as a proxy. It answers 400 for the fields in `refuses`."""

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            answer = 400 if body["field"] in server.refuses else server.answer
            if answer == 200:
                server.taken.append(body)
            server.asked.append((self.path, self.headers["Authorization"]))
            self.send_response(answer)
            self.end_headers()

        def do_CONNECT(self):
            server.asked.append((self.path, None))
            self.send_error(403)

    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.taken, server.asked, server.refuses, server.answer = [], [], [], 200
        server.address = f"127.0.0.1:{server.server_port}"
        server.url = f"http://{server.address}/secret"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def services(empty_database_url, database, webhook):
    return Services(Settings(database_url=empty_database_url, webhook_url=webhook.url))


def settled(database, photos, **assigned):
    with database.begin() as connection:
        store(connection, photos, **assigned)
        connection.exec_driver_sql(SETTLE)


def test_one_outbreak_is_one_message_and_another_disease_is_another(database, services, webhook):
    settled(database, [site(0, 20)] * 10, metadata=on_day(0))
    sick = site(6, 20, "late_blight") + site(6, 6, "diseased")
    settled(database, [sick] * 10, metadata=on_day(3))
    send_alerts(services)
    [sent] = webhook.taken
    assert (sent["kind"], sent["disease"]) == ("go_and_check", "late_blight")
    assert len(sent["alerts"]) == 7
    assert "Above the action threshold: late blight" in sent["text"]
    settled(database, [site(20, 20)] * 10, metadata=on_day(3))
    send_alerts(services)
    assert [each["disease"] for each in webhook.taken] == ["late_blight", "early_blight"]


def test_a_survey_that_grows_tells_of_its_finding_once(database, services, webhook):
    for photos in ([[leaf("late_blight", 9)]], [site(6, 20, "late_blight")] * 10):
        settled(database, photos)
        send_alerts(services)
    assert len(webhook.taken) == 1


def test_a_refusal_holds_up_no_other_message_and_status_and_doctor_show_it(
    database, services, webhook, hosted
):
    for field, sick in (("worst", 9), ("b", 2), ("c", 2)):
        settled(database, [site(sick, 9, "late_blight")], field=field)
    webhook.refuses = ["worst"]
    with pytest.raises(LeafscoutError, match="answered 400"):
        send_alerts(services)
    assert {each["field"] for each in webhook.taken} == {"b", "c"}
    for output in (hosted("status").stdout, hosted("doctor", status=1).stdout):
        assert "1 open alert not sent: the webhook answered 400" in output
        assert "secret" not in output
    webhook.refuses = []
    send_alerts(services)
    assert len(webhook.taken) == 3
    with database.connect() as connection:
        assert refused_alerts(connection) == []


def test_messages_go_through_the_proxy(database, empty_database_url, webhook, monkeypatch):
    def send(url):
        send_alerts(Services(Settings(database_url=empty_database_url, webhook_url=url)))

    settled(database, [[leaf("late_blight", 9)]])
    for name in ("HTTP_PROXY", "HTTPS_PROXY"):
        monkeypatch.setenv(name, f"http://{webhook.address}")
    with pytest.raises(LeafscoutError, match=r"cannot be reached: ProxyError$"):
        send(f"https://{webhook.address}/secret")
    send(f"http://a:b%40@{webhook.address}/secret")
    # Only a proxy is asked for a tunnel, or given a whole URL.
    assert webhook.asked == [(webhook.address, None), (webhook.url, "Basic YTpiQA==")]


def test_each_chat_service_gets_only_what_it_accepts_and_no_markup(connection):
    store(connection, [[leaf("late_blight", 9)]], field="<users/all>")
    finding = open_alerts(connection)
    for host in ("hooks.slack.com", "chat.googleapis.com"):
        [(key, text)] = message_body(host, finding, None).items()
        assert key == "text"
        assert "Go and check: late blight" in text
        assert "<" not in text
    for host in ("a.webhook.office.com", "a.westus.logic.azure.com", "a.b.api.powerplatform.com"):
        body = message_body(host, finding, None)
        [attachment] = body.pop("attachments")
        assert body == {"type": "message"}
        assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
        [[run]] = [block["inlines"] for block in attachment["content"]["body"]]
        assert run["text"].startswith("<users/all>: Go and check")
    [row] = ask(connection, "SELECT * FROM report.alerts")
    assert message_body("farm.example", finding, None).items() >= row._asdict().items()


def test_a_message_links_to_its_evidence_once_the_pages_have_an_address(
    database, services, webhook
):
    settled(database, [[leaf("late_blight", 9)]])
    pages_url = "https://farm.example"
    services.settings = services.settings.model_copy(update={"pages_url": pages_url})
    send_alerts(services)
    [sent] = webhook.taken
    assert sent["url"] == f"{pages_url}/alerts/{sent['alert_id']}"
    with database.connect() as connection:
        finding = open_alerts(connection)
    for host in ("hooks.slack.com", "chat.googleapis.com"):
        assert message_body(host, finding, pages_url)["text"].endswith(f" {sent['url']}")
    [card] = message_body("a.webhook.office.com", finding, pages_url)["attachments"]
    assert [action["url"] for action in card["content"]["actions"]] == [sent["url"]]


def test_an_alert_is_posted_once_when_its_survey_settles(database, services, webhook):
    with database.begin() as connection:
        store(connection, [[leaf("late_blight", 9)]], field="<!here>", priority=Priority.UPLOAD)
        assert ask(connection, "SELECT provisional FROM report.surveys") == [(True,)]
    send_alerts(services)
    assert webhook.taken == []
    with database.begin() as connection:
        connection.exec_driver_sql(SETTLE)
    webhook.answer = 500
    with pytest.raises(LeafscoutError, match=r"^the webhook answered 500$"):
        send_alerts(services)
    webhook.answer = 200
    beats = [threading.Thread(target=send_alerts, args=[services]) for _ in range(3)]
    for act in ("start", "join"):
        for beat in beats:
            getattr(beat, act)()
    [sent] = webhook.taken
    assert (sent["field"], sent["kind"]) == ("<!here>", "go_and_check")
    assert sent["text"].startswith("&lt;!here&gt;: Go and check: late blight on 1 leaf")


def test_beat_reports_and_alerts_with_no_worker_and_a_person_acknowledges(
    hosted, database, s3, webhook
):
    with database.begin() as connection:
        store(
            connection,
            [[leaf("late_blight", 9)]],
            metadata=replace(on_day(0), latitude=1, longitude=2),
        )
        queue(connection, 3, field="backlog")
        connection.exec_driver_sql(SETTLE)
    bucket = f"reports-{uuid4().hex[:8]}"
    hosted.environment |= {"LEAFSCOUT_WEBHOOK_URL": webhook.url, "LEAFSCOUT_BUCKET": bucket}
    hosted.start("beat")
    [sent] = eventually(lambda: webhook.taken)
    with database.connect() as connection:
        eventually(lambda: read_health(connection).report_age_seconds is not None)
    page = s3.get_object(Bucket=bucket, Key="leafscout/reports/latest.html")["Body"].read().decode()
    assert "Unfinished: 3 photos still waiting" in page
    assert sent["alert_id"] in page
    assert "at 1.000000, 2.000000" in hosted("alerts").stdout
    assert "no alert a0. Nothing" in hosted.error("alerts", "ack", sent["alert_id"], "a0")
    hosted("alerts", "ack", sent["alert_id"].upper(), "--note", "sprayed")
    assert hosted("alerts").stdout == "No alert is open.\n"
    assert hosted.value("select note from alerts") == "sprayed"
