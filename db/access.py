"""What the connected role may do."""

from sqlalchemy import Connection, text


def lacking_privilege(connection: Connection) -> str | None:
    """The first thing that leafscout must do in this database and cannot."""
    lacking = text("""
        SELECT 'write, in a read-only session' WHERE current_setting('transaction_read_only')::bool
        UNION ALL
        SELECT 'create schemas' WHERE NOT has_database_privilege(current_database(), 'CREATE')
            AND to_regnamespace('leafscout') IS NULL
        UNION ALL
        SELECT 'write to ' || relname FROM pg_class, unnest('{SELECT,INSERT,UPDATE}'::text[]) verb
        WHERE relnamespace = to_regnamespace('leafscout') AND relkind = 'r'
            AND NOT has_table_privilege(oid, verb)
    """)
    return connection.scalar(lacking)
