"""A survey's likeliest causes, where its sick leaves bear no name."""

from dataclasses import replace

import pytest

from tests.support.alerts import TODAY, summary
from tests.support.records import ask, leaf, on_day, review, site, store

SPOTS = [("septoria_leaf_spot", 0.45), ("bacterial_spot", 0.3), ("early_blight", 0.05)]
SPOTTED = replace(leaf("diseased", 9), ranked=SPOTS, candidates=[name for name, _ in SPOTS[:2]])
STRANGE = replace(SPOTTED, candidates=["other_cause"])
CAUSES = "SELECT cause, share_of_sick_leaves, is_likely FROM report.survey_causes"


def test_each_sick_leaf_shares_one_vote_among_its_candidates(connection):
    store(connection, [[SPOTTED] * 9 + [leaf("leaf_mold", 5), *site(0)]])
    assert ask(connection, CAUSES) == [
        ("septoria_leaf_spot", pytest.approx(0.54), True),
        ("bacterial_spot", pytest.approx(0.36), True),
        ("leaf_mold", pytest.approx(0.1), False),
    ]


def test_a_site_votes_once_however_many_frames_it_has(connection):
    store(connection, [[STRANGE]] * 20, camera="1")
    store(connection, [[leaf("leaf_mold", 5)] * 3], camera="2")
    assert ask(connection, CAUSES) == [("leaf_mold", 0.75, True), ("other_cause", 0.25, True)]


def test_a_review_names_the_cause_and_grow_lights_name_none(connection):
    store(connection, [[SPOTTED]] * 2, quality="colour_cast")
    assert ask(connection, CAUSES) == []
    review(connection, 1, "new: scorch")
    assert ask(connection, CAUSES) == [("scorch", 1, True)]


@pytest.mark.parametrize(
    ("sick", "causes"),
    [
        (SPOTTED, ["septoria_leaf_spot", "bacterial_spot"]),
        (replace(SPOTTED, candidates=[]), ["septoria_leaf_spot", "bacterial_spot"]),
        (STRANGE, ["other_cause"]),
    ],
)
def test_an_unidentified_finding_has_its_causes_in_each_view(connection, sick, causes):
    store(connection, [[sick] * 4 + site(0, 16)] * 20, metadata=on_day(TODAY))
    listed = """
        SELECT likeliest_causes FROM report.survey_diseases WHERE disease = 'unidentified'
        UNION ALL SELECT likeliest_causes FROM report.alerts WHERE disease = 'unidentified'
        UNION ALL SELECT likeliest_causes FROM report.field_status
    """
    assert ask(connection, listed) == [(causes,)] * 3


@pytest.mark.parametrize(
    ("sick", "words"),
    [(SPOTTED, "septoria leaf spot or bacterial spot"), (STRANGE, "damage that fits no class")],
)
def test_users_read_the_causes_and_not_unidentified(database, sick, words):
    with database.begin() as connection:
        store(connection, [[sick] * 4 + site(0, 16)] * 20, metadata=on_day(TODAY))
    printed = summary(database)
    assert f"Likeliest cause: {words}." in printed
    assert f"Above the action threshold: {words} (unconfirmed) on 20.0 %" in printed
    assert "unidentified" not in printed
