"""`leafscout people`."""

import sys
from typing import Annotated

from typer import Context, Option, Typer

from db.people import add_person, list_people, remove_person
from errors import LeafscoutError
from reports.addresses import sign_in_link
from reports.text import table_lines
from worker.cli.options import example
from worker.fields import clean_name
from worker.services import Services
from worker.settings import DEFAULT_PORT, read_settings

app = Typer()
people = Typer(epilog=example("people add scout --can-edit"))
app.add_typer(people, name="people")


@people.callback(invoke_without_command=True)
def _people(context: Context) -> None:
    if context.invoked_subcommand is None:
        list_all()


@people.command("list", epilog=example("people list"))
def list_all() -> None:
    """List the people who may use the pages."""
    with Services(read_settings()).database.connect() as connection:
        rows = [
            (each.name, _rights(each.can_edit), each.added_at.date(), each.browsers)
            for each in list_people(connection)
        ]
    lines = table_lines(("Name", "May", "Link made", "Browsers signed in"), rows)
    print("\n".join(lines) if rows else "Nobody has a link. `leafscout people add NAME` makes one.")


@people.command(epilog=example("people add scout --can-edit"))
def add(
    name: str,
    can_edit: Annotated[
        bool, Option("--can-edit", help="They may also review, acknowledge and upload.")
    ] = False,
) -> None:
    """Print a person's sign-in link. It replaces any link that they had."""
    name, settings = clean_name("a person", name), read_settings()
    with Services(settings).database.begin() as connection:
        replaced = remove_person(connection, name)
        secret = add_person(connection, name, can_edit)
    notes = [f"This link lets {name} {_rights(can_edit)}. Send it to nobody else."]
    if replaced:
        notes.append("Their earlier link no longer works, and they are signed out.")
    if not settings.pages_url:
        notes.append("It works only on this machine, because LEAFSCOUT_PAGES_URL is not set.")
    print(*notes, sep="\n", file=sys.stderr)
    print(sign_in_link(settings.pages_url or f"http://127.0.0.1:{DEFAULT_PORT}", secret))


@people.command(epilog=example("people remove scout"))
def remove(name: str) -> None:
    """End a person's access at once. The record of their changes stays."""
    name = clean_name("a person", name)
    with Services(read_settings()).database.begin() as connection:
        if not remove_person(connection, name):
            raise LeafscoutError(f"nobody is named {name}: `leafscout people` lists the names")
    print(f"Removed {name}. Their link no longer works, and they are signed out.")


def _rights(can_edit: bool) -> str:
    return "view and edit" if can_edit else "view"
