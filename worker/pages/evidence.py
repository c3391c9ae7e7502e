"""The page of a leaf and that of a photo, with their pictures."""

from threading import BoundedSemaphore

from fastapi import APIRouter, HTTPException, Request, Response
from sqlalchemy import Connection

from db.corrections import known_classes
from db.edits import Action, last_edits
from db.jobs.progress import live_workers
from db.queries.evidence import Specimen, read_examples, read_specimens
from db.queries.lookups import find_done_photo, find_photo
from errors.failures import kind_of, remedy_for
from models.photo.decoding import thumbnail_jpeg
from reports.pictures import Cut, leaf_cut, photo_cut
from worker.originals import read_windows
from worker.pages.assets import asset_address
from worker.pages.rendering import render, see
from worker.pages.visit import Id, services_of, snapshot

DECODING = BoundedSemaphore(3)
"""A page asks for many pictures at once, and each holds a whole photo in memory."""
PICTURES_LAST_S = 86400
GONE = "there is no such {}: it may have been excluded, removed or diagnosed again"

routes = APIRouter()


def stored_specimen(connection: Connection, leaf_id: int) -> Specimen:
    if not (found := read_specimens(connection, [leaf_id])):
        raise HTTPException(404, GONE.format("leaf"))
    return found[0]


@routes.get("/leaves/{leaf_id}")
def leaf_page(request: Request, leaf_id: Id) -> Response:
    with snapshot(request) as connection:
        specimen, classes = stored_specimen(connection, leaf_id), known_classes(connection)
        review = last_edits(connection, Action.REVIEWED_LEAF, [leaf_id]).get(str(leaf_id))
    return render(
        request,
        "leaf_page.html",
        field=specimen.leaf.field,
        specimen=specimen,
        classes=classes,
        review=review,
    )


@routes.get("/photos/{photo_id}")
def photo_page(request: Request, photo_id: Id) -> Response:
    """Until the photo has been diagnosed, its page loads itself again."""
    with snapshot(request) as connection:
        if not (photo := find_photo(connection, photo_id)) or photo.excluded:
            raise HTTPException(404, GONE.format("photo"))
        examples = read_examples(connection, [photo.photo_id])
        has_worker = bool(live_workers(connection))
    if examples:
        return render(request, "photo_page.html", field=photo.field, example=examples[0])
    remedy = remedy_for(kind_of(photo.reason or ""))
    page = render(request, "waiting.html", photo=photo, has_worker=has_worker, remedy=remedy)
    if photo.state != "failed":
        page.headers["Refresh"] = "1" if has_worker else "3"
    return page


@routes.get("/leaves/{leaf_id}/picture")
def leaf_picture(request: Request, leaf_id: Id, large: bool = True) -> Response:
    with snapshot(request) as connection:
        specimen = stored_specimen(connection, leaf_id)
    return _picture(request, specimen.photo.sha256, leaf_cut(specimen.leaf, specimen.photo, large))


@routes.get("/photos/{photo_id}/picture")
def photo_picture(request: Request, photo_id: Id, large: bool = True) -> Response:
    with snapshot(request) as connection:
        if not (photo := find_done_photo(connection, photo_id)):
            raise HTTPException(404, GONE.format("photo"))
    return _picture(request, photo.sha256, photo_cut(photo, large))


def _picture(request: Request, sha256: str, cut: Cut) -> Response:
    with DECODING:
        [pixels] = read_windows(services_of(request).storage, sha256, [cut.window])
        if pixels is None:
            return see(asset_address("gone.svg"))
        # A canopy's leaf is small and is shown enlarged, and so would JPEG's blocks be.
        quality = 95 if max(pixels.shape) < cut.side_px / 2 else 80
        jpeg = thumbnail_jpeg(pixels, cut.side_px, quality)
    kept = {"Cache-Control": f"private, max-age={PICTURES_LAST_S}"}
    return Response(jpeg, headers=kept, media_type="image/jpeg")
