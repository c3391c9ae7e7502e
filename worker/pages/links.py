"""The pages' addresses. A field's name goes in the query, where any character is safe."""

from collections.abc import Sequence
from datetime import date
from urllib.parse import urlencode

from db.queries.stops import Stop
from db.rows import DonePhoto, LeafRow


def address(path: str, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value is not None})
    return f"{path}?{given}" if given else path


class PageLinks:
    """The `Links` of the live pages."""

    def field(self, name: str) -> str:
        return address("/field", name=name)

    def day(self, field: str, day: date | None) -> str:
        return address("/field", name=field, day=day)

    def leaf(self, leaf: LeafRow) -> str:
        return f"/leaves/{leaf.leaf_id}"

    def photo(self, photo: DonePhoto) -> str:
        return f"/photos/{photo.photo_id}"

    def leaf_picture(self, leaf: LeafRow, large: bool) -> str:
        return _picture(self.leaf(leaf), leaf.sha256, large)

    def photo_picture(self, photo: DonePhoto, large: bool) -> str:
        return _picture(self.photo(photo), photo.sha256, large)

    def stops_file(self, stops: Sequence[Stop], day: date | None, suffix: str) -> str:
        return address(f"/stops.{suffix}", field=stops[0].field, day=day)

    def review(self, field: str | None) -> str:
        return address("/review", field=field)

    def round(self, field: str, choice: str) -> str:
        return address("/review/round", field=field, choice=choice)

    def check(self, field: str | None) -> str:
        return address("/check", field=field)


def _picture(page: str, sha256: str, large: bool) -> str:
    """The hash keeps a browser from showing a picture that another database had under this id."""
    return address(f"{page}/picture", large=int(large), of=sha256[:12])


links = PageLinks()
