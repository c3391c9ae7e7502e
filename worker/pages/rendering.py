"""Answers a request with a page, a refusal or the way to another page."""

from http import HTTPStatus

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from reports import summary

TITLES = {
    HTTPStatus.FORBIDDEN: "That is not allowed",
    HTTPStatus.NOT_FOUND: "Not found",
    HTTPStatus.SERVICE_UNAVAILABLE: "A server does not answer",
}

templates = Environment(
    loader=PackageLoader("worker.pages"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.globals["summary"] = summary


def render(request: Request, template: str, status: int = 200, /, **shown: object) -> Response:
    page = templates.get_template(template)
    person, path = request.state.person, request.scope["path"]
    return HTMLResponse(page.render(person=person, path=path, **shown), status)


def wants_page(request: Request) -> bool:
    """False for the requests of a picture or of a page's script."""
    return "text/html" in request.headers.get("accept", "")


def sentence(words: str) -> str:
    """Errors are worded to follow `leafscout:` in a terminal."""
    return f"{words[:1].upper()}{words[1:].removesuffix('.')}."


def refusal(request: Request, status: int, cause: str) -> Response:
    if not wants_page(request):
        return PlainTextResponse(sentence(cause), status)
    title = TITLES.get(HTTPStatus(status), "That did not work")
    return render(request, "refusal.html", status, title=title, cause=sentence(cause))


def see(address: str) -> Response:
    return RedirectResponse(address, HTTPStatus.SEE_OTHER)
