"""How long the removal of a large field takes, and how long it keeps a worker from committing."""

import time
from pathlib import Path

import typer

from db import summaries
from db.jobs.placement import begin_commit
from tests.support.rig import LEAFSCOUT, Rig, open_rig
from worker.jobs.bundles import ensure_active


def time_command(rig: Rig, *arguments: str) -> None:
    started, longest_wait_s = time.perf_counter(), 0.0
    command = rig.start(*LEAFSCOUT, *arguments)
    while command.poll() is None:
        with rig.services.database.begin() as connection:
            asked = time.perf_counter()
            begin_commit(connection)
            longest_wait_s = max(longest_wait_s, time.perf_counter() - asked)
        time.sleep(0.05)
    assert command.returncode == 0, rig.log.read_text()
    print(
        f"leafscout {' '.join(arguments)}: {time.perf_counter() - started:.1f} s,"
        f" and a commit waited {longest_wait_s:.2f} s at most",
        flush=True,
    )


def main(surveys: int = 10, photos: int = 5000) -> None:
    with open_rig() as rig:
        ensure_active(rig.services)
        size = {"fields": 1, "surveys": surveys, "photos": photos, "hashes": "{}"}
        with rig.services.database.begin() as connection:
            connection.exec_driver_sql(Path(__file__).with_name("season.sql").read_text(), size)
            connection.exec_driver_sql("ANALYZE")
        summaries.refresh(rig.services.database)
        print(f"{rig.count('leafscout.leaves'):,} leaves", flush=True)
        time_command(rig, "fields", "set", "north")
        time_command(rig, "fields", "merge", "field 1", "north", "--yes")
        time_command(rig, "fields", "remove", "north", "--yes")


if __name__ == "__main__":
    typer.run(main)
