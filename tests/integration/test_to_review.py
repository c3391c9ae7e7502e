"""Which leaves a person is asked about."""

from collections import Counter
from dataclasses import replace

from db.queries.to_review import doubtful_leaves, read_leaves, sample_leaves
from tests.support.records import ask, leaf, review, site, store


def test_each_field_gets_its_own_sample_of_the_leaves_that_make_its_incidence(connection):
    store(connection, [site(0, 50)] * 20, field="large")
    store(connection, [site(0, 6) + [leaf("uncertain")] * 50], field="small")
    store(connection, [site(9, 9)] * 5, field="small", targeted=True)
    drawn = sample_leaves(connection, [], 5)
    assert [each.field for each in drawn] == ["large", "small"] * 5
    assert {each.diagnosis for each in drawn} == {"healthy"}
    assert len(sample_leaves(connection, ["small"], 50)) == 6


def test_a_site_with_many_frames_is_drawn_no_more_often_than_another(connection):
    store(connection, [site(40, 40)] * 30, camera="busy")
    store(connection, [site(0, 40)], camera="quiet")
    ask(connection, "SELECT setseed(0)")
    drawn = Counter(each.diagnosis for _ in range(40) for each in sample_leaves(connection, [], 5))
    assert 80 <= drawn["healthy"] <= 120


def test_only_an_answer_in_a_sample_keeps_a_leaf_out_of_the_next(connection):
    store(connection, [[leaf("late_blight", 9)], [leaf()], [leaf()]])
    review(connection, 1, "no leaf")
    review(connection, 2, "ok", sampled=True)
    drawn = sample_leaves(connection, [], 9)
    assert {each.leaf_id: each.outcome for each in drawn} == {1: "no_leaf", 3: "diagnosed"}


def test_doubtful_leaves_are_of_every_kind_and_from_different_sites(connection):
    kinds = [
        leaf("diseased", 5),
        leaf("diseased", 5, likeliest="leaf_mold"),
        replace(leaf("early_blight", 5), candidates=["early_blight", "target_spot"]),
        leaf("uncertain"),
        leaf(confidence=0.6),
    ]
    store(connection, [[kinds[0]] * 20] * 10, camera="1")
    store(
        connection, [[each, leaf("late_blight", 5), leaf(), leaf("unusable")] for each in kinds[1:]]
    )
    chosen = doubtful_leaves(connection, [], 5)
    assert [(each.outcome, each.candidates or []) for each in chosen] == [
        (each.outcome, each.candidates) for each in kinds
    ]
    review(connection, chosen[1].leaf_id, "ok")
    assert chosen[1].leaf_id not in [each.leaf_id for each in doubtful_leaves(connection, [], 50)]


def test_a_leaf_is_found_without_reading_other_photos(connection):
    read = (
        "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relname ~ '^uploads'"
    )
    store(connection, [[leaf()]] * 400)
    connection.exec_driver_sql("ANALYZE")
    [[before]] = ask(connection, read)
    assert len(read_leaves(connection, [400])) == 1
    assert ask(connection, read)[0][0] - before < 10
