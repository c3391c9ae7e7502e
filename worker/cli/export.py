"""`leafscout export`."""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import date
from itertools import islice
from pathlib import Path, PurePath
from typing import Annotated, Literal, TextIO

import numpy as np
from simplejpeg import encode_jpeg
from sqlalchemy import Connection
from typer import Argument, Option, Typer

from db.fields import field_names
from db.queries.evidence import Example, read_boundary
from db.queries.extracts import stream_examples, stream_view, view_columns
from db.queries.selection import Selection, selected_days
from db.queries.stops import Stop, read_stops
from db.rows import LeafRow
from db.tables.findings import NO_LEAF
from errors import LeafscoutError
from models.evaluation.sets import NOT_A_LEAF
from reports import stops
from reports.exports import annotate, write_coco, write_geojson
from reports.pictures import window_of
from reports.summary import counted
from reports.text import printable, slug, write_csv
from worker.cli.options import Fields, day_option, example
from worker.fields import FieldRegistry
from worker.originals import original_pixels, read_windows
from worker.services import Services
from worker.settings import read_settings
from worker.storage import Storage

Format = Literal["csv", "geojson", "coco", "photos", "training", "gpx", "kml"]

BY_SUFFIX: dict[str, Format] = {
    ".csv": "csv",
    ".geojson": "geojson",
    ".json": "coco",
    ".gpx": "gpx",
    ".kml": "kml",
}
SUFFIXES = ".csv, .geojson, .json, .gpx or .kml"
BYTE_ORDER_MARK = "\N{ZERO WIDTH NO-BREAK SPACE}"
"""Without it, Excel reads UTF-8 as the local code page."""
THREADS = 4

Pictures = Callable[[Storage, Example], Iterator[tuple[PurePath, np.ndarray]]]

app = Typer()


@app.command(epilog=example("export leaves --field north --out leaves.csv"))
def export(
    view: Annotated[
        str | None, Argument(help="A view of the schema report. By default, leaves.")
    ] = None,
    out: Annotated[
        Path | None, Option(help="A file or, for pictures, a folder. By default, standard output.")
    ] = None,
    kind: Annotated[
        Format | None,
        Option(
            "--format",
            case_sensitive=False,
            help=f"By default, as --out ends: {SUFFIXES}.",
        ),
    ] = None,
    field: Fields = None,
    since: Annotated[date | None, day_option("The first day.")] = None,
    until: Annotated[date | None, day_option("The last day.")] = None,
    decimal_comma: Annotated[
        bool, Option("--decimal-comma", help="For an Excel that writes 0,5 and separates with ;")
    ] = False,
) -> None:
    kind = kind or BY_SUFFIX.get(out.suffix.lower() if out else ".csv")
    if kind is None:
        raise LeafscoutError(f"give --format, or an --out that ends in {SUFFIXES}")
    usual = "stops" if kind in stops.FORMATS else "leaves"
    services, view = Services(read_settings()), (view or usual).lower().removeprefix("report.")
    # One snapshot, so that no leaf lacks its photo.
    snapshot = services.database.execution_options(isolation_level="REPEATABLE READ")
    with snapshot.connect() as connection:
        if view not in (views := view_columns(connection)):
            raise LeafscoutError(f"{view} is none of the views: {', '.join(views)}")
        if view != usual and kind not in ("csv", "geojson"):
            raise LeafscoutError(f"only CSV and GeoJSON take a view, and the format is {kind}")
        names = FieldRegistry(connection).stored_names(field or [])
        chosen = Selection(fields=names, first_day=since or date.min, last_day=until or date.max)
        if kind in ("photos", "training"):
            examples = stream_examples(connection, chosen, reviewed_only=kind == "training")
            _write_pictures(services, examples, _annotated if kind == "photos" else _crops, out)
            return
        with _opened(out) as file:
            _write_rows(file, connection, kind, view, chosen, decimal_comma)


def _write_rows(
    file: TextIO, connection: Connection, kind: str, view: str, chosen: Selection, comma: bool
) -> None:
    if kind == "csv":
        rows = stream_view(connection, view, chosen, for_sheet=True)
        file.write(BYTE_ORDER_MARK)
        write_csv(file, list(rows.keys()), rows, comma)
    elif kind in stops.FORMATS:
        file.write(stops.FORMATS[kind].write(_located_stops(connection, chosen)))
    elif kind == "geojson":
        boundaries = {name: read_boundary(connection, name) for name in field_names(connection)}
        write_geojson(file, stream_view(connection, view, chosen), boundaries)
    else:
        views = ("photos", "leaves", "lesions")
        write_coco(file, *(stream_view(connection, each, chosen, outlines=True) for each in views))


def _located_stops(connection: Connection, chosen: Selection) -> list[Stop]:
    """With a last day, those of each field's last survey until then."""
    if chosen.last_day == date.max:
        days: dict[str, date | None] = dict.fromkeys(chosen.fields or field_names(connection))
    else:
        days = {each.field: each.day for each in selected_days(connection, chosen)}
    found = [stop for field, day in days.items() for stop in read_stops(connection, field, day)]
    found = [stop for stop in found if stop.day >= chosen.first_day]
    if unplaced := len(found) - len(stops.located(found)):
        words = f"{counted(unplaced, 'stop has', 'stops have')} no position."
        words += " `leafscout export stops` lists every stop"
        if unplaced == len(found):
            raise LeafscoutError(words)
        print(f"{words}.", file=sys.stderr)
    if not found:
        print("There are no stops, since no alert or survey points to a disease.", file=sys.stderr)
    return found


@contextmanager
def _opened(out: Path | None) -> Iterator[TextIO]:
    """A file gets its name only once it is whole."""
    if out is None:
        yield sys.stdout
        return
    streams = out.exists() and not out.is_file()
    partial = out if streams else out.with_name(f"{out.name}.partial")
    try:
        with partial.open("w", encoding="utf-8", newline="") as file:
            yield file
        partial.replace(out)
    finally:
        if not streams:
            partial.unlink(missing_ok=True)


def _annotated(storage: Storage, example: Example) -> Iterator[tuple[PurePath, np.ndarray]]:
    photo = example.photo
    if (pixels := original_pixels(storage, photo.sha256)) is None:
        print(_without_picture(example, example.leaves), file=sys.stderr)
        return
    name = f"{photo.photo_id}-{slug(PurePath(photo.photo).stem)}.jpg"
    yield PurePath(slug(photo.field), str(photo.day), name), annotate(pixels, example)


def _crops(storage: Storage, example: Example) -> Iterator[tuple[PurePath, np.ndarray]]:
    """Class folders of the leaves that a person named, and of the boxes that hold no leaf."""
    named, lost = [leaf for leaf in example.leaves if leaf.reviewed and _folder(leaf)], []
    crops = read_windows(storage, example.photo.sha256, [window_of(leaf) for leaf in named])
    for leaf, pixels in zip(named, crops, strict=True):
        if pixels is None:
            lost.append(leaf)
        else:
            name = f"{leaf.sha256[:16]}-{leaf.x0}-{leaf.y0}.jpg"
            yield PurePath(slug(_folder(leaf)), name), pixels
    if lost:
        print(_without_picture(example, lost), file=sys.stderr)


def _folder(leaf: LeafRow) -> str:
    return NOT_A_LEAF if leaf.outcome == NO_LEAF else leaf.diagnosis or ""


def _without_picture(example: Example, leaves: Sequence[LeafRow]) -> str:
    words = f"{printable(example.photo.photo)} is missing from the bucket."
    leaf_ids = ", ".join(str(leaf.leaf_id) for leaf in leaves)
    return f"{words} These leaves have no picture: {leaf_ids}." if leaf_ids else words


def _write_pictures(
    services: Services, examples: Iterator[Example], pictures: Pictures, out: Path | None
) -> None:
    if out is None:
        raise LeafscoutError("pictures need a folder: give --out")
    storage = services.storage

    def write(example: Example) -> int:
        made = list(pictures(storage, example))
        for path, picture in made:
            (out / path).parent.mkdir(parents=True, exist_ok=True)
            (out / path).write_bytes(encode_jpeg(np.ascontiguousarray(picture), 92))
        return len(made)

    written = 0
    with ThreadPoolExecutor(THREADS) as threads:
        while some := list(islice(examples, 8 * THREADS)):
            written += sum(threads.map(write, some))
    print(f"Wrote {counted(written, 'picture')} in {out}")
