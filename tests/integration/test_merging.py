"""Renaming and merging fields."""

import json

import pytest

from db import alerts, summaries
from db.edits import Action, record_edit
from db.jobs.uploads import Refusal
from db.tables import Priority, Table
from db.tidying.merging import MOVES
from errors import LeafscoutError
from tests.integration.test_removals import PHOTOS, furnish
from tests.integration.test_webhook import SETTLE
from tests.support.farm import new_photo
from tests.support.records import site
from worker.ingest.arrivals import Arrivals, PhotoHints, assignment_of
from worker.ingest.discovery import find_in_bucket

STATES = """
    SELECT day::text, kind, disease, sent_at, acknowledged_at, note FROM report.alerts
    ORDER BY 1, 2, 3
"""


def unsent(farm):
    farm.ask(SETTLE)
    with farm.services.database.connect() as connection:
        return alerts.unsent_findings(connection)


def send(farm, findings):
    with farm.services.database.begin() as connection:
        return [alerts.claim_sending(connection, finding) for finding in findings]


def test_merge_handles_every_table_that_refers_to_a_field():
    referring = {
        table.name
        for table in Table.metadata.tables.values()
        for column in table.columns
        if column.name in ("field", "field_id")
        or any(key.column.table.name == "fields" for key in column.foreign_keys)
    }
    summed_up_afresh = {"changes"} | {name for name in referring if name.endswith("_summaries")}
    by_their_own_steps = {"uploads", "schedules", "edits", "held_alerts"}
    assert referring - summed_up_afresh - by_their_own_steps == MOVES.keys() - {"fields"}


def test_a_renamed_field_keeps_its_alerts_and_its_old_name_leads_to_it(farm):
    farm.fly("nroth")
    assert send(farm, unsent(farm)) == [True]
    furnish(farm, "nroth")
    before = farm.ask(STATES)
    assert farm("fields", "rename", "NROTH", " north ") == "Renamed nroth to north.\n"
    assert (farm.ask(STATES), unsent(farm)) == (before, [])
    farm("fields", "rename", "north", "North")
    farm.fly("nroth")
    assert farm.ask(PHOTOS) == [("North", "2026-07-01", 4)]
    assert farm.ask("SELECT field FROM leafscout.schedules") == [("North",)]
    assert "nroth is now North" in farm.refused("fields", "set", "nroth", "--farm", "hill")

    farm("fields", "remove", "nroth", "--yes")
    farm("fields", "set", "nroth")
    assert farm.ask(PHOTOS) == [("North", "2026-07-01", 4)]
    assert "fields merge" in farm.refused("fields", "rename", "nroth", "north")
    assert "leafscout's own" in farm.refused("fields", "rename", "nroth", "unassigned")


def test_a_merge_moves_everything_and_sends_no_alert_twice(farm):
    farm("fields", "set", "north", "--time-zone", "Pacific/Auckland", "--watch", "leaf_mold")
    farm("fields", "set", "old", "--time-zone", "UTC", "--farm", "hill", "--watch", "early_blight")
    farm.fly("north", day=0)
    farm.fly("old", day=0)
    farm.fly("old", day=3)
    assert send(farm, unsent(farm)) == [True, True]
    for field in ("north", "old"):
        furnish(farm, field)
    farm("fields", "set", "old", "--planted-on", "2026-04-20")
    [(acknowledged,)] = farm.ask("SELECT max(alert_id) FROM report.alerts WHERE field = 'old'")
    with farm.services.database.begin() as connection:
        record_edit(connection, "scout", Action.ACKNOWLEDGED_ALERT, "old", acknowledged)
    farm.ask("UPDATE leafscout.cameras SET bay = 'b' WHERE id = 2")
    hints = [PhotoHints(field=field) for field in ("old", "north")]
    for each in hints:
        arrivals = Arrivals(farm.services, assignment_of(farm.services, each), Priority.SCAN)
        arrivals.refuse(Refusal(name="/a.jpg", reason="cannot be read"))
    farm.upload("old", [new_photo()])
    lease, running = farm.lease()

    assert "old has 6 photos, 1 boundary" in farm.refused("fields", "merge", "old", "north")
    assert "into itself" in farm.refused("fields", "merge", "old", "OLD", "--yes")
    farm("fields", "merge", "old", "north", "--yes")
    farm.commit(lease, farm.fetch(running, leaves=[], day=3))
    farm.catch_up()

    done = "SELECT field, day::text, photos_done FROM report.surveys WHERE photos_done > 0"
    assert sorted(farm.ask(done)) == [("north", "2026-07-02", 4), ("north", "2026-07-05", 3)]
    assert farm.count("report.photos WHERE state = 'failed'") == 1
    states = farm.ask(f"SELECT * FROM ({STATES}) a WHERE kind = 'go_and_check'")
    assert [(day, bool(sent), note) for day, _, _, sent, _, note in states] == [
        ("2026-07-02", True, "seen"),
        ("2026-07-05", True, "seen"),
    ]
    assert farm.count("leafscout.alert_states") == farm.count("report.alerts WHERE note = 'seen'")
    assert farm.ask("SELECT name, farm, watched FROM leafscout.fields WHERE id > 0") == [
        ("north", "hill", ["early_blight", "leaf_mold"])
    ]
    assert farm.ask("SELECT name, bay FROM leafscout.cameras") == [("gate", "b")]
    assert farm.ask("SELECT part FROM leafscout.rings ORDER BY 1") == [(0,), (1,)]
    assert farm.ask("SELECT DISTINCT field FROM leafscout.schedules") == [("north",)]
    assert farm.count("leafscout.treatments") == 1
    assert farm.ask("SELECT variety, planted_on::text FROM report.plantings") == [
        ("north", "2026-04-20")
    ]
    assert farm.count("report.edits e JOIN report.alerts USING (field) WHERE alert_id = subject")
    assert farm.count("report.leaves WHERE reviewed") == 2


def test_a_merge_does_not_withdraw_an_alert_by_thinning_its_survey(farm):
    farm.fly("old", 4, leaves=site(5))
    farm.ask(SETTLE)
    summaries.refresh(farm.services.database)
    raised = "SELECT kind, disease FROM report.alerts WHERE open ORDER BY 1, 2"
    before = farm.ask(raised)
    farm.fly("north", 8, leaves=site(0, 100))
    farm("fields", "merge", "old", "north", "--yes")
    assert farm.ask(raised) == before != []


def test_a_message_or_a_scan_that_began_before_a_merge_does_no_harm(farm):
    farm.fly("old")
    farm("fields", "set", "north")
    about_to_go = unsent(farm)
    into_old = assignment_of(farm.services, PhotoHints(field="old"))
    farm("fields", "merge", "old", "north", "--yes")
    assert send(farm, about_to_go) == [False]
    assert send(farm, unsent(farm)) == [True]
    found = find_in_bucket(farm.services.storage, f"s3://{farm.bucket}/old")
    with pytest.raises(LeafscoutError, match="has just been merged or removed"):
        Arrivals(farm.services, into_old, Priority.SCAN).admit(list(found.photos))


def test_a_map_that_lists_both_merged_fields_gives_the_boundary_of_both(farm, tmp_path):
    def plot(name, west):
        edge = [[west, 41], [west + 0.001, 41], [west + 0.001, 41.001], [west, 41]]
        geometry = {"type": "Polygon", "coordinates": [edge]}
        return {"type": "Feature", "properties": {"name": name}, "geometry": geometry}

    plots = {"type": "FeatureCollection", "features": [plot("a", 15), plot("b", 15.01)]}
    (path := tmp_path / "plots.geojson").write_text(json.dumps(plots))
    farm("fields", "import", path)
    farm("fields", "merge", "a", "b", "--yes")
    farm("fields", "import", path)
    parts = "SELECT name, part FROM leafscout.rings JOIN leafscout.fields f ON f.id = field_id"
    assert sorted(farm.ask(parts)) == [("b", 0), ("b", 1)]
