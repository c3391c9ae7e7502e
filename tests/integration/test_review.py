"""An agronomist's corrections: the sheet, their effect on the views, and how long they last."""

import csv
import hashlib
import re
from uuid import uuid4

import pytest

from db import corrections, summaries
from db.jobs import bundles, ledger, results
from db.queries.reviewed import reviewed_leaves
from db.queries.selection import Selection
from models.bundle.classes import CLASSES
from tests.support.records import MINUTE, ask, job_result, leaf, review, site, store
from worker.storage import original_key

FINDINGS = "SELECT coalesce(diagnosis, outcome), severity_pct FROM report.leaves ORDER BY x0"


def in_a_row(*leaves, shift=0):
    return [
        leaf(*each, box=(100 * at + shift, 0, 100 * at + 50 + shift, 50))
        for at, each in enumerate(leaves)
    ]


def test_views_prefer_a_correction_and_it_survives_reprocessing(database):
    found = [("late_blight", 30), ("healthy",), ("diseased", 8), ("diseased", 8), ("healthy",)]
    with database.begin() as connection:
        store(connection, [in_a_row(*found)])
    summaries.refresh(database)
    with database.connect() as connection:
        for number, name in enumerate(["healthy", "leaf_mold", "target_spot", "mosaic_virus"], 1):
            review(connection, number, name)
        corrected = [
            ("healthy", 0),
            ("leaf_mold", None),
            ("target_spot", 8),
            ("mosaic_virus", None),
        ]
        assert ask(connection, FINDINGS) == [*corrected, ("healthy", 0)]
        assert ask(connection, "SELECT leaf_id FROM report.lesions") == [(3,)]
        assert ask(connection, "SELECT FROM report.alerts WHERE disease = 'late_blight'") == []

        bundles.register(connection, "new", "new", CLASSES[1:], [], 0.04)
        bundles.activate(connection, "new")
        jobs, lease = bundles.reprocess(connection, Selection(fields=[])), uuid4()
        [job] = ledger.take_lease(connection, jobs, lease, MINUTE)
        again = in_a_row(*found[:4], ("early_blight", 5), shift=10)
        results.commit(connection, lease, [job_result(job, [*again, leaf(box=(11, 30, 60, 90))])])
        assert ask(connection, FINDINGS) == [
            corrected[0],
            ("healthy", 0),
            *corrected[1:],
            ("early_blight", 5),
        ]

        review(connection, 6, "late_blight", severity_pct=12)
        assert ask(connection, FINDINGS)[0] == ("late_blight", 12)
        assert len(ask(connection, "SELECT FROM leafscout.corrections")) == 4


def test_a_leafs_candidates_follow_its_review(connection):
    store(connection, [in_a_row(*[("diseased", 8)] * 4, ("healthy",))])
    for number, typed in enumerate(["leaf mold", "healthy", "ok"], 1):
        review(connection, number, typed)
    listed = [row.candidates for row in ask(connection, "SELECT * FROM report.leaves ORDER BY x0")]
    assert listed == [["leaf_mold"], None, ["other_cause"], ["other_cause"], None]


def test_a_box_that_is_no_leaf_counts_in_nothing_until_the_answer_is_withdrawn(database):
    def figures():
        summaries.refresh(database)
        with database.connect() as connection:
            return ask(connection, counts)[0]

    counts = """
        SELECT
            (SELECT count(*) FROM report.leaves), (SELECT count(*) FROM report.lesions),
            (SELECT leaves FROM report.photos), leaves, status
        FROM report.surveys
    """
    with database.begin() as connection:
        store(connection, [in_a_row(("late_blight", 30), ("healthy",))])
    assert figures() == (2, 1, 2, 2, "disease_found")
    with database.begin() as connection:
        review(connection, 1, "Not a leaf")
        [answer] = reviewed_leaves(connection)
        assert answer[1:] == (
            [0, 0, 50, 50],
            "no_leaf",
            None,
            False,
            False,
            "trial",
            "1 photo 1",
            0,
        )
    assert figures() == (1, 0, 1, 1, "inconclusive")
    with database.begin() as connection:
        assert [corrections.withdraw(connection, 1) for _ in range(2)] == [True, False]
        assert reviewed_leaves(connection) == []
    assert figures() == (2, 1, 2, 2, "disease_found")


def test_a_class_that_a_reviewer_adds_is_a_disease_like_any_other(connection):
    store(connection, [in_a_row(*[("diseased", 8)] * 2) + site(0, 4)] * 8)
    review(connection, 1, "new: Whitefly, without lesions")
    for [leaf_id] in ask(connection, "SELECT leaf_id FROM report.leaves WHERE diagnosis IS NULL"):
        review(connection, leaf_id, "whitefly")
    figures = """
        SELECT leaves_affected, found, severity_mean_all_leaves_pct FROM report.survey_diseases
        WHERE disease = 'whitefly'
    """
    assert ask(connection, figures) == [(16, True, None)]
    assert ("threshold", "whitefly") in ask(connection, "SELECT kind, disease FROM report.alerts")


def test_agreeing_with_a_reviewed_leaf_keeps_the_earlier_answer(connection):
    store(connection, [[leaf("late_blight", 30)]])
    review(connection, 1, "leaf mold", severity_pct=12)
    review(connection, 1, "ok", sampled=True)
    assert ask(connection, FINDINGS) == [("leaf_mold", 12)]


def test_only_the_random_sample_measures_the_networks(connection):
    store(connection, [in_a_row(*[("healthy",)] * 4, *[("leaf_mold", 5)] * 3)])
    for number, name in enumerate(["healthy"] * 3 + ["leaf_mold"] * 2 + ["healthy"], 1):
        review(connection, number, name, sampled=True)
    review(connection, 7, "healthy")
    rates = ask(
        connection, "SELECT measure, leaves_reviewed, share FROM report.error_rates ORDER BY 1"
    )
    assert rates == [
        ("diseased_called_healthy", 2, 0.5),
        ("healthy_called_diseased", 4, 0.25),
        ("right_among_diagnosed", 6, pytest.approx(4 / 6)),
    ]


@pytest.fixture
def two_photos(hosted, database, s3, photos):
    """The hashes of two stored photos of late blight, whose originals are in the bucket."""
    bucket = hosted.environment["LEAFSCOUT_BUCKET"] = f"own-{uuid4().hex[:8]}"
    s3.create_bucket(Bucket=bucket)
    hashes = []
    for photo in photos[:2]:
        content = photo.read_bytes()
        with database.begin() as connection:
            store(connection, [in_a_row(*[("late_blight", 30)] * 4)], content, field="=1+1")
        hashes.append(hashlib.sha256(content).hexdigest())
        s3.put_object(Bucket=bucket, Key=original_key(hashes[-1]), Body=content)
    return hashes


def test_a_sheet_goes_out_with_crops_and_comes_back_as_training_data(hosted, two_photos):
    assert "5 of them drawn at random" in hosted("review", "--out", "r", "--sample", 5).stdout
    sheet = hosted.folder / "r/review.csv"
    rows = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines()))
    assert {(row["field"], row["chosen_as"]) for row in rows} == {
        ("'=1+1", "alert"),
        ("'=1+1", "sample"),
    }
    assert all((sheet.parent / row["crop"]).stat().st_size for row in rows)
    assert {row["candidates"] for row in rows} == {"late_blight"}
    rows[0]["correction"], rows[1]["correction"] = "Target spot", "no leaf"
    with sheet.open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *map(dict.values, rows)])
    assert "may hold answers" in hosted.error("review", "--out", "r")
    assert "on 2 leaves" in hosted("review", "r").stdout
    assert (
        hosted.value("select leaves_affected from survey_diseases where disease = 'target_spot'")
        == "1"
    )
    hosted("export", "--format", "training", "--out", "mine")
    crops = (hosted.folder / "mine").glob("*/*.jpg")
    assert sorted(crop.parent.name for crop in crops) == ["not_a_leaf", "target_spot"]


def test_a_leaf_whose_photo_is_lost_is_named_as_having_no_picture(hosted, two_photos, s3):
    lost = two_photos[0]
    s3.delete_object(Bucket=hosted.environment["LEAFSCOUT_BUCKET"], Key=original_key(lost))
    printed = hosted("review", "--out", "r").stdout
    assert re.findall(r"leaf-\d+-(\w+), of \w+, has no picture", printed) == [lost[:6]] * 4
    rows = list(
        csv.DictReader((hosted.folder / "r/review.csv").read_text("utf-8-sig").splitlines())
    )
    assert len(rows) == 8
    for row in rows:
        if row["leaf"].endswith(lost[:6]):
            assert row["crop"] == "no picture: the photo is missing from the bucket"
        else:
            assert (hosted.folder / "r" / row["crop"]).stat().st_size
