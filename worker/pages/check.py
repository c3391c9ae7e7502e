"""Check a plant: a photo from the phone goes first in the queue, and counts in no incidence."""

from pathlib import Path, PureWindowsPath
from typing import Annotated

from fastapi import APIRouter, File, Form, Request, Response, UploadFile

from db.edits import Action
from db.jobs.deleted import Restoring
from db.queries.lookups import growers_field_names, upload_with_bytes
from db.tables import Priority
from errors.failures import FailureKind, kind_of, remedy_for
from models.errors import UnreadablePhotoError
from models.photo.decoding import decode
from models.photo.limits import check_size
from reports.text import printable
from worker.fields import LONGEST_NAME
from worker.ingest.arrivals import Arrivals, PhotoHints, assignment_of
from worker.ingest.local_files import store_photo_bytes
from worker.pages.evidence import DECODING
from worker.pages.guard import LARGEST_PHOTO_MB, PHOTO_TOO_LARGE
from worker.pages.rendering import render, see
from worker.pages.visit import Text, record, services_of, snapshot, stored_field, transaction

RESTORING = Restoring(everything=True)
"""Someone who chooses a photo wants to see it, even if it was once deleted."""

routes = APIRouter()


@routes.get("/check")
def check_page(request: Request, field: Text = "") -> Response:
    return _form(request, field, fault=None)


@routes.post("/check")
def check_plant(
    request: Request,
    photo: Annotated[list[UploadFile], File(default_factory=list)],
    field: Annotated[Text, Form()] = "",
) -> Response:
    """The form has two choosers, for the camera and the gallery, and one of them is empty."""
    if not (chosen := next((each for each in photo if each.filename), None)):
        return _form(request, field, "Take or choose a photo first.")
    name = printable(PureWindowsPath(chosen.filename or "").name[-LONGEST_NAME:])
    data = chosen.file.read()
    try:
        # Stored, a bad file would count as a failed photo of the field.
        check_size(len(data))
        with DECODING:
            decode(data)
    except UnreadablePhotoError as error:
        kind = kind_of(str(error))
        cause = kind if kind is FailureKind.DAMAGED else error
        return _form(request, field, f"{name} cannot be checked: {cause}. {remedy_for(kind)}")
    return see(f"/photos/{_admit(request, field, name, data)}")


def _admit(request: Request, field: str, name: str, data: bytes) -> int:
    """A photo that is known already stays as it is, so that its survey does not lose it."""
    services = services_of(request)
    with snapshot(request) as connection:
        field_name = stored_field(connection, field).name if field else None
    stored = store_photo_bytes(services, RESTORING, Path(name), data)
    its_bytes = (stored.bucket, stored.key, stored.version)
    with snapshot(request) as connection:
        if known := upload_with_bytes(connection, *its_bytes):
            return known
    assignment = assignment_of(services, PhotoHints(field=field_name, targeted=True))
    Arrivals(services, assignment, Priority.UPLOAD, restoring=RESTORING).admit([stored])
    with transaction(request) as connection:
        upload_id = upload_with_bytes(connection, *its_bytes)
        assert upload_id
        record(request, connection, Action.CHECKED_PLANT, field_name, upload_id, name)
    return upload_id


def _form(request: Request, field: str, fault: str | None) -> Response:
    with snapshot(request) as connection:
        names = growers_field_names(connection)
    return render(
        request,
        "check.html",
        422 if fault else 200,
        names=names,
        field=field,
        fault=fault,
        largest_mb=LARGEST_PHOTO_MB,
        too_large=PHOTO_TOO_LARGE,
    )
