"""The page of who changed what."""

from fastapi import APIRouter, Request, Response

from db.edits import read_edits
from worker.pages.rendering import render
from worker.pages.visit import LARGEST_ID, Id, snapshot

EDITS_A_PAGE = 100

routes = APIRouter()


@routes.get("/changes")
def changes_page(request: Request, before: Id = LARGEST_ID) -> Response:
    with snapshot(request) as connection:
        edits = read_edits(connection, before, EDITS_A_PAGE + 1)
    has_older = len(edits) > EDITS_A_PAGE
    return render(request, "changes.html", edits=edits[:EDITS_A_PAGE], has_older=has_older)
