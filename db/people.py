"""Who may use the pages. A link's secret and a session's are stored only as hashes."""

import hashlib
import secrets
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, insert, literal, select

from db.rows import read_rows
from db.tables import CookieKey, Person, Session


class SignedIn(NamedTuple):
    name: str
    can_edit: bool


class ListedPerson(NamedTuple):
    name: str
    can_edit: bool
    added_at: datetime
    browsers: int


def _hashed(secret: str) -> str:
    """A secret of 256 random bits cannot be guessed, so it needs no slow hash."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def add_person(connection: Connection, name: str, can_edit: bool) -> str:
    """Return the secret of their link."""
    secret = secrets.token_urlsafe()
    connection.execute(
        insert(Person).values(name=name, can_edit=can_edit, link_sha256=_hashed(secret))
    )
    return secret


def remove_person(connection: Connection, name: str) -> bool:
    """End their link and their sessions. Return False if nobody has the name."""
    removing = delete(Person).where(func.lower(Person.name) == func.lower(name))
    return bool(connection.execute(removing).rowcount)


def remove_holder(connection: Connection, link_secret: str) -> None:
    connection.execute(delete(Person).where(Person.link_sha256 == _hashed(link_secret)))


def list_people(connection: Connection) -> list[ListedPerson]:
    listed = """
        SELECT *, (SELECT count(*) FROM leafscout.sessions WHERE person_id = p.id) AS browsers
        FROM leafscout.people p ORDER BY lower(name)
    """
    return read_rows(connection, ListedPerson, listed)


def start_session(connection: Connection, link_secret: str) -> str | None:
    """Return the new session's secret, or None if the link is nobody's."""
    secret = secrets.token_urlsafe()
    holder = select(literal(_hashed(secret)), Person.id)
    holder = holder.where(Person.link_sha256 == _hashed(link_secret))
    starting = insert(Session).from_select(["sha256", "person_id"], holder)
    return secret if connection.scalar(starting.returning(Session.sha256)) else None


def end_session(connection: Connection, secret: str) -> None:
    connection.execute(delete(Session).where(Session.sha256 == _hashed(secret)))


def person_of_session(connection: Connection, secret: str) -> SignedIn | None:
    holder = select(Person.name, Person.can_edit).join(Session)
    found = connection.execute(holder.where(Session.sha256 == _hashed(secret))).first()
    return SignedIn(*found) if found else None


def cookie_key(connection: Connection) -> str:
    return connection.scalars(select(CookieKey.key)).one()
