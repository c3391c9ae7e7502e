"""`leafscout sql`."""

import sys

from db.query import ask
from models.errors import LeafscoutError
from reports.text import table_lines, write_csv
from worker.services import Services
from worker.settings import read_settings


def print_answer(query: str, as_csv: bool) -> None:
    if not query.strip():
        raise LeafscoutError("the query is empty")
    with ask(Services(read_settings()).database, query) as (columns, rows):
        if as_csv:
            write_csv(sys.stdout, columns, rows)
        else:
            sys.stdout.writelines(f"{line}\n" for line in table_lines(columns, rows))
