"""The addresses of the live pages that are sent to people."""


def sign_in_link(pages_url: str, secret: str) -> str:
    """Browsers keep what follows `#` out of requests, so no log, referrer or preview has it."""
    return f"{pages_url}/sign-in#{secret}"


def alert_link(pages_url: str, alert_id: str) -> str:
    return f"{pages_url}/alerts/{alert_id}"
