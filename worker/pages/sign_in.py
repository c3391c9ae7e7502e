"""Turns a person's link into a session, which every request then looks up in the database."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from db import people
from db.people import SignedIn
from worker.pages.rendering import refusal, render, see, wants_page
from worker.pages.visit import services_of, transaction

SIGNED_OUT = "You are not signed in. Open your sign-in link again."

routes = APIRouter()


def signed_in_person(request: Request) -> SignedIn | None:
    if not (secret := request.session.get("secret")):
        return None
    with services_of(request).database.connect() as connection:
        person = people.person_of_session(connection, secret)
    # Only a changed cookie is sent again, which gives it a new term.
    if person and request.session.get("used_on") != (today := date.today().isoformat()):
        request.session["used_on"] = today
    return person


def ask_to_sign_in(request: Request) -> Response:
    if wants_page(request):
        return render(request, "sign_in.html", 401, fault=None)
    return refusal(request, 401, SIGNED_OUT)


@routes.get("/sign-in")
def sign_in_page(request: Request) -> Response:
    return render(request, "sign_in.html", fault=None)


@routes.post("/sign-in")
def sign_in(request: Request, link: Annotated[str, Form()] = "") -> Response:
    # A link that is copied from a message often brings the sentence's punctuation with it.
    link_secret = link.rpartition("#")[2].strip().rstrip(".,)>")
    with transaction(request) as connection:
        if secret := people.start_session(connection, link_secret):
            people.end_session(connection, request.session.get("secret", ""))
    if not secret:
        fault = (
            "This link does not work. It may be cut short, replaced or removed: ask for a new one."
        )
        return render(request, "sign_in.html", 401, fault=fault)
    request.session["secret"] = secret
    return see("/")


@routes.post("/sign-out")
def sign_out(request: Request) -> Response:
    with transaction(request) as connection:
        people.end_session(connection, request.session["secret"])
    request.session.clear()
    response = see("/sign-in")
    response.headers["Clear-Site-Data"] = '"cache"'
    return response
