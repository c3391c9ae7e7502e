"""What a page's function is given: the servers, the person, and checked values from the request."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from fastapi import Request
from pydantic import Field
from sqlalchemy import Connection

from db.edits import Action, record_edit
from worker.services import Services

LARGEST_ID = 2**63 - 1
LONGEST_NOTE = 1000

Id = Annotated[int, Field(ge=0, le=LARGEST_ID)]
Text = Annotated[str, Field(max_length=LONGEST_NOTE, pattern=r"^[^\x00]*$")]


def services_of(request: Request) -> Services:
    return request.app.state.services


@contextmanager
def snapshot(request: Request) -> Iterator[Connection]:
    """One snapshot keeps a page's figures consistent while workers go on committing."""
    with services_of(request).database.connect() as connection:
        yield connection.execution_options(isolation_level="REPEATABLE READ")


def record(
    request: Request,
    connection: Connection,
    action: Action,
    field: str,
    subject: object,
    detail: str | None = None,
) -> None:
    record_edit(connection, request.state.person.name, action, field, subject, detail)
