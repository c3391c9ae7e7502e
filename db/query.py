"""Runs a user's own query, read-only."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Engine

# Only these can run under a server-side cursor, which keeps a large answer out of memory.
STREAMS = re.compile(r"[\s(]*(select|with|table|values)\b", re.I)
FETCH_ROWS = 5000


@contextmanager
def ask(engine: Engine, query: str) -> Iterator[tuple[list[str], Iterable[Sequence[Any]]]]:
    """The answer's column names and its rows. Views need no `report.` before their name."""
    with engine.connect().execution_options(postgresql_readonly=True) as connection:
        connection.exec_driver_sql("SET LOCAL search_path = report, public")
        # This one still holds if the query itself ends the transaction with COMMIT.
        connection.exec_driver_sql("SET default_transaction_read_only = on")
        options: dict[str, Any] = {"no_parameters": True}
        options |= {"yield_per": FETCH_ROWS} if STREAMS.match(query) else {}
        answer = connection.exec_driver_sql(query, execution_options=options)
        yield (list(answer.keys()), answer) if answer.returns_rows else ([], [])
