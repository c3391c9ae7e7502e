"""Each season's crop in a field: its variety, its dates and whatever else is known of it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from datetime import date, timedelta
from typing import TypedDict

from sqlalchemy import Connection, delete, func, insert, select, update

from db.tables import Field, Planting
from errors import LeafscoutError

SHORTEST_CROP = timedelta(days=45)
"""Two days of planting that are no further apart are one planting, of which one day was a slip."""
LONGEST_SLIP = timedelta(days=270)
"""A day further than this before a planting that has begun is that of an earlier season."""
TRIAL_LABELS = ("trial", "treatment", "replicate")
"""The attributes that give a plot its place in a trial, for one season."""


class CropDetails(TypedDict, total=False):
    """What a person can say of a planting. A detail that is absent stays as it is."""

    variety: str
    planted_on: date
    harvest_on: date
    attributes: dict[str, str]
    """An empty one is removed."""


@dataclass(frozen=True)
class Crop:
    id: int | None = None
    planted_on: date | None = None
    harvest_on: date | None = None
    variety: str | None = None
    attributes: dict[str, str] = field(default_factory=dict)

    def ended_before(self, day: date) -> bool:
        return self.harvest_on is not None and self.harvest_on < day

    def differs_from(self, details: CropDetails) -> bool:
        """Whether the details give another variety or treatment than the one that is known."""
        pairs = (
            (self.variety, details.get("variety")),
            (self.attributes.get("treatment"), details.get("attributes", {}).get("treatment")),
        )
        return any(known and given and known.lower() != given.lower() for known, given in pairs)


def record_planting(connection: Connection, field_id: int, details: CropDetails) -> None:
    """Add a planting, or change the one that the details are of."""
    today, crops = _lock_field(connection, field_id), _crops(connection, field_id)
    if "planted_on" in details:
        crop = _crop_planted_on(details["planted_on"], crops, details, today)
    else:
        crop = _crop_meant(crops, details, today)
    values = asdict(crop) | details
    attributes = crop.attributes | details.get("attributes", {})
    values["attributes"] = {name: text for name, text in attributes.items() if text}
    if values.pop("id") is None:
        connection.execute(insert(Planting).values(field_id=field_id, **values))
    else:
        connection.execute(update(Planting).where(Planting.id == crop.id).values(values))
    _note_end_of_crop(connection, field_id, crops, today)


def remove_planting(connection: Connection, field_id: int, planted_on: date) -> bool:
    """Returns whether there was one. Its surveys pass to the planting before it."""
    today, crops = _lock_field(connection, field_id), _crops(connection, field_id)
    gone = delete(Planting).where(Planting.field_id == field_id, Planting.planted_on == planted_on)
    removed = connection.execute(gone).rowcount
    _note_end_of_crop(connection, field_id, crops, today)
    return bool(removed)


def _lock_field(connection: Connection, field_id: int) -> date:
    """Returns today's date in the field."""
    today = select(func.leafscout.today_in(Field.time_zone)).where(Field.id == field_id)
    return connection.scalars(today.with_for_update(key_share=True)).one()


def _crops(connection: Connection, field_id: int) -> list[Crop]:
    columns = select(*(getattr(Planting, name) for name in asdict(Crop())))
    in_order = columns.order_by(Planting.planted_on.nulls_first())
    return [Crop(*row) for row in connection.execute(in_order.where(Planting.field_id == field_id))]


def _crop_planted_on(day: date, crops: Sequence[Crop], details: CropDetails, today: date) -> Crop:
    """Find the planting whose day this confirms or corrects, or else start one."""
    gaps = [(abs(crop.planted_on - day), crop) for crop in crops if crop.planted_on]
    for gap, crop in sorted(gaps, key=lambda pair: pair[0]):
        if gap <= SHORTEST_CROP and not crop.ended_before(day):
            return crop
    for crop in crops:
        if _is_misdated(crop, day, details, today):
            return crop
    if not crops or day < (crops[-1].planted_on or day):
        return Crop()
    return _successor(crops[-1], day)


def _successor(crop: Crop, day: date) -> Crop:
    """The next planting inherits all but a place in a trial, and a harvest that is over."""
    return Crop(
        harvest_on=crop.harvest_on if day < (crop.harvest_on or day) else None,
        variety=crop.variety,
        attributes={key: text for key, text in crop.attributes.items() if key not in TRIAL_LABELS},
    )


def _is_misdated(crop: Crop, day: date, details: CropDetails, today: date) -> bool:
    """Whether a planting that is stored with no day, or a later one, could be that of this day."""
    if crop.differs_from(details):
        return False
    if crop.planted_on is None:
        return not crop.ended_before(day)
    if details.get("harvest_on", date.max) <= crop.planted_on:
        return False
    return day < crop.planted_on and (
        crop.planted_on - day <= LONGEST_SLIP or crop.planted_on > today
    )


def _crop_meant(crops: Sequence[Crop], details: CropDetails, today: date) -> Crop:
    """With no day of planting, details are of the latest planting, or of one that they end."""
    if not crops:
        return Crop()
    latest = crops[-1]
    if harvest_on := details.get("harvest_on"):
        begun = [crop for crop in crops if (crop.planted_on or harvest_on) <= harvest_on]
        if begun and begun[-1].harvest_on is None:
            return begun[-1]
    if latest.planted_on and latest.ended_before(today) and latest.differs_from(details):
        raise LeafscoutError(
            f"the crop planted on {latest.planted_on} was harvested on {latest.harvest_on}: give"
            " the day of planting too, to start a new crop or to correct that one"
        )
    return latest


def _note_end_of_crop(
    connection: Connection, field_id: int, before: Sequence[Crop], today: date
) -> None:
    """Note when a crop was said to have ended. The alerts of the photos until then close."""
    old, new = ([Crop(), *crops][-1] for crops in (before, _crops(connection, field_id)))
    noted = update(Field).where(Field.id == field_id)
    if new.harvest_on != old.harvest_on:
        connection.execute(noted.values(harvest_set_at=func.statement_timestamp()))
    if old.ended_before(today) and (old.harvest_on or date.max) <= (new.planted_on or date.min):
        connection.execute(noted.values(replanted_at=func.statement_timestamp()))
