"""The forms that record and remove a treatment on a field's page."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from db.edits import Action
from db.treatments import add_treatments, list_treatments, remove_treatments
from reports.text import slug
from worker.pages.links import links
from worker.pages.rendering import see
from worker.pages.visit import Id, Text, record, stored_field, transaction
from worker.treatments import new_treatment

routes = APIRouter()


@routes.post("/treatments")
def record_treatment(
    request: Request,
    field: Annotated[Text, Form()],
    day: Annotated[date, Form()],
    product: Annotated[Text, Form()],
    dose: Annotated[Text, Form()] = "",
    note: Annotated[Text, Form()] = "",
) -> Response:
    with transaction(request) as connection:
        treated = stored_field(connection, field)
        treatment = new_treatment(treated.id, day, product, dose, note)
        if any(add_treatments(connection, [treatment])):
            record(request, connection, Action.RECORDED_TREATMENT, treated.name, day, product)
    return see(f"{links.field(field)}#treatments-{slug(treated.name)}")


@routes.post("/treatments/{treatment_id}/remove")
def remove_treatment(
    request: Request, treatment_id: Id, field: Annotated[Text, Form()]
) -> Response:
    with transaction(request) as connection:
        for each in list_treatments(connection, [field]):
            if each.treatment_id == treatment_id:
                remove_treatments(connection, [treatment_id])
                record(request, connection, Action.REMOVED_TREATMENT, field, each.day, each.product)
    return see(f"{links.field(field)}#treatments-{slug(field)}")
