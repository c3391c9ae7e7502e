"""Answers a request with a page, a refusal or the way to another page."""

from http import HTTPStatus

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse, RedirectResponse
from jinja2 import PackageLoader

from reports.rendering import make_templates
from reports.summary import sentence
from worker.pages.assets import asset_address
from worker.pages.links import links
from worker.pages.visit import LONGEST_TEXT

TITLES = {
    HTTPStatus.FORBIDDEN: "That is not allowed",
    HTTPStatus.NOT_FOUND: "Not found",
    HTTPStatus.SERVICE_UNAVAILABLE: "A server does not answer",
}

templates = make_templates(PackageLoader("worker.pages"))
templates.globals |= {"asset": asset_address, "links": links, "LONGEST_TEXT": LONGEST_TEXT}


def render(request: Request, template: str, status: int = 200, /, **shown: object) -> Response:
    """The tabs lead on to the same `field`, if the page has one."""
    shown.setdefault("field", None)
    page = templates.get_template(template)
    person, path = request.state.person, request.scope["path"]
    return HTMLResponse(page.render(person=person, path=path, **shown), status)


def wants_page(request: Request) -> bool:
    """False for the requests of a picture or of a page's script."""
    return "text/html" in request.headers.get("accept", "")


def refusal(request: Request, status: int, cause: str) -> Response:
    words = f"{sentence(cause).removesuffix('.')}."
    if not wants_page(request):
        return PlainTextResponse(words, status)
    title = TITLES.get(HTTPStatus(status), "That did not work")
    return render(request, "refusal.html", status, title=title, cause=words)


def see(address: str) -> Response:
    return RedirectResponse(address, HTTPStatus.SEE_OTHER)
