"""What every table is built from."""

from datetime import datetime
from typing import Annotated, Any

from sqlalchemy import (
    ARRAY,
    BigInteger,
    DateTime,
    Double,
    ForeignKey,
    Identity,
    MetaData,
    Text,
    func,
)
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

SCHEMA = "leafscout"


Id = Annotated[int, mapped_column(BigInteger, Identity(), primary_key=True)]
Now = Annotated[datetime, mapped_column(server_default=func.now())]
Json = Annotated[list[Any], mapped_column(JSONB)]
Names = Annotated[list[str], mapped_column(ARRAY(Text))]


def part_of(column: str, **options: Any) -> Mapped[Any]:
    return mapped_column(ForeignKey(column, ondelete="CASCADE"), **options)


class Table(DeclarativeBase):
    metadata = MetaData(
        schema=SCHEMA,
        naming_convention={
            "pk": "%(table_name)s_pkey",
            "fk": "%(table_name)s_%(column_0_name)s_fkey",
            "uq": "%(table_name)s_%(column_0_N_name)s_key",
            "ix": "%(table_name)s_%(column_0_N_name)s_idx",
            "ck": "%(table_name)s_%(constraint_name)s",
        },
    )
    type_annotation_map = {str: Text, float: Double, datetime: DateTime(timezone=True)}  # noqa: RUF012
