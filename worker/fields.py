"""Turns the names that people type into fields and time zones."""

import unicodedata
from collections.abc import Iterable
from functools import cached_property

from sqlalchemy import Connection
from sqlalchemy.exc import IntegrityError
from tzlocal import get_localzone_name

from db import fields
from db.fields import FieldDetails, StoredField
from db.tables import UNASSIGNED_ID
from db.tidying.names import find_by_former_name
from errors import LeafscoutError
from reports.text import printable

LONGEST_NAME = 200


def clean_name(kind: str, typed: str) -> str:
    """Give one spelling to names that look the same. `kind` says what is named, in an error."""
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    if not 0 < len(name) <= LONGEST_NAME or printable(name) != name:
        raise LeafscoutError(f"{kind} needs a name of 1 to {LONGEST_NAME} printable characters")
    return name


class FieldRegistry:
    """Finds, makes and changes fields by the names that people type."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    @cached_property
    def _zones(self) -> dict[str, str]:
        return fields.time_zones(self._connection)

    def time_zone(self, typed: str | None, default: str | None = None) -> str:
        """Return the typed zone. With none, return `default`, or else this machine's."""
        if typed is None:
            return self._zones.get((default or get_localzone_name() or "").lower(), "UTC")
        if zone := self._zones.get(typed.strip().lower().replace(" ", "_")):
            return zone
        raise LeafscoutError(f"{typed} is not a time zone: give one such as Europe/Rome")

    def find(self, typed: str) -> StoredField | None:
        """The field that has this name, or had it before a rename or a merge."""
        name = clean_name("a field", typed)
        field = fields.find_field(self._connection, name)
        return field or find_by_former_name(self._connection, name)

    def get(self, typed: str) -> StoredField:
        """Only its present name will do, so that no command acts on a field by surprise."""
        if field := fields.find_field(self._connection, clean_name("a field", typed)):
            return field
        if field := self.find(typed):
            raise LeafscoutError(
                f"{typed} is now {field.name}. `leafscout fields remove` frees the old name"
            )
        raise LeafscoutError(f"there is no field named {typed}")

    def stored_names(self, typed: Iterable[str]) -> list[str]:
        """Return the names of existing fields, as they were first spelt."""
        return [self.get(each).name for each in typed]

    def get_or_create(self, typed: str, default_zone: str | None = None) -> StoredField:
        """Return a grower's field of this name, which is made if it is new."""
        field = self.find(typed) or fields.add_field(
            self._connection, clean_name("a field", typed), self.time_zone(None, default_zone)
        )
        if field.synthetic or field.id == UNASSIGNED_ID:
            raise LeafscoutError(f"leafscout itself uses the name {field.name}: choose another")
        return field

    def update(self, field_id: int, details: FieldDetails) -> None:
        """Set the given details of a field, and leave its others as they are."""
        if "time_zone" in details:
            details = details | {"time_zone": self.time_zone(details["time_zone"])}
        try:
            fields.set_details(self._connection, field_id, details)
        except IntegrityError:
            dates = ", ".join(str(day) for key, day in details.items() if key.endswith("_on"))
            raise LeafscoutError(f"a harvest would come before its planting ({dates})") from None

    def adopt_time_zone(self, field_id: int, local_zone: str) -> None:
        """Give a field the zone of the place where it lies, unless a person chose one."""
        if zone := self._zones.get(local_zone.lower()):
            fields.set_default_time_zone(self._connection, field_id, zone)
