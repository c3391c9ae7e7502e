"""The HTML report: one file, with its photos inside it, that asks nothing of a network."""

from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date, datetime

from jinja2 import Environment, PackageLoader, StrictUndefined
from sqlalchemy import Connection

from db.surveys import Example, Record, Survey, failed_photos, read_surveys, worst_photos
from reports import summary

PHOTOS = 24
FEWEST_PHOTOS_A_FIELD = 4


@dataclass(frozen=True, kw_only=True)
class Section:
    field: str
    surveys: list[Survey]
    failures: list[Record]
    examples: list[Example]


def read_sections(connection: Connection, days: Mapping[str, Collection[date]]) -> list[Section]:
    """A section for each field's surveys on its given days, the most diseased field first."""
    photos = max(FEWEST_PHOTOS_A_FIELD, PHOTOS // sum(map(bool, days.values())))
    sections = [
        Section(
            field=field,
            surveys=read_surveys(connection, field, its_days),
            failures=failed_photos(connection, field, its_days),
            examples=worst_photos(connection, field, its_days, photos),
        )
        for field, its_days in days.items()
        if its_days
    ]
    surveyed = (each for each in sections if each.surveys)
    return sorted(surveyed, key=lambda each: -(each.surveys[0].any_disease.incidence or 0))


def render_page(sections: Sequence[Section], thumbnail: Callable[[str], bytes | None]) -> str:
    """`thumbnail` gives the JPEG for a photo's hash, or None if its pixels are gone."""
    hashes = [example.photo.sha256 for section in sections for example in section.examples]
    with ThreadPoolExecutor(4) as threads:
        jpegs = dict(zip(hashes, threads.map(thumbnail, hashes), strict=True))
    pages = Environment(
        loader=PackageLoader("reports", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"kind": _kind, "label": _label, "points": _points, "findings": _findings}
    return pages.get_template("page.html.jinja").render(
        sections=sections,
        pictures={sha256: b64encode(jpeg).decode() for sha256, jpeg in jpegs.items() if jpeg},
        summary=summary,
        made_at=datetime.now().astimezone(),
    )


def _kind(leaf: Record) -> str:
    if leaf.outcome not in ("diagnosed", "diseased"):
        return "unassessed"
    return "healthy" if leaf.diagnosis == "healthy" else "diseased"


def _name(leaf: Record) -> str:
    return summary.plain(leaf.diagnosis or leaf.outcome)


def _label(leaf: Record) -> str:
    rated = _kind(leaf) == "diseased" and leaf.severity_pct is not None
    return f"{_name(leaf)} {summary.percent(leaf.severity_pct)}" if rated else _name(leaf)


def _findings(leaves: Sequence[Record]) -> str:
    counts = Counter(map(_name, leaves)).most_common()
    return ", ".join(f"{count} {name}" for name, count in counts) or "no leaves found"


def _points(outline: Sequence[Sequence[int]]) -> str:
    return " ".join(f"{x},{y}" for x, y in outline)
