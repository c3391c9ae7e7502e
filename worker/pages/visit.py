"""What a page's function is given: the servers, the person, and checked values from the request."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import date
from typing import Annotated

from fastapi import HTTPException, Request
from pydantic import Field
from sqlalchemy import Connection

from db.edits import Action, record_edit
from db.fields import StoredField
from db.summaries import store_days
from worker.fields import FieldRegistry
from worker.services import Services

LARGEST_ID = 2**63 - 1
LONGEST_TEXT = 1000

Id = Annotated[int, Field(ge=0, le=LARGEST_ID)]
Day = Annotated[date, Field(ge=date(1900, 1, 1), le=date(2200, 1, 1))]
Text = Annotated[str, Field(max_length=LONGEST_TEXT, pattern=r"^[^\x00]*$")]


def services_of(request: Request) -> Services:
    return request.app.state.services


@contextmanager
def snapshot(request: Request) -> Iterator[Connection]:
    """One snapshot keeps a page's figures consistent while workers go on committing."""
    with services_of(request).database.connect() as connection:
        yield connection.execution_options(isolation_level="REPEATABLE READ")


def figures(request: Request, field: str | None = None) -> AbstractContextManager[Connection]:
    """A snapshot for a page that reads the figures of one field, or of all.

    The days that have changed are summed up first, or each of the page's queries would do that.
    """
    store_days(services_of(request).database, field=field)
    return snapshot(request)


def transaction(request: Request) -> AbstractContextManager[Connection]:
    return services_of(request).database.begin()


def stored_field(connection: Connection, name: str) -> StoredField:
    if not (field := FieldRegistry(connection).find(name)):
        raise HTTPException(404, f"there is no field named {name}: it may have been renamed")
    return field


def record(
    request: Request,
    connection: Connection,
    action: Action,
    field: str | None,
    subject: object,
    detail: str | None = None,
) -> None:
    person = request.state.person.name
    record_edit(connection, person, action, field, subject, (detail or "").strip() or None)
