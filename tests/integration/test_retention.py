"""The time limit on the copies of photos, and the account of what is stored."""

import pytest

from db.jobs import bundles
from db.queries.selection import Selection
from db.tidying.copies import read_stored
from models.bundle.classes import CLASSES
from tests.integration.test_removals import scan
from tests.support.farm import BLIGHT, hash_of, new_photo
from tests.support.records import leaf, review
from worker.ingest.discovery import find_on_disk
from worker.originals import read_crops
from worker.periodic.tidying import tidy_up
from worker.storage import original_key

AGE = "UPDATE leafscout.copies SET kept_at = kept_at - interval '31 days'"
FIGURES = "SELECT * FROM report.survey_diseases ORDER BY field, day, disease"
SICK, HEALTHY = ((each.box, 200) for each in BLIGHT)


def tidy(farm, keep_days=30):
    settings = farm.services.settings
    farm.services.settings = settings.model_copy(update={"keep_photos_days": keep_days})
    tidy_up(farm.services)


def stored(farm):
    with farm.services.database.connect() as connection:
        return read_stored(connection)


def bytes_in_the_bucket(farm):
    return sum(map(farm.services.storage.size, farm.keys("leafscout/")))


def test_old_copies_go_and_the_figures_and_the_crops_of_alerts_and_reviews_stay(farm, tmp_path):
    [alerted] = farm.fly("north", 1)
    reviewed, plain = farm.fly("south", leaves=[leaf(box=SICK[0]), BLIGHT[1]])
    chosen = f"SELECT leaf_id FROM report.leaves WHERE sha256 = '{hash_of(reviewed)}' AND x0 = 60"
    with farm.services.database.begin() as connection:
        review(connection, farm.ask(chosen)[0][0], "leaf_mold")
    farm.ask(AGE)
    [young] = farm.fly("west", 1)
    before, users_own = farm.ask(FIGURES), farm.keys() - farm.keys("leafscout/")
    tidy(farm, keep_days=None)
    assert len(farm.copies()) == 4

    tidy(farm)
    assert farm.copies() == {hash_of(young)}
    assert farm.keys() >= users_own and farm.ask(FIGURES) == before
    shown = [
        list(map(bool, read_crops(farm.services.storage, hash_of(photo), [SICK, HEALTHY])))
        for photo in (alerted, reviewed, plain)
    ]
    assert shown == [[True, False], [False, True], [False, False]]
    assert stored(farm)[:2] == (1, bytes_in_the_bucket(farm))

    farm("export", "--format", "training", "--out", tmp_path / "crops")
    assert [path.parent.name for path in tmp_path.glob("crops/*/*.jpg")] == ["leaf_mold"]
    farm("report", "--field", "north", "--out", tmp_path / "north.html")
    page = (tmp_path / "north.html").read_text()
    assert "data:image/jpeg" in page and "missing from the bucket" in page

    farm("review", "--out", tmp_path / "sheet")
    assert "no picture" not in (tmp_path / "sheet/review.csv").read_text()

    farm("fields", "remove", "south", "--yes")
    assert [key[-64:] for key in farm.keys("leafscout/crops/")] == [hash_of(alerted)]
    assert stored(farm)[:2] == (1, bytes_in_the_bucket(farm))


def test_reprocessing_leaves_a_survey_whose_photos_are_gone_until_they_are_restored(farm, tmp_path):
    def reprocess():
        with farm.services.database.begin() as connection:
            everything = Selection(fields=[])
            jobs = bundles.reprocess(connection, everything)
            return len(jobs), bundles.surveys_lacking_photos(connection, everything)

    (flight := tmp_path / "flight").mkdir()
    (flight / "a.jpg").write_bytes(new_photo())
    scan(farm, find_on_disk(flight), "north")
    farm.ask(AGE)
    scan(farm, find_on_disk(flight), "north")
    [young] = farm.fly("north", 1)
    tidy(farm)
    scan(farm, find_on_disk(flight), "north")
    assert farm.copies() == {hash_of(young)}

    before = farm.ask(FIGURES)
    with farm.services.database.begin() as connection:
        bundles.register(connection, "f" * 16, "new", CLASSES[1:], [], 0.04)
        bundles.activate(connection, "f" * 16)
    assert (reprocess(), farm.ask(FIGURES)) == ((0, 1), before)

    scan(farm, find_on_disk(flight), "north", restore=True)
    assert reprocess() == (2, 0)
    farm.ask(AGE)
    tidy(farm)
    assert len(farm.copies()) == 2, "their jobs are waiting"
    farm.work()
    assert farm.ask("SELECT bundle, photos_done FROM report.surveys") == [("f" * 16, 2)]


def test_a_round_that_was_cut_short_keeps_the_crops_that_it_had_cut(farm, monkeypatch):
    [photo] = farm.fly("north", 1)
    farm.ask(AGE)
    with monkeypatch.context() as patched, pytest.raises(TypeError):
        patched.setattr("db.tidying.copies.note_expired", None)
        tidy(farm)
    assert farm.copies() == set()
    tidy(farm)
    assert all(read_crops(farm.services.storage, hash_of(photo), [SICK]))
    assert stored(farm)[:2] == (0, bytes_in_the_bucket(farm))


def test_status_shows_what_is_stored_and_how_fast_it_grows(farm):
    assert "0 photos in 0 bytes of the bucket, kept for ever" in farm("status")
    # A copy that an earlier release made a month ago, as the migration records it.
    farm.services.storage.keep(original_key("ab" * 32), bytes(5000))
    farm.ask(f"""
        INSERT INTO leafscout.copies (sha256, kept_at)
        VALUES ('{"ab" * 32}', now() - interval '30 days')
    """)
    assert "1 photo in at least 0 bytes" in farm("status")
    tidy(farm, keep_days=None)
    assert "1 photo in 5.0 kB" in farm("status")
    photos = farm.fly("north")
    assert stored(farm).bytes_added_a_day == pytest.approx(sum(map(len, photos)) / 7)
    assert "each day lately, the bucket gains" in farm("status")
