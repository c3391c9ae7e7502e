"""Logins that see the schema `report` and nothing else."""

from typing import Any

from psycopg2.extensions import encrypt_password
from sqlalchemy import Connection, text

MARK = "Reads leafscout report views."


def is_taken(connection: Connection, name: str) -> bool:
    """Whether a role of this name exists for some other purpose."""
    marks = text("SELECT shobj_description(oid, 'pg_authid') FROM pg_roles WHERE rolname = :name")
    return any(mark != MARK for mark in connection.scalars(marks, {"name": name}))


def grant_reading(connection: Connection, name: str, password: str) -> None:
    """The password travels hashed, so that it reaches no server log."""
    quote = connection.dialect.identifier_preparer.quote_identifier
    role, database = quote(name), quote(connection.scalars(text("SELECT current_database()")).one())
    driver: Any = connection.connection.driver_connection
    exists = connection.scalar(text("SELECT to_regrole(:role)"), {"role": role})
    connection.exec_driver_sql(
        f"""
        {"ALTER" if exists else "CREATE"} ROLE {role} LOGIN PASSWORD %(hashed)s;
        COMMENT ON ROLE {role} IS %(mark)s;
        ALTER ROLE {role} SET search_path = report;
        ALTER ROLE {role} SET default_transaction_read_only = on;
        ALTER ROLE {role} SET jit = off;
        GRANT CONNECT ON DATABASE {database} TO {role};
        GRANT USAGE ON SCHEMA report TO {role};
        GRANT SELECT ON ALL TABLES IN SCHEMA report TO {role};
        ALTER DEFAULT PRIVILEGES IN SCHEMA report GRANT SELECT ON TABLES TO {role};
        """,
        {"hashed": encrypt_password(password, name, driver, "scram-sha-256"), "mark": MARK},
    )
