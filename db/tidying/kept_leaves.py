"""The leaves whose crops outlast their photo: those behind alerts, and those that were reviewed."""

from collections import defaultdict
from collections.abc import Collection
from datetime import date

from sqlalchemy import Connection, text

from db.queries.stops import read_stops
from db.queries.to_review import leaves_behind, read_leaves
from db.rows import Alert, read_rows

Boxes = defaultdict[str, list[tuple[int, int, int, int]]]
"""By their photo's hash."""


def boxes_behind_alerts(connection: Connection, field: str, day: date) -> Boxes:
    """Those that a report or a review shows. Closed and acknowledged alerts count too."""
    raised = "SELECT * FROM report.alerts WHERE field = :field AND day = :day"
    alerts = read_rows(connection, Alert, raised, field=field, day=day)
    stops = read_stops(connection, field, day) + read_stops(connection, field) if alerts else []
    pictured = {leaf_id for stop in stops if stop.alert_ids for leaf_id in stop.leaf_ids}
    named = read_leaves(connection, [*pictured, *(each.leaf_id for each in alerts if each.leaf_id)])
    boxes: Boxes = defaultdict(list)
    for leaf in named + leaves_behind(connection, alerts):
        boxes[leaf.sha256].append((leaf.x0, leaf.y0, leaf.x1, leaf.y1))
    return boxes


def reviewed_boxes(connection: Connection, hashes: Collection[str]) -> Boxes:
    """Each answer's own box, and that of its leaf under every bundle."""
    reviewed = """
        SELECT sha256, x0, y0, x1, y1 FROM leafscout.corrections WHERE sha256 = ANY(:hashes)
        UNION
        SELECT sha256, l.x0, l.y0, l.x1, l.y1
        FROM leafscout.corrections c JOIN leafscout.leaves l ON l.correction_id = c.id
        WHERE sha256 = ANY(:hashes)
    """
    boxes: Boxes = defaultdict(list)
    for sha256, x0, y0, x1, y1 in connection.execute(text(reviewed), {"hashes": list(hashes)}):
        boxes[sha256].append((x0, y0, x1, y1))
    return boxes
