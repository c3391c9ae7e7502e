"""Decides whether a request may reach any page. It runs before a body is read."""

from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool

from errors import LeafscoutError
from worker.errors import OUTAGES, explain
from worker.pages.rendering import refusal
from worker.pages.sign_in import ask_to_sign_in, signed_in_person

LARGEST_FORM_BYTES = 2**16
LARGEST_PHOTO_MB = 100
PHOTO_TOO_LARGE = f"The photo is larger than the limit of {LARGEST_PHOTO_MB} MB."
OPEN_PATHS = ("/sign-in", "/static/")
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    # With `no-referrer`, browsers would hide the origin of our own forms too.
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}


async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    request.state.person = None
    try:
        response = await run_in_threadpool(_refuse, request) or await answer(request)
    except (LeafscoutError, *OUTAGES) as error:
        is_outage = isinstance(error, OUTAGES)
        response = refusal(request, 503 if is_outage else 422, str(explain(error)))
    response.headers.update(HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def _refuse(request: Request) -> Response | None:
    path = request.scope["path"]
    changes = request.method not in ("GET", "HEAD")
    if changes and not _is_from_our_page(request):
        return refusal(request, 403, "This form did not come from these pages, so it was ignored.")
    if not path.startswith(OPEN_PATHS):
        person = request.state.person = signed_in_person(request)
        if person is None:
            return ask_to_sign_in(request)
        if changes and not person.can_edit and path != "/sign-out":
            return refusal(
                request, 403, "Your link lets you view, but not edit. Nothing was changed."
            )
    if "transfer-encoding" in request.headers:
        return refusal(request, 411, "The request needs a Content-Length.")
    size_bytes = int(request.headers.get("content-length", 0))
    if path == "/check" and size_bytes > LARGEST_PHOTO_MB * 2**20 + LARGEST_FORM_BYTES:
        return refusal(request, 413, PHOTO_TOO_LARGE)
    if path != "/check" and size_bytes > LARGEST_FORM_BYTES:
        return refusal(request, 413, "The form holds too much text. Nothing was changed.")
    return None


def _is_from_our_page(request: Request) -> bool:
    """A browser names the page that sent a form, and no other site can make it lie."""
    origin = request.headers.get("origin")
    if origin is None:
        return False
    return origin == request.app.state.pages_url or (
        origin.partition("://")[2] == request.headers.get("host")
    )
