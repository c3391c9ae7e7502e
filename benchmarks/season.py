"""How quickly the views, the pages and the report answer, with a season of results stored."""

import hashlib
import json
import statistics
import time
from collections.abc import Callable, Sized
from functools import partial
from itertools import product
from pathlib import Path

import typer

from benchmarks.pages import time_pages
from benchmarks.processes import time_process
from db import summaries
from db.fields import field_names
from db.queries.to_review import doubtful_leaves, sample_leaves
from reports.sections import read_sections
from tests.support.rig import LEAFSCOUT, Rig, open_rig
from worker.jobs.bundles import ensure_active
from worker.storage import original_key

ONE = "WHERE field = 'field 1'"
VIEWS = ("field_status", "surveys", "survey_diseases", "disease_progress", "hotspots", "alerts")
QUERIES = [
    *(f"SELECT * FROM report.{view} {ONE}" for view in VIEWS),
    f"SELECT * FROM report.leaves {ONE} AND day = current_date ORDER BY severity_pct DESC LIMIT 20",
    f"SELECT * FROM report.stops {ONE}",
    "SELECT * FROM report.leaves WHERE leaf_id = 1",
    "SELECT * FROM report.field_status",
    "SELECT * FROM report.alerts WHERE open",
]
TRIAL_QUERIES = [
    f"SELECT * FROM report.treatment_diseases {ONE}",
    *(f"SELECT * FROM report.{view}" for view in ("fields", "treatments", "trials")),
]


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


class MadeUpPhotos:
    """Those of the first field: one real photo, with each one's key after its end."""

    def __init__(self, rig: Rig, folder: Path, surveys: int, photos: int) -> None:
        self._storage = rig.services.storage
        self.jpeg = min(folder.glob("*.[jJ][pP][gG]")).read_bytes()
        self.hashes: dict[str, str] = {}
        of_jpeg = hashlib.sha256(self.jpeg)
        for week, number in product(range(1, surveys + 1), range(1, photos + 1)):
            key, whole = f"1/{week}/{number}", of_jpeg.copy()
            whole.update(key.encode())
            self.hashes[key] = whole.hexdigest()

    def supply(self, beginning: str) -> None:
        """Put in the bucket those whose hashes begin so."""
        for key, sha256 in self.hashes.items():
            if sha256.startswith(beginning):
                self._storage.keep(original_key(sha256), self.jpeg + key.encode())


def fill(rig: Rig, made_up: MadeUpPhotos, trial: bool, **size: int) -> None:
    services = rig.services
    ensure_active(services)
    with services.database.begin() as connection:
        season = Path(__file__).with_suffix(".sql").read_text("utf-8")
        connection.exec_driver_sql(season, {**size, "hashes": json.dumps(made_up.hashes)})
        if trial:
            connection.exec_driver_sql(
                Path(__file__).with_name("trial.sql").read_text("utf-8"), size
            )
        connection.exec_driver_sql("ANALYZE")
    print(f"Summing up every survey: {seconds(lambda: summaries.refresh(services.database)):.0f} s")
    with services.database.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.exec_driver_sql("VACUUM ANALYZE")


def supply_report(rig: Rig, made_up: MadeUpPhotos) -> None:
    """Only the photos that the report asks for need pixels."""
    services = rig.services

    def supply(sha256: str, windows: Sized) -> list[bytes | None]:
        if sha256 in made_up.hashes.values():
            made_up.supply(sha256)
        else:
            services.storage.keep(original_key(sha256), made_up.jpeg)
        return [None] * len(windows)

    with services.database.connect() as connection:
        names = field_names(connection)
    list(read_sections(services.database, dict.fromkeys(names), supply))


def time_query(rig: Rig, query: str) -> None:
    median = statistics.median(seconds(lambda: rig.ask(query)) for _ in range(5))
    print(f"{1000 * median:6.0f} ms  {query}")


def time_choices(rig: Rig) -> None:
    with rig.services.database.connect() as connection:
        for choose, names in product((sample_leaves, doubtful_leaves), (["field 1"], [])):
            spent = seconds(partial(choose, connection, names, 50))
            print(f"{1000 * spent:6.0f} ms  {choose.__name__} of {names or 'every field'}")


def main(
    folder: Path = Path("../shared/data/full-size"),
    fields: int = 100,
    surveys: int = 20,
    photos: int = 250,
    trial: bool = False,
) -> None:
    with open_rig() as rig:
        made_up = MadeUpPhotos(rig, folder, surveys, photos)
        fill(rig, made_up, trial, fields=fields, surveys=surveys, photos=photos)
        print(f"{rig.count('leafscout.leaves'):,} leaves")
        for query in QUERIES + TRIAL_QUERIES * trial:
            time_query(rig, query)
        time_pages(rig, made_up.supply)
        summaries.refresh(rig.services.database)
        supply_report(rig, made_up)
        time_choices(rig)
        out = str(rig.log.with_name("out"))
        for command in (
            ("report",),
            ("report", "--field", "field 1"),
            ("export", "--format", "csv", "--field", "field 1"),
        ):
            spent, peak = time_process(rig, *LEAFSCOUT, *command, "--out", out)
            print(f"{spent:6.1f} s   leafscout {' '.join(command)}: {peak:.0f} MB")
        print("While the field's latest survey is still changing:")
        rig.ask("INSERT INTO leafscout.changes (field_id, day) VALUES (1, current_date)")
        for query in (QUERIES[2], QUERIES[0]):
            time_query(rig, query)


if __name__ == "__main__":
    typer.run(main)
