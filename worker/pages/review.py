"""Rounds of leaves to review, and the saving and undoing of answers."""

from collections.abc import Sequence
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Form, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from db import corrections
from db.alerts import open_alerts
from db.edits import Action
from db.queries import to_review
from db.queries.evidence import read_specimens
from db.queries.lookups import surveyed_field_names
from db.rows import LeafRow
from reports.leaves import finding_words
from worker.importing.answers import (
    OUTCOMES_WITHOUT_DIAGNOSIS,
    Answer,
    correction_of,
    typed_severity_pct,
)
from worker.pages.evidence import GONE
from worker.pages.links import links
from worker.pages.rendering import render, see, wants_page
from worker.pages.visit import Id, Text, figures, record, snapshot, stored_field, transaction

ROUND_LEAVES = 50

Choice = Literal["alerts", "sample", "doubtful"]

routes = APIRouter()


class Review(BaseModel):
    """One answer for one leaf, or for many that are passed together."""

    leaf: list[Id] = Field(min_length=1, max_length=ROUND_LEAVES)
    finding: Text = ""
    new_class: Text = ""
    """It is the answer if no `finding` is given."""
    shown: Text = ""
    severity: Text = ""
    note: Text = ""
    choice: Choice | None = None
    """The round that the leaf came from, if any."""


class EarlierAnswer(BaseModel):
    """What a leaf had before an answer, which an undo gives back."""

    leaf: Id
    finding: Text | None
    severity_pct: float | None = Field(ge=0, le=100)
    note: str | None = Field(pattern=r"^[^\x00]*$")


@routes.get("/review")
def review_page(request: Request, field: Text = "") -> Response:
    with snapshot(request) as connection:
        names = surveyed_field_names(connection)
    return render(request, "review.html", names=names, field=field)


@routes.get("/review/round")
def round_page(request: Request, field: Text, choice: Choice) -> Response:
    with figures(request, field) as connection:
        field = stored_field(connection, field).name
        chosen = _choose(connection, field, choice)[:ROUND_LEAVES]
        specimens = read_specimens(connection, [leaf.leaf_id for leaf in chosen])
        classes = corrections.known_classes(connection)
    return render(
        request, "round.html", field=field, choice=choice, specimens=specimens, classes=classes
    )


def _choose(connection: Connection, field: str, choice: Choice) -> list[LeafRow]:
    match choice:
        case "alerts":
            return to_review.leaves_behind(connection, open_alerts(connection, [field]))
        case "sample":
            return to_review.sample_leaves(connection, [field], ROUND_LEAVES)
        case "doubtful":
            return to_review.doubtful_leaves(connection, [field], ROUND_LEAVES)


@routes.post("/reviews")
def save_review(request: Request, review: Annotated[Review, Form()]) -> Response:
    """The round's script is told the earlier answers. A plain form is sent on to the next leaf."""
    answer = Answer(
        finding=review.finding or f"new: {review.new_class}",
        severity_pct=typed_severity_pct(review.severity),
        note=review.note.strip() or None,
        sampled=review.choice == "sample",
        shown=review.shown,
    )
    with transaction(request) as connection:
        leaves = _shown_leaves(connection, review.leaf)
        earlier = _save(request, connection, leaves, answer)
    if not wants_page(request):
        return JSONResponse([each.model_dump() for each in earlier])
    return see(
        links.round(leaves[0].field, review.choice) if review.choice else links.leaf(leaves[0])
    )


@routes.post("/reviews/undo", status_code=204)
def undo_reviews(
    request: Request, earlier: Annotated[list[EarlierAnswer], Body(max_length=ROUND_LEAVES)]
) -> None:
    with transaction(request) as connection:
        leaves = _shown_leaves(connection, [each.leaf for each in earlier])
        for leaf, was in zip(leaves, earlier, strict=True):
            _withdraw(request, connection, leaf)
            if was.finding:
                finding = _as_typed(connection, was.finding)
                answer = Answer(finding=finding, severity_pct=was.severity_pct, note=was.note)
                _save(request, connection, [leaf], answer)


def _as_typed(connection: Connection, finding: str) -> str:
    """A class that a reviewer added is forgotten once no leaf has it, and must be added again."""
    known = (*corrections.known_classes(connection), *OUTCOMES_WITHOUT_DIAGNOSIS)
    return finding if finding in known else f"new: {finding}"


@routes.post("/leaves/{leaf_id}/withdraw")
def withdraw_review(request: Request, leaf_id: Id) -> Response:
    with transaction(request) as connection:
        [leaf] = _shown_leaves(connection, [leaf_id])
        _withdraw(request, connection, leaf)
    return see(links.leaf(leaf))


def _shown_leaves(connection: Connection, leaf_ids: Sequence[int]) -> list[LeafRow]:
    leaves = to_review.read_leaves(connection, leaf_ids)
    if len(leaves) < len(leaf_ids):
        raise HTTPException(404, GONE.format("leaf"))
    return leaves


def _save(
    request: Request, connection: Connection, leaves: Sequence[LeafRow], answer: Answer
) -> list[EarlierAnswer]:
    stored = corrections.find_leaves(connection, [leaf.leaf_id for leaf in leaves])
    classes = corrections.known_classes(connection)
    made = [correction_of(answer, stored[leaf.leaf_id], classes) for leaf in leaves]
    corrections.correct(connection, made)
    for leaf, correction in zip(leaves, made, strict=True):
        words = finding_words(correction.diagnosis or correction.outcome)
        detail = f"{words}: {correction.note}" if correction.note else words
        record(request, connection, Action.REVIEWED_LEAF, leaf.field, leaf.leaf_id, detail)
    return [
        EarlierAnswer(
            leaf=was.id, finding=was.answer, severity_pct=was.answered_severity_pct, note=was.note
        )
        for was in stored.values()
    ]


def _withdraw(request: Request, connection: Connection, leaf: LeafRow) -> None:
    if corrections.withdraw(connection, leaf.leaf_id):
        record(request, connection, Action.WITHDREW_REVIEW, leaf.field, leaf.leaf_id)
