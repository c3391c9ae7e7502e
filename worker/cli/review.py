"""`leafscout review`."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from db import corrections, summaries
from db.alerts import open_alerts
from db.queries.to_review import doubtful_leaves, leaves_behind, sample_leaves
from db.rows import LeafRow
from errors import LeafscoutError
from reports.leaves import finding
from reports.pictures import window_of
from reports.summary import counted
from reports.text import printable, write_csv
from worker.cli.options import Fields, example
from worker.fields import FieldRegistry
from worker.importing.messages import print_left_out, reading
from worker.importing.review_sheet import (
    COLUMNS,
    SAMPLE,
    corrections_of,
    leaf_name,
    read_review_sheet,
)
from worker.originals import read_crops
from worker.services import Services
from worker.settings import read_settings
from worker.storage import Storage

CROP_PX = 800
SHEET = "review.csv"
NO_PICTURE = "no picture: the photo is missing from the bucket"

app = Typer()


@app.command(epilog=example("review --field north --out to-check"))
def review(
    sheet: Annotated[
        Path | None, Argument(help="A filled-in sheet to read. Without it, one is written.")
    ] = None,
    out: Annotated[Path | None, Option(help="A new folder for the sheet and its crops.")] = None,
    field: Fields = None,
    sample: Annotated[
        int, Option(min=0, max=5000, help="Leaves to draw at random from each field.")
    ] = 50,
    doubtful: Annotated[
        int, Option(min=0, max=5000, help="Leaves to add that would teach the networks most.")
    ] = 30,
) -> None:
    if sheet:
        read_review(sheet)
    else:
        write_review(out, field or [], sample, doubtful)


def write_review(out: Path | None, fields: Sequence[str], sample: int, doubtful: int) -> None:
    folder = out or Path(f"leafscout-review-{date.today()}")
    if (folder / SHEET).exists():
        raise LeafscoutError(f"{folder / SHEET} may hold answers: give another --out")
    services = Services(read_settings())
    with services.database.connect() as connection:
        names = FieldRegistry(connection).stored_names(fields)
        behind = leaves_behind(connection, open_alerts(connection, names))
        drawn = sample_leaves(connection, names, sample)
        in_doubt = doubtful_leaves(connection, names, doubtful)
    # A leaf that was drawn is part of the sample, whatever else it was chosen for.
    chosen = {leaf.leaf_id: (leaf, "alert") for leaf in behind}
    chosen |= {leaf.leaf_id: (leaf, SAMPLE) for leaf in drawn}
    chosen |= {leaf.leaf_id: (leaf, "doubtful") for leaf in in_doubt if leaf.leaf_id not in chosen}
    if not chosen:
        raise LeafscoutError("there is no leaf to review")
    (folder / "crops").mkdir(parents=True, exist_ok=True)
    crops = _write_crops(services.storage, [leaf for leaf, _ in chosen.values()], folder)
    rows = [
        (
            *(leaf_name(leaf.leaf_id, leaf.sha256), crops.get(leaf.leaf_id, NO_PICTURE)),
            *(finding(leaf), leaf.severity_pct, None, None, None),
            *(why, leaf.field, leaf.day, leaf.photo, " or ".join(leaf.candidates or [])),
        )
        for leaf, why in chosen.values()
    ]
    with (folder / SHEET).open("x", encoding="utf-8-sig", newline="") as sheet:
        write_csv(sheet, COLUMNS, rows)
    print(f"Wrote {counted(len(rows), 'leaf', 'leaves')}, {len(drawn)} of them drawn at random.")
    for leaf, _ in chosen.values():
        if leaf.leaf_id not in crops:
            name = leaf_name(leaf.leaf_id, leaf.sha256)
            print(f"{name}, of {printable(leaf.photo)}, has {NO_PICTURE}.")
    print("In the column correction, type ok or the right finding. Then run:")
    print(f"  leafscout review {folder / SHEET}")


def _write_crops(storage: Storage, leaves: Sequence[LeafRow], folder: Path) -> dict[int, str]:
    """Return the path of each leaf's picture. A leaf whose photo is lost has none."""
    by_photo, paths = defaultdict(list), {}
    for leaf in leaves:
        by_photo[leaf.sha256].append(leaf)

    def write(sha256: str) -> None:
        jpegs = read_crops(
            storage, sha256, [(window_of(leaf), CROP_PX) for leaf in by_photo[sha256]]
        )
        for leaf, jpeg in zip(by_photo[sha256], jpegs, strict=True):
            if jpeg:
                paths[leaf.leaf_id] = f"crops/{leaf_name(leaf.leaf_id, sha256)}.jpg"
                (folder / paths[leaf.leaf_id]).write_bytes(jpeg)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(write, by_photo))
    return paths


def read_review(path: Path) -> None:
    path = path / SHEET if path.is_dir() else path
    database = Services(read_settings()).database
    with reading(path):
        sheet = read_review_sheet(path)
        with database.begin() as connection:
            leaves = corrections.find_leaves(connection, [each.leaf_id for each in sheet.rows])
            classes = corrections.known_classes(connection)
            answers = corrections_of(sheet.rows, leaves, classes)
            corrections.correct(connection, answers)
    summaries.refresh(database)
    print(f"Saved your word on {counted(len(answers), 'leaf', 'leaves')}.")
    if added := sorted({each.diagnosis for each in answers if each.diagnosis} - classes.keys()):
        print(f"Added to the classes: {', '.join(added)}.")
    print_left_out(sheet.left_out)
