"""One set of templates and one stylesheet, for the offline report and the live pages alike.

A live page needs three things from here: `make_templates`, a `Links` of its own, and `stylesheet`.

    templates = make_templates(PackageLoader("worker.pages"))
    section = read_section(connection, "north", day)  # With no day, as things stand now.
    templates.get_template("field_page.html").render(section=section, links=links)

    {# field_page.html #}
    {% extends "layout.html" %}
    {% block content %}{% include "field_with_forms.html" %}{% endblock %}

    {# field_with_forms.html #}
    {% extends "field.html" %}
    {% block alert_actions %}<form method="post">{{ finding[0].alert_id }}</form>{% endblock %}

`layout.html` is the whole document, with the blocks `title`, `head`, `navigation` and `content`.
Its `head` is for the link to the stylesheet. The others are parts, to include or to extend:

| Part | Needs `links` and | Read by | Empty blocks |
|---|---|---|---|
| `overview.html` | `standings` | `sections.read_standings` | `no_fields` |
| `field.html` | `section` | `sections.read_section` | `field_actions`, `alert_actions`, `records` |
| `trials.html` | `trial_entries` | `seasons.read_trials` | |
| `leaf.html` | `specimen` | `evidence.read_specimens` | `leaf_actions` |
| `photo.html` | `example` | `evidence.read_examples` | `photo_actions` |

`field.html` also has the empty block `treatment_actions`, filled once for each `treatment`.
`alert_actions` is filled once for each `finding`, a list of open alerts that are one matter, and
`acknowledged_by` for each that was acknowledged.
`pictures.html` has macros for pages of other kinds, such as `leaf_picture`, `leaf_tiles` and
`marks_switch`. The stylesheet has `card`, `row`, `button` (with `primary`), `note`, `banner`,
`scrolls` and `hidden`, and styles forms, tables and the links in `navigation`. Nothing here makes a
script, a `<style>` or a `style=`, so the live pages can forbid them all.

To serve a picture, pass `pictures.leaf_cut` or `photo_cut` to `worker.originals.read_crops`. To
serve the stops, pass `db.queries.stops.read_stops` to one of `stops.FORMATS`.

Read a page's rows in one REPEATABLE READ transaction, so that they agree. A day that is still
changing is summed up again by each query, so `db.summaries.refresh` beforehand saves time.
"""

import re
from collections.abc import Sequence
from datetime import date
from importlib.resources import files
from typing import Protocol

from jinja2 import BaseLoader, ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from db.queries.stops import Stop
from db.rows import DonePhoto, LeafRow
from reports import charts, leaves, maps, pictures, stops, summary, text, treatments, trials


class Links(Protocol):
    """Where things are. None makes no link, and an address with a leading # is in the same file."""

    def field(self, name: str) -> str: ...

    def day(self, field: str, day: date) -> str | None:
        """The field's page for a past day."""

    def leaf(self, leaf: LeafRow) -> str | None: ...

    def photo(self, photo: DonePhoto) -> str | None: ...

    def leaf_picture(self, leaf: LeafRow, large: bool) -> str | None:
        """A JPEG of `pictures.leaf_cut`."""

    def photo_picture(self, photo: DonePhoto, large: bool) -> str | None:
        """A JPEG of `pictures.photo_cut`."""

    def stops_file(self, stops: Sequence[Stop], day: date | None, suffix: str) -> str:
        """One field's stops, as read for `day`, in the format `stops.FORMATS[suffix]`."""


def make_templates(*more: BaseLoader) -> Environment:
    """Make it once, since it keeps the templates that it has compiled."""
    templates = Environment(
        loader=ChoiceLoader([*more, PackageLoader("reports")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for module in (charts, leaves, maps, pictures, stops, summary, treatments, trials):
        templates.globals[module.__name__.removeprefix("reports.")] = module
    templates.filters |= {
        "day": summary.day_words,
        "plain": summary.plain,
        "sentence": summary.sentence,
        "slug": text.slug,
        "with_code": _with_code,
    }
    return templates


def stylesheet() -> str:
    return files("reports").joinpath("templates/leafscout.css").read_text("utf-8")


def _with_code(words: str) -> Markup:
    """Sets the commands that stand between backticks as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(words))))
