"""From a reviewer's new class to that class in the views."""

import csv

from models.bundle.manifest import open_bundle
from models.photo.decoding import thumbnail_jpeg
from tests.support.drawn_leaves import NEW_CLASS, drawn_photo, write_class_folders


def write_photos(folder, seeds):
    folder.mkdir()
    for seed in seeds:
        photo = drawn_photo(seed, [NEW_CLASS] * 3)
        (folder / f"{seed}.jpg").write_bytes(thumbnail_jpeg(photo, 720, 92))
    return folder


def test_a_class_that_a_reviewer_names_is_learnt_and_reaches_the_views(hosted):
    hosted("bundles", "activate", "fast")
    hosted.start("worker")
    hosted("scan", write_photos(hosted.folder / "june", range(8)), "--field", "north")
    assert "review 15 more" in hosted.error("learn", "--out", "ours")

    hosted("review", "--out", "check")
    sheet = hosted.folder / "check/review.csv"
    rows = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines()))
    with sheet.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {"correction": "new: purple blotch"} for row in rows)
    hosted("review", "check")

    printed = hosted("learn", "--out", "ours", "--activate").stdout
    assert f"{NEW_CLASS} (a new class)" in printed
    assert "is now active" in printed
    hosted("scan", write_photos(hosted.folder / "july", range(50, 54)), "--field", "south")
    [south] = hosted.rows(
        f"select * from survey_diseases where field = 'south' and disease = '{NEW_CLASS}'"
    )
    assert south["bundle"] == open_bundle(hosted.folder / "ours").id
    assert int(south["leaves_affected"]) >= 0.7 * 12

    # The leaves that it learnt from would flatter it, so they measure none of its errors.
    hosted("reprocess", "--field", "north")
    assert hosted.rows(f"select * from error_rates where bundle = '{south['bundle']}'") == []


def test_a_folder_needs_no_servers_and_replaces_no_bundle(leafscout):
    write_class_folders(leafscout.folder / "leaves", {NEW_CLASS: 15})
    learning = ("learn", "leaves", "--from", "fast", "--out", "ours")
    assert "leafscout bundles activate ours" in leafscout(*learning).stdout
    assert not leafscout.server_processes()
    assert "already holds a bundle" in leafscout.error(*learning)
