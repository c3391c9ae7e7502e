"""Turns what people type of a spray into a treatment."""

import unicodedata
from datetime import date

from db.treatments import NewTreatment
from errors import LeafscoutError
from reports.text import printable
from worker.fields import clean_name
from worker.importing.dates import YEARS

LONGEST_TEXT = 2000


def new_treatment(
    field_id: int, day: date, product: str, dose: str | None = None, note: str | None = None
) -> NewTreatment:
    """Check the typed values, and refuse with the cause any that cannot be stored."""
    if day.year not in YEARS:
        raise LeafscoutError(f"the day {day} is not between {YEARS[0]} and {YEARS[-1]}")
    return NewTreatment(
        field_id, day, clean_name("a product", product), _text("dose", dose), _text("note", note)
    )


def _text(kind: str, typed: str | None) -> str | None:
    words = printable(" ".join(unicodedata.normalize("NFC", typed or "").split()))
    if len(words) > LONGEST_TEXT:
        raise LeafscoutError(f"a {kind} may have up to {LONGEST_TEXT:,} characters")
    return words or None
