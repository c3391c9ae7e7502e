"""The body of a webhook's message, in the form that the service at its host accepts."""

import html
import re
from collections.abc import Sequence
from typing import Any

from db.rows import Alert
from reports.addresses import alert_link
from reports.summary import finding_words

SLACK = re.compile(r"hooks\.slack(-gov)?\.com")
GOOGLE_CHAT = re.compile(r"chat\.googleapis\.com")
TEAMS = re.compile(r".+\.(webhook\.office\.com|logic\.azure\.(com|us)|api\.powerplatform\.com)")


def message_body(host: str, finding: Sequence[Alert], pages_url: str | None) -> dict[str, Any]:
    """No service gets a field's or a file's name in a form in which it would obey its markup."""
    words = f"{finding[0].field}: {finding_words(finding)}"
    link = alert_link(pages_url, finding[0].alert_id) if pages_url else None
    if TEAMS.fullmatch(host):
        return _adaptive_card(words, link)
    if link:
        words += f" See the evidence: {link}"
    if GOOGLE_CHAT.fullmatch(host):
        # It has no escape for the brackets that make a mention or a link.
        return {"text": words.replace("<", "\N{FULLWIDTH LESS-THAN SIGN}")}
    text = {"text": html.escape(words, quote=False)}
    if SLACK.fullmatch(host):
        return text
    alerts = [alert._asdict() for alert in finding]
    return text | alerts[0] | {"alerts": alerts} | ({"url": link} if link else {})


def _adaptive_card(words: str, link: str | None) -> dict[str, Any]:
    """Unlike a `TextBlock`, a `TextRun` is not read as Markdown."""
    card: dict[str, Any] = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": [{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": words}]}],
    }
    if link:
        card["actions"] = [{"type": "Action.OpenUrl", "title": "See the evidence", "url": link}]
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {"type": "message", "attachments": [attachment]}
