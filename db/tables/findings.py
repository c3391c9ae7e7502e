"""The leaves and lesions that a bundle found, and people's corrections of them."""

from sqlalchemy import (
    ARRAY,
    CheckConstraint,
    ForeignKey,
    Identity,
    Index,
    LargeBinary,
    UniqueConstraint,
)
from sqlalchemy.orm import Mapped, mapped_column

from db.tables.base import Id, Names, Now, Table, part_of


class Result(Table):
    __tablename__ = "results"
    __table_args__ = (UniqueConstraint("sha256", "bundle_id"),)

    id: Mapped[Id]
    sha256: Mapped[str] = part_of("photos.sha256")
    bundle_id: Mapped[str] = mapped_column(ForeignKey("bundles.id"))
    quality: Mapped[str]
    advice: Mapped[str | None]


class Boxed:
    """Pixels of the upright, full-size photo."""

    x0: Mapped[int]
    y0: Mapped[int]
    x1: Mapped[int]
    y1: Mapped[int]


BOX_HAS_AREA = "0 <= x0 AND x0 < x1 AND 0 <= y0 AND y0 < y1"
OUTCOMES = ("diagnosed", "diseased", "uncertain", "not_tomato", "unusable")
NO_LEAF = "no_leaf"
"""Only a person gives this outcome. The networks drop such a box."""


def _finding_is_possible(*outcomes: str) -> tuple[CheckConstraint, ...]:
    return (
        CheckConstraint(BOX_HAS_AREA, "box_has_area"),
        CheckConstraint(f"outcome IN {outcomes}", "outcome_is_known"),
        CheckConstraint("(outcome = 'diagnosed') = (diagnosis IS NOT NULL)", "named_if_diagnosed"),
        CheckConstraint(
            "severity_pct IS NULL"
            " OR (outcome IN ('diagnosed', 'diseased') AND severity_pct BETWEEN 0 AND 100)",
            "severity_only_if_assessed",
        ),
    )


class Leaf(Boxed, Table):
    """`db/jobs/packing.py` makes its bytes. The views `unpacked_leaves` and `lesions` read them."""

    __tablename__ = "leaves"
    __table_args__ = (
        *_finding_is_possible(*OUTCOMES),
        CheckConstraint("confidence BETWEEN 0 AND 1", "confidence_is_a_chance"),
        Index("leaves_corrected", "correction_id", postgresql_where="correction_id IS NOT NULL"),
    )

    id: Mapped[Id]
    result_id: Mapped[int] = part_of("results.id", index=True)
    outcome: Mapped[str]
    diagnosis: Mapped[str | None]
    confidence: Mapped[float]
    area_px: Mapped[int]
    score: Mapped[float]
    outline: Mapped[bytes]
    lesions: Mapped[list[bytes] | None] = mapped_column(ARRAY(LargeBinary))
    ranked_id: Mapped[int]
    """The list of its likeliest classes. With a foreign key, every commit would lock that list."""
    chances: Mapped[bytes]
    """Of those classes."""
    candidates_id: Mapped[int | None]
    """The list of its possible causes. Only a sick leaf has one."""
    severity_pct: Mapped[float | None]
    correction_id: Mapped[int | None] = mapped_column(
        ForeignKey("corrections.id", deferrable=True, initially="DEFERRED")
    )
    """The columns below are copied from it. One more join would make Postgres read every leaf."""
    corrected_outcome: Mapped[str | None]
    corrected_diagnosis: Mapped[str | None]
    corrected_severity_pct: Mapped[float | None]
    note: Mapped[str | None]


class ClassList(Table):
    """Names in an order. Leaves share few such lists, and none is ever changed or deleted."""

    __tablename__ = "class_lists"

    id: Mapped[int] = mapped_column(Identity(), primary_key=True)
    names: Mapped[Names] = mapped_column(unique=True)


class Correction(Boxed, Table):
    """A person's word on the leaf in a box of a photo, whichever bundle finds it."""

    __tablename__ = "corrections"
    __table_args__ = (
        *_finding_is_possible(*OUTCOMES, NO_LEAF),
        UniqueConstraint("sha256", "x0", "y0", "x1", "y1"),
    )

    id: Mapped[Id]
    sha256: Mapped[str] = part_of("photos.sha256")
    outcome: Mapped[str]
    diagnosis: Mapped[str | None]
    has_lesions: Mapped[bool]
    severity_pct: Mapped[float | None]
    note: Mapped[str | None]
    sampled: Mapped[bool]
    """It was drawn at random, so it can measure the networks."""
    reviewed_at: Mapped[Now]
