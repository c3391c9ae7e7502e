"""Turns the shapes on a map into the named boundaries of fields."""

import zipfile
import zlib
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path, PurePosixPath

import numpy as np
import shapely
from pyproj import Transformer
from pyproj.exceptions import ProjError
from shapely import Geometry

from errors import LeafscoutError
from reports.summary import counted
from worker.importing.attributes import blocks_are_replicates
from worker.importing.cells import is_blank
from worker.importing.features import WGS_84, Feature
from worker.importing.field_entries import (
    PLOT_SPELLINGS,
    SPELLINGS,
    FieldFile,
    entries_of,
    values_of,
)
from worker.importing.geojson import read_geojson
from worker.importing.gis_files import MapFile, read_geopackage, read_shapefile
from worker.importing.kml import read_kml
from worker.importing.sheets import Row, Spellings, columns_of

READERS: dict[str, Callable[[MapFile], list[Feature]]] = {
    ".geojson": lambda file: read_geojson(file.read_bytes()),
    ".json": lambda file: read_geojson(file.read_bytes()),
    ".kml": lambda file: read_kml(file.read_bytes()),
    ".gpkg": read_geopackage,
    ".shp": read_shapefile,
}
ARCHIVES = (".kmz", ".zip")
MAP_SUFFIXES = (*READERS, *ARCHIVES)
ZIPPED_MAPS = READERS.keys() - {".json"}
"""In an archive, a `.json` file is more often a description of the export than a map."""
LARGEST_UNPACKED_BYTES = 2**30
WIDEST_DEGREES = 1
"""A field is far smaller. A wider one has coordinates in another system than its file says."""
OF_CAMERAS = ("camera", "bay", "latitude", "longitude")
"""A shape is never a camera. Farm software writes its centre as `latitude`, in any unit."""


def read_map(path: Path, name_column: str | None) -> FieldFile:
    """Read the shapes that enclose ground. Pins and tracks are left out."""
    files = _read_archive(path) if path.suffix.lower() in ARCHIVES else {"": _read_file(path)}
    shapes, left_out = [], 0
    by_block = [_row("", each, SPELLINGS, name_column) for file in files.values() for each in file]
    spellings = PLOT_SPELLINGS if blocks_are_replicates(by_block) else SPELLINGS
    for member, features in files.items():
        for number, feature in enumerate(features, 1):
            where = f"shape {number} of {member}" if member else f"shape {number}"
            row = _row(where, feature, spellings, name_column)
            boundary = _boundary(row, feature)
            if boundary.is_empty:
                left_out += 1
            else:
                shapes.append((row, feature, boundary))
    for row, _, _ in shapes:
        if "field" not in row.cells:
            if len(shapes) > 1 or name_column:
                advice = _naming_advice([feature for _, feature, _ in shapes], name_column)
                raise LeafscoutError(f"{row.where} has no name: {advice}")
            row.cells["field"] = path.stem
    others = counted(left_out, "pin, track or worked strip", "pins, tracks or worked strips")
    entries = entries_of([(row, boundary) for row, _, boundary in shapes])
    return FieldFile(entries, [others] if left_out else [])


def _read_file(file: MapFile) -> list[Feature]:
    return READERS[file.suffix.lower()](file)


def _read_archive(path: Path) -> dict[str, list[Feature]]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > LARGEST_UNPACKED_BYTES:
                raise LeafscoutError("it unpacks to more than the limit of 1 GB")
            return {
                name: _read_file(zipfile.Path(archive, name))
                for name in archive.namelist()
                if PurePosixPath(name).suffix.lower() in ZIPPED_MAPS
                and not PurePosixPath(name).name.startswith(".")
            }
    # A RuntimeError means a password, or a kind of compression that Python lacks.
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise LeafscoutError(f"it cannot be unzipped: {error}") from None


def _row(where: str, feature: Feature, spellings: Spellings, name_column: str | None) -> Row:
    """Pick out the known attributes, with the shape's name under `field` if it has one."""
    headers, texts = list(feature.attributes), list(feature.attributes.values())
    known = {column: each for column, each in spellings.items() if column not in OF_CAMERAS}
    columns = columns_of(headers, known)
    field_at, name_at = columns.pop("field", None), columns.pop("name", None)
    if name_column:
        by_header = {header.lower(): at for at, header in enumerate(headers)}
        field_at = by_header.get(name_column.lower())
    elif name_at is not None and texts[name_at].strip():
        field_at = name_at if field_at is None or is_blank(texts[field_at]) else field_at
    if field_at is not None:
        columns["field"] = field_at
    cells = values_of(Row(where, {column: texts[at] for column, at in columns.items()}))
    others = [(headers[at], text) for at, text in enumerate(texts) if at not in columns.values()]
    return Row(where, cells, others)


def _naming_advice(features: Sequence[Feature], name_column: str | None) -> str:
    """Offer only the attributes that every shape has filled in."""
    filled = [{key for key, text in each.attributes.items() if text.strip()} for each in features]
    if choices := sorted(set.intersection(*filled)):
        return (
            f"choose the attribute that holds the names with --name-column ({', '.join(choices)})"
        )
    if name_column:
        return f"its {name_column} is missing or empty: fill that in, or leave out --name-column"
    return "name each shape in the program that drew it, or save each in a file of its own"


def _boundary(row: Row, feature: Feature) -> Geometry:
    """Find the ground that a shape encloses. A path that ends where it began counts."""
    is_whole = np.isfinite(shapely.get_coordinates(feature.geometry)).all()
    geometry = feature.geometry if is_whole else None
    parts = shapely.get_parts(shapely.get_parts(geometry))
    polygons = [part for part in parts if part.geom_type == "Polygon"]
    loops = [shapely.Polygon(part) for part in parts if part.is_closed and len(part.coords) > 3]
    outlines = [_in_degrees(row.where, each, feature.crs) for each in polygons + loops if each]
    ground = shapely.union_all(
        shapely.make_valid(outlines, method="structure", keep_collapsed=False)
    )
    is_lost = geometry is None or (polygons and ground.is_empty)
    if is_lost and (name := row.cells.get("field")):
        raise LeafscoutError(f"the geometry of {name} ({row.where}) is missing or malformed")
    return ground


def _in_degrees(where: str, polygon: Geometry, crs: str) -> Geometry:
    moved = shapely.transform(polygon, _to_wgs_84(crs).transform, interleaved=False)
    west, south, east, north = moved.bounds
    on_earth = -180 <= west <= east <= 180 and -90 <= south <= north <= 90
    if not on_earth or max(east - west, north - south) > WIDEST_DEGREES:
        raise LeafscoutError(
            f"{where} is not in longitude and latitude, and the file does not name its"
            " projection: save it as WGS 84, or include the shapefile's .prj"
        )
    return moved


@cache
def _to_wgs_84(crs: str) -> Transformer:
    try:
        return Transformer.from_crs(crs, WGS_84, always_xy=True)
    except ProjError:
        raise LeafscoutError(f"its projection is unknown ({crs:.60}): save it as WGS 84") from None
