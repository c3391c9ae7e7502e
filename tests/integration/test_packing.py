"""Outlines, lesions and ranked classes come back from their packed form exactly as they went in."""

import json
from dataclasses import replace

import numpy as np
import pytest

from db import schema
from models.pipeline.findings import Lesion
from tests.integration.test_released import first_revision  # noqa: F401
from tests.support.records import ask, leaf, store

STORED = """
    SELECT ranked::text, outline, ARRAY(
        SELECT json_build_array(ARRAY[x0, y0, x1, y1], area_px, score, outline)
        FROM report.lesions s WHERE s.leaf_id = l.leaf_id ORDER BY number
    )
    FROM report.leaves l WHERE area_px = 7 ORDER BY leaf_id
"""


@pytest.fixture(scope="module")
def leaves():
    """With no points, steps of every awkward length, a panorama's width, and many lesions."""
    rng = np.random.default_rng(0)

    def outline(points, longest_step):
        steps = rng.integers(-longest_step, longest_step + 1, (points, 2))
        return np.cumsum(steps, axis=0).tolist()

    def lesion(x):
        area_px, score = int(rng.integers(1, 210_000_000)), round(rng.random(), 3)
        return Lesion(
            box=(x, 9, x + 300, 70_000), area_px=area_px, score=score, outline=outline(9, 9)
        )

    outlines = [[], [[0, 0]], outline(60, 400), outline(3000, 3), [[100_000, 2], [0, 70_000]]]
    outlines += [[[step, 0], [0, 0], [-step, step], [-step, step]] for step in (126, 127, 128, 254)]
    rankings = [[], [('a "b", {c}', 1.0), ("NULL", 0.0)], [("x", 0.999), ("y", 0.001), ("z", 0.5)]]
    return [
        replace(
            leaf("early_blight", 10),
            area_px=7,
            outline=points,
            ranked=rankings[at % 3],
            lesions=[lesion(300 * number) for number in range([0, 1, 3, 300][at % 4])],
        )
        for at, points in enumerate(outlines)
    ]


def as_given(leaves):
    return [
        (
            json.dumps(each.ranked),
            each.outline,
            [[list(spot.box), spot.area_px, spot.score, spot.outline] for spot in each.lesions],
        )
        for each in leaves
    ]


def test_a_worker_stores_them_whole(connection, leaves):
    store(connection, [[leaf()], [], leaves, [leaf()]])
    assert ask(connection, STORED) == as_given(leaves)


def test_an_upgrade_packs_them_whole(first_revision, leaves):  # noqa: F811
    with first_revision.begin() as connection:
        for leaf_id, (ranked, outline, lesions) in enumerate(as_given(leaves), 100):
            connection.exec_driver_sql(
                """
                INSERT INTO leafscout.leaves (
                    id, result_id, outcome, confidence, area_px, score, x0, y0, x1, y1,
                    ranked, outline
                ) VALUES (%s, 1, 'diseased', 0.9, 7, 0.9, 200, 5, 300, 50, %s, %s)
                """,
                (leaf_id, ranked, json.dumps(outline)),
            )
            for number, (box, area_px, score, points) in enumerate(lesions, 1):
                connection.exec_driver_sql(
                    """
                    INSERT INTO leafscout.lesions
                        (leaf_id, number, area_px, score, outline, x0, y0, x1, y1)
                    VALUES %s
                    """,
                    ((leaf_id, number, area_px, score, json.dumps(points), *box),),
                )
    schema.migrate(first_revision)
    with first_revision.connect() as connection:
        assert ask(connection, STORED) == as_given(leaves)
