"""Stores what a file says of fields and cameras: all of it or, after any fault, none."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import pairwise
from pathlib import Path
from typing import TypeVar, cast

import shapely
from sqlalchemy import Connection
from tzfpy import get_tz

from db import fields
from db.fields import FieldDetails
from db.jobs import placement
from db.plantings import SHORTEST_CROP, TRIAL_LABELS, CropDetails
from db.queries.evidence import Edge
from errors import LeafscoutError
from worker.fields import FieldRegistry
from worker.importing.boundaries import MAP_SUFFIXES, read_map
from worker.importing.field_entries import Entry, FieldFile, read_list
from worker.importing.sheets import check_size

LARGEST_MB = 100
LONGEST_ATTRIBUTE = 2000
LIST_SUFFIXES = (".csv", ".tsv", ".txt")

Details = TypeVar("Details", bound=Mapping[str, object])


@dataclass
class ImportSummary:
    new_fields: list[str] = field(default_factory=list)
    fields: int = 0
    boundaries: int = 0
    cameras: int = 0
    photos_moved: int = 0
    attributes: set[str] = field(default_factory=set)
    left_out: dict[str, str] = field(default_factory=dict)
    """Each attribute that some field did not keep, with the first such field and the reason."""


def read_field_file(path: Path, name_column: str | None) -> FieldFile:
    check_size(path, LARGEST_MB)
    if path.suffix.lower() in MAP_SUFFIXES:
        contents = read_map(path, name_column)
    elif path.suffix.lower() in LIST_SUFFIXES:
        contents = read_list(path.read_bytes(), name_column)
    else:
        raise LeafscoutError(f"save it as one of .csv, {', '.join(MAP_SUFFIXES)}")
    if not contents.entries:
        notes = [f"leafscout left out {each}" for each in contents.left_out]
        raise LeafscoutError("; ".join(["it has no boundaries or rows", *notes]))
    return contents


def store_entries(connection: Connection, entries: Sequence[Entry]) -> ImportSummary:
    placement.hold_off_commits(connection)
    registry, summary = FieldRegistry(connection), ImportSummary()
    # A file may still list two fields that have been merged.
    present = {name: registry.find(name) for name in {each.field for each in entries}}
    named = ((now.name if (now := present[each.field]) else each.field, each) for each in entries)
    for name, of_field in _by_name(named):
        if registry.find(name) is None:
            summary.new_fields.append(name)
        field_id = registry.get_or_create(name).id
        for details in _seasons(of_field, summary):
            try:
                registry.update(field_id, details)
            except LeafscoutError as error:
                raise LeafscoutError(f"{name} ({of_field[0].where}): {error}") from None
        if zone := _local_zone(of_field):
            registry.adopt_time_zone(field_id, zone)
        if shapes := [each.boundary for each in of_field if each.boundary is not None]:
            fields.set_boundary(connection, field_id, _edges(shapely.union_all(shapes)))
            summary.boundaries += 1
        for camera, of_camera in _by_name((each.camera, each) for each in of_field if each.camera):
            mounting = _merged([(each.where, each.camera_details) for each in of_camera])
            if ("latitude" in mounting) != ("longitude" in mounting):
                raise LeafscoutError(f"{of_camera[0].where} needs both a latitude and a longitude")
            fields.set_camera(connection, field_id, camera, mounting)
            summary.cameras += 1
        summary.fields += 1
    summary.photos_moved = placement.place_all_again(connection)
    return summary


def _by_name(named: Iterable[tuple[str, Entry]]) -> list[tuple[str, list[Entry]]]:
    """Group the entries under the first spelling of each name, whatever its letter case."""
    spellings: dict[str, str] = {}
    groups = defaultdict(list)
    for name, entry in named:
        groups[spellings.setdefault(name.lower(), name)].append(entry)
    return list(groups.items())


def _seasons(entries: Sequence[Entry], summary: ImportSummary) -> list[FieldDetails]:
    """Merge a field's rows into one for each planting. Those with no day are of the latest."""
    days = sorted({day for each in entries if (day := each.field_details.get("planted_on"))})
    if any(later - day <= SHORTEST_CROP for day, later in pairwise(days)):
        # They are one planting, so merging them names the lines that disagree.
        _merged([(each.where, each.field_details) for each in entries])
    _merged([(each.where, _beside_the_crop(each.field_details)) for each in entries])
    latest, seasons = max(days, default=date.min), defaultdict(list)
    for entry in entries:
        seasons[entry.field_details.get("planted_on", latest)].append(entry)
    merged = []
    for _, season in sorted(seasons.items()):
        details = _merged([(each.where, each.field_details) for each in season])
        if attributes := _shared_attributes(season, summary):
            details["attributes"] = attributes
        merged.append(details)
    return merged


def _beside_the_crop(details: FieldDetails) -> dict[str, object]:
    return {
        key: value for key, value in details.items() if key not in CropDetails.__optional_keys__
    }


def _shared_attributes(entries: Sequence[Entry], summary: ImportSummary) -> dict[str, str]:
    """Keep what a field's rows agree on. Its cameras, or its shapes' areas, may well differ."""
    plots = [each for each in entries if not each.camera]
    for label in TRIAL_LABELS:
        labelled = [each for each in plots if label in each.attributes]
        _merged([(each.where, {label: each.attributes[label]}) for each in labelled])
    values: dict[str, dict[str, str]] = defaultdict(dict)
    for entry in entries:
        for name, text in entry.attributes.items():
            values[name].setdefault(text.lower(), text)
    kept, field_name = {}, entries[0].field
    for name, texts in values.items():
        first, *others = texts.values()
        if others:
            summary.left_out.setdefault(name, f"where a field's rows differ, as {field_name}'s do")
        elif len(name + first) > LONGEST_ATTRIBUTE:
            reason = f"where it has over {LONGEST_ATTRIBUTE:,} characters, as for {field_name}"
            summary.left_out.setdefault(name, reason)
        else:
            kept[name] = first
    summary.attributes |= kept.keys()
    return kept


def _merged(given: Sequence[tuple[str, Details]]) -> Details:
    """Merge what several lines say of one field or camera. They must not disagree."""
    first: dict[str, tuple[str, object]] = {}
    for where, details in given:
        for column, value in details.items():
            earlier_where, earlier = first.setdefault(column, (where, value))
            if str(earlier).lower() != str(value).lower():
                raise LeafscoutError(
                    f"{where} gives {column} as {value}, but {earlier_where} as {earlier}"
                )
    return cast(Details, {column: value for column, (_, value) in first.items()})


def _local_zone(entries: Sequence[Entry]) -> str | None:
    """Look up the time zone at a field's boundary, or at the first position given for it."""
    for entry in entries:
        if entry.boundary is not None:
            return get_tz(*entry.boundary.centroid.coords[0])
        if "latitude" in entry.camera_details and "longitude" in entry.camera_details:
            return get_tz(entry.camera_details["longitude"], entry.camera_details["latitude"])
    return None


def _edges(ground: shapely.Geometry) -> list[list[Edge]]:
    return [
        [list(ring.coords) for ring in shapely.get_rings(part)]
        for part in shapely.get_parts(ground)
    ]
