"""Posts one message for each field and finding to the webhook, once its survey has settled."""

import json
import logging
from collections.abc import Sequence

import httpx2

from db import alerts
from db.rows import Alert
from errors import LeafscoutError
from reports.messages import message_body
from worker.services import Services

log = logging.getLogger(__name__)


class WebhookError(LeafscoutError):
    """The URL is a secret, so no message repeats it."""


class WebhookUnreachableError(WebhookError):
    pass


def send_alerts(services: Services) -> None:
    """A refusal holds up no other message. The last one is raised once the others have gone."""
    if not (url := services.settings.webhook_url):
        return
    with services.database.connect() as connection:
        findings = alerts.unsent_findings(connection)
    refusal = None
    for finding in findings:
        try:
            with services.database.begin() as connection:
                if alerts.claim_sending(connection, finding):
                    _post(url, finding, services.settings.pages_url)
                    log.info("sent alert %s", finding[0].alert_id)
        except WebhookError as error:
            refusal = error
            with services.database.begin() as connection:
                alerts.note_refusal(connection, finding, str(error))
            # Each further message would wait out its timeout. They go first in the next round.
            if isinstance(error, WebhookUnreachableError):
                break
    if refusal:
        raise refusal


def _post(url: str, finding: Sequence[Alert], pages_url: str | None) -> None:
    """The client takes a login from the URL, and a proxy from the environment."""
    headers = {"Content-Type": "application/json", "Idempotency-Key": finding[0].alert_id}
    try:
        body = json.dumps(message_body(httpx2.URL(url).host, finding, pages_url), default=str)
        answer = httpx2.post(url, content=body, headers=headers, timeout=10)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        cause = type(error).__name__
        raise WebhookUnreachableError(f"the webhook cannot be reached: {cause}") from None
    if not answer.is_success:
        raise WebhookError(f"the webhook answered {answer.status_code}")
