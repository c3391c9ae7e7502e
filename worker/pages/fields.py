"""The list of fields, and a field's page with its alerts and its stops."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, Request, Response

from db.alerts import acknowledge
from db.edits import Action, last_edits
from db.queries.lookups import find_alert
from db.queries.seasons import read_trials
from db.queries.stops import read_stops
from reports.sections import read_section, read_standings
from reports.stops import FORMATS
from worker.pages.links import links
from worker.pages.rendering import render, see
from worker.pages.visit import Day, Text, figures, record, stored_field, transaction

routes = APIRouter()


@routes.get("/")
def fields_page(request: Request) -> Response:
    with figures(request) as connection:
        standings = read_standings(connection)
        trial_entries = read_trials(connection, [each.status.field for each in standings])
    return render(request, "fields_page.html", standings=standings, trial_entries=trial_entries)


@routes.get("/field")
def field_page(request: Request, name: Text, day: Day | None = None) -> Response:
    with figures(request, name) as connection:
        field = stored_field(connection, name)
        if not (section := read_section(connection, field.name, day)):
            raise HTTPException(404, f"{field.name} has no photos")
        closed = [alert.alert_id for alert in section.closed_alerts]
        acknowledgements = last_edits(connection, Action.ACKNOWLEDGED_ALERT, closed)
    return render(
        request,
        "field_page.html",
        field=field.name,
        section=section,
        acknowledgements=acknowledgements,
    )


@routes.get("/stops.{suffix}")
def stops_file(
    request: Request, suffix: Literal["gpx", "kml"], field: Text, day: Day | None = None
) -> Response:
    with figures(request, field) as connection:
        stops = read_stops(connection, stored_field(connection, field).name, day)
    return Response(FORMATS[suffix].write(stops), media_type=FORMATS[suffix].media_type)


@routes.get("/alerts/{alert_id}")
def alert_page(request: Request, alert_id: Text) -> Response:
    """Where a message's link leads. A closed alert is shown on its own day."""
    with figures(request) as connection:
        alert = find_alert(connection, alert_id)
    if alert is None:
        raise HTTPException(
            404, "there is no such alert now: a review or a correction may have withdrawn it"
        )
    return see(f"{links.day(alert.field, None if alert.open else alert.day)}#{alert.alert_id}")


@routes.post("/alerts/acknowledge")
def acknowledge_alerts(
    request: Request,
    field: Annotated[Text, Form()],
    alert: Annotated[list[Text], Form()],
    note: Annotated[Text, Form()] = "",
) -> Response:
    with transaction(request) as connection:
        found = acknowledge(connection, alert, note.strip() or None, field)
        if not (closed := [each for each in alert if each in found]):
            raise HTTPException(404, "the alert has been withdrawn since this page was loaded")
        for alert_id in closed:
            record(request, connection, Action.ACKNOWLEDGED_ALERT, field, alert_id, note)
    return see(f"{links.field(field)}#{closed[0]}")
