"""Names a field's stops, and writes them for a phone's map or a GPS receiver."""

from collections.abc import Callable, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from db.queries.stops import Stop
from reports.summary import counted, day_words, disease_words, file_name, sentence
from reports.text import printable


def look_for(stop: Stop) -> str:
    names = (
        "sick leaves" if each == "any_disease" else disease_words(each, stop.likeliest_causes)
        for each in stop.diseases
    )
    return " and ".join(names)


def bay_words(bay: str) -> str:
    return bay if bay.lower().startswith("bay") else f"bay {bay}"


def place(stop: Stop) -> str | None:
    """None for a stop that its position alone describes."""
    if stop.bay:
        return f"{bay_words(stop.bay)}, camera {stop.camera}"
    if stop.camera:
        return f"camera {stop.camera}"
    if stop.latitude is not None:
        return None
    when = f" at {stop.local_time:%H:%M}" if stop.local_time else ""
    return f"where {file_name(stop.photo)} was taken{when}"


def evidence_words(stop: Stop) -> str:
    assessed = counted(stop.leaves_assessed, "assessed leaf", "assessed leaves")
    return (
        f"{stop.leaves_affected:,} of {assessed} look like this in a photo of {day_words(stop.day)}"
    )


def located(stops: Sequence[Stop]) -> list[Stop]:
    return [stop for stop in stops if stop.latitude is not None]


def write_gpx(stops: Sequence[Stop]) -> str:
    """GPX 1.1 waypoints, for the stops that have a position."""
    root = Element(
        "gpx", version="1.1", creator="leafscout", xmlns="http://www.topografix.com/GPX/1/1"
    )
    for stop in located(stops):
        point = SubElement(root, "wpt", lat=f"{stop.latitude:.7f}", lon=f"{stop.longitude:.7f}")
        _describe(stop, point, "desc")
    return _document(root)


def write_kml(stops: Sequence[Stop]) -> str:
    """KML 2.2 placemarks, for the stops that have a position."""
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = SubElement(root, "Document")
    SubElement(document, "name").text = "Where to walk"
    for stop in located(stops):
        mark = SubElement(document, "Placemark")
        _describe(stop, mark, "description")
        coordinates = SubElement(SubElement(mark, "Point"), "coordinates")
        coordinates.text = f"{stop.longitude:.7f},{stop.latitude:.7f}"
    return _document(root)


def _describe(stop: Stop, point: Element, description: str) -> None:
    """Viewers read a description as HTML, so users' own names go only in the name."""
    where = f", {place(stop)}" if stop.camera else ""
    name = f"{stop.stop}. {sentence(look_for(stop))} ({stop.field}{where})"
    SubElement(point, "name").text = printable(name)
    SubElement(point, description).text = f"{evidence_words(stop)}."


def _document(root: Element) -> str:
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'


class Format(NamedTuple):
    media_type: str
    write: Callable[[Sequence[Stop]], str]


FORMATS = {
    "gpx": Format("application/gpx+xml", write_gpx),
    "kml": Format("application/vnd.google-earth.kml+xml", write_kml),
}
