"""Puts the pages together, behind their guard."""

from datetime import timedelta

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.gzip import GZipMiddleware
from starlette.exceptions import HTTPException
from starlette.middleware.sessions import SessionMiddleware

from db.people import cookie_key
from worker.pages import assets, changes, check, evidence, fields, review, sign_in, treatments
from worker.pages.guard import guard
from worker.pages.rendering import refusal
from worker.services import Services

SESSION_LASTS = timedelta(days=30)


def make_pages(services: Services, pages_url: str | None) -> FastAPI:
    """`pages_url` is the address of the proxy in front of them, if there is one."""
    pages = FastAPI(openapi_url=None)
    pages.state.services, pages.state.pages_url = services, pages_url
    for subject in (assets, sign_in, fields, evidence, review, check, treatments, changes):
        pages.include_router(subject.routes)
    pages.exception_handler(HTTPException)(_refuse)
    pages.exception_handler(RequestValidationError)(_refuse_invalid)
    # The last one that is added sees a request first.
    pages.add_middleware(GZipMiddleware, compresslevel=4)
    pages.middleware("http")(guard)
    with services.database.connect() as connection:
        pages.add_middleware(
            SessionMiddleware,
            secret_key=cookie_key(connection),
            session_cookie="leafscout",
            max_age=int(SESSION_LASTS.total_seconds()),
            https_only=bool(pages_url and pages_url.startswith("https:")),
        )
    return pages


def _refuse(request: Request, error: HTTPException) -> Response:
    words = "There is no such page." if error.detail == "Not Found" else error.detail
    return refusal(request, error.status_code, words)


def _refuse_invalid(request: Request, error: RequestValidationError) -> Response:
    fault = error.errors()[0]
    name = [part for part in fault["loc"] if isinstance(part, str)][-1].replace("_", " ")
    return refusal(request, 422, f"The {name} is not valid: {fault['msg']}")
