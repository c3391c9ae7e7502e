"""The report and a live page's parts, from stored rows."""

import html
import io
import re
from datetime import UTC, datetime

from PIL import Image

from db.fields import field_names
from reports.page import TEMPLATES, render_page
from reports.sections import read_section, read_sections


def green_crops(_, cuts):
    """Stored rows have no photo behind them."""
    jpeg = io.BytesIO()
    Image.new("RGB", (8, 8), "green").save(jpeg, "JPEG")
    return [jpeg.getvalue()] * len(cuts)


def report_of(database):
    with database.connect() as connection:
        names = dict.fromkeys(field_names(connection))
    return render_page(read_sections(database, names, green_crops), datetime.now(UTC))


class UrlLinks:
    def field(self, name):
        return "/field"

    def day(self, field, day):
        return f"/field/{day}"

    def leaf(self, leaf):
        return f"/leaves/{leaf.leaf_id}"

    def photo(self, photo):
        return f"/photos/{photo.photo_id}"

    def leaf_picture(self, leaf, large):
        return f"{self.leaf(leaf)}.jpg"

    def photo_picture(self, photo, large):
        return f"{self.photo(photo)}.jpg"

    def stops_file(self, stops, day, suffix):
        return f"/stops.{suffix}"


def part(template, **values):
    return TEMPLATES.get_template(template).render(links=UrlLinks(), **values)


def field_part(connection, day=None, field="trial"):
    return part("field.html", section=read_section(connection, field, day))


def words_of(markup):
    spaced = re.sub(r"</?(?:b|code|u)>", "", markup)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", spaced)).split())
