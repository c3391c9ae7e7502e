"""What growers applied to their fields."""

from datetime import date

from sqlalchemy import CheckConstraint, Index, text
from sqlalchemy.orm import Mapped

from db.tables.base import Id, Table, part_of


class Treatment(Table):
    """One product on one field on one day. A tank mix has a row for each product."""

    __tablename__ = "treatments"
    __table_args__ = (
        CheckConstraint("product <> ''", "have_a_product"),
        Index("treatments_product_key", "field_id", "day", text("lower(product)"), unique=True),
    )

    id: Mapped[Id]
    field_id: Mapped[int] = part_of("fields.id")
    day: Mapped[date]
    product: Mapped[str]
    dose: Mapped[str | None]
    note: Mapped[str | None]
