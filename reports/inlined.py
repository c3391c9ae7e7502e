"""The pictures that the offline report holds, and its links, which all stay inside its one file."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from db.queries.evidence import Example, Specimen
from db.queries.stops import Stop
from db.rows import DonePhoto, LeafRow
from reports.pictures import CropReader, Cut, leaf_cut, photo_cut
from reports.stops import FORMATS
from reports.text import slug

# One picture serves as both the small and the large one, so its size lies between theirs.
LEAF_PX = 520
PHOTO_PX = 1100


class Jpeg(NamedTuple):
    cut: Cut
    url: str


@dataclass(frozen=True, kw_only=True)
class Inlined:
    """A field's leaves and photos that open large. A lost photo has no JPEGs."""

    specimens: dict[int, Specimen]
    examples: dict[int, Example]
    jpegs: dict[str, Jpeg]


def inline_pictures(
    specimens: Iterable[Specimen], examples: Iterable[Example], read_crops: CropReader
) -> Inlined:
    """Each photo is decoded once."""
    leaves = {each.leaf.leaf_id: each for each in specimens}
    photos = {each.photo.photo_id: each for each in examples}
    cuts: dict[str, dict[str, Cut]] = defaultdict(dict)
    for each in leaves.values():
        cut = leaf_cut(each.leaf, each.photo, large=True)._replace(side_px=LEAF_PX)
        cuts[each.photo.sha256][_leaf_jpeg(each.leaf)] = cut
        cuts[each.photo.sha256][_photo_jpeg(each.photo)] = photo_cut(each.photo, large=False)
    for photo in (each.photo for each in photos.values()):
        cut = photo_cut(photo, large=True)._replace(side_px=PHOTO_PX)
        cuts[photo.sha256][_photo_jpeg(photo)] = cut
    jpegs = {
        name: Jpeg(named[name], _data_url("image/jpeg", jpeg))
        for sha256, named in cuts.items()
        for name, jpeg in zip(named, read_crops(sha256, list(named.values())), strict=True)
        if jpeg
    }
    return Inlined(specimens=leaves, examples=photos, jpegs=jpegs)


@dataclass(frozen=True)
class InlinedLinks:
    """The `Links` of one field's part of the report."""

    inlined: Inlined

    def field(self, name: str) -> str:
        return f"#field-{slug(name)}"

    def day(self, field: str, day: date) -> None:
        return None

    def leaf(self, leaf: LeafRow) -> str | None:
        return f"#leaf-{leaf.leaf_id}" if leaf.leaf_id in self.inlined.specimens else None

    def photo(self, photo: DonePhoto) -> str | None:
        return f"#photo-{photo.photo_id}" if photo.photo_id in self.inlined.examples else None

    def leaf_picture(self, leaf: LeafRow, large: bool) -> str | None:
        return self._if_held(_leaf_jpeg(leaf))

    def photo_picture(self, photo: DonePhoto, large: bool) -> str | None:
        return self._if_held(_photo_jpeg(photo))

    def stops_file(self, stops: Sequence[Stop], day: date | None, suffix: str) -> str:
        return _data_url(FORMATS[suffix].media_type, FORMATS[suffix].write(stops).encode())

    def _if_held(self, name: str) -> str | None:
        return f"#{name}" if name in self.inlined.jpegs else None


def _leaf_jpeg(leaf: LeafRow) -> str:
    return f"jpeg-leaf-{leaf.leaf_id}"


def _photo_jpeg(photo: DonePhoto) -> str:
    return f"jpeg-photo-{photo.photo_id}"


def _data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"
