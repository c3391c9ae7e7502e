"""The HTML report: one file, with its pictures inside it, that asks nothing of a network."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from jinja2 import Environment, PackageLoader, StrictUndefined

from reports import charts, pictures, summary
from reports.sections import Section

STATUSES = {
    "disease_found": "Disease found",
    "not_detected": "Not detected in visible leaves",
    "inconclusive": "Inconclusive",
    "not_surveyed_lately": "Not surveyed lately",
}


def render_page(sections: Iterable[Section], made_at: datetime) -> str:
    """Each field's charts are drawn while the next ones' sections are still being read."""
    pages = Environment(
        loader=PackageLoader("reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.globals |= {"summary": summary, "pictures": pictures, "charts": charts}
    pages.filters["points"] = _points
    drawing = charts.Charts()
    drawn = [(each, _images(drawing, each)) for each in sections]
    statuses = [each.status for each, _ in drawn]
    return pages.get_template("page.html").render(
        sections=drawn,
        statuses=statuses,
        status_words=STATUSES,
        newest=max((each.last_result_at for each in statuses if each.last_result_at), default=None),
        made_at=made_at,
    )


def _images(drawing: charts.Charts, section: Section) -> dict[str, str | None]:
    if not (section.focus and section.ground):
        return {}
    return {
        "map": drawing.map(section.ground),
        "curves": drawing.curves(section.history, section.focus),
        "histogram": drawing.histogram(section.focus),
    }


def _points(outline: Sequence[Sequence[int]]) -> str:
    return " ".join(f"{x},{y}" for x, y in outline)
