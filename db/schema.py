"""Connects to Postgres and keeps its schema at this release's revision."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, Engine, create_engine, event, func, make_url, select, text

from db.tables import SCHEMA

if TYPE_CHECKING:
    from alembic.config import Config

REVISION = "0007"
# Without these, a connection to a machine that lost power waits for hours.
DEAD_LINKS = {"keepalives_idle": 10, "keepalives_interval": 5, "keepalives_count": 4}
# A wheel cannot hold a top-level `alembic`, so there the folder is named `db/migrations`.
_IN_WHEEL = Path(__file__).parent / "migrations"
MIGRATIONS = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[1] / "alembic"


def connect(url: str) -> Engine:
    """Any Postgres URL works: SQLAlchemy would otherwise take a plain one to mean psycopg 3."""
    engine = create_engine(
        make_url(url).set(drivername="postgresql+psycopg2"),
        pool_pre_ping=True,
        hide_parameters=True,
        connect_args={"connect_timeout": 10, "application_name": "leafscout"} | DEAD_LINKS,
    )
    event.listen(engine, "connect", _without_jit)
    return engine


def _without_jit(connection: Any, _: object) -> None:
    """Compiling a view's many expressions would take longer than running it."""
    connection.cursor().execute("SET jit = off")
    connection.commit()


@contextmanager
def brief_transaction(engine: Engine) -> Iterator[Connection]:
    """Postgres ends it if this process freezes, so that its locks hold up no other worker."""
    with engine.begin() as connection:
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '20s'")
        yield connection


@contextmanager
def holding_lock(engine: Engine, key: int, wait: bool = True) -> Iterator[bool]:
    """An advisory lock that lasts for several transactions. Yields whether it was had."""
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        take = func.pg_advisory_lock if wait else func.pg_try_advisory_lock
        try:
            yield connection.scalar(select(take(key))) is not False
        finally:
            connection.execute(select(func.pg_advisory_unlock_all()))


def stored_revision(connection: Connection) -> str | None:
    """None in a database that leafscout has never used."""
    if connection.scalar(select(func.to_regclass(f"{SCHEMA}.alembic_version"))) is None:
        return None
    return connection.scalar(text(f"SELECT version_num FROM {SCHEMA}.alembic_version"))


def alembic_config(connection: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


def migrate(engine: Engine) -> None:
    from alembic.command import upgrade

    with engine.begin() as connection:
        upgrade(alembic_config(connection), "head")
