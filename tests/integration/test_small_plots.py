"""A small plot has sites that fit it, and overlapping photos do not make it seem surer."""

from itertools import product

import numpy as np
import pytest
import shapely
from shapely.affinity import rotate

from db import fields, summaries
from models.photo.metadata import Metadata
from tests.integration.test_frames import scenery, store_pictures
from tests.support.records import ask, site, store

SURVEY = """
    SELECT sites, incidence_low, incidence_high FROM report.survey_diseases
    WHERE disease = 'any_disease' AND field = '{}'
"""
SPOTS = list(product((0.75, 2.25, 3.75, 5.25), repeat=2))


def degrees(metres):
    return np.asarray(metres) / (111_320 * np.cos(np.radians(41.5)), 111_320) + (15.62004, 41.50006)


def draw(connection, name, shape):
    edge = degrees(shape.exterior.coords).tolist()
    fields.set_boundary(connection, fields.add_field(connection, name, "UTC").id, [[edge]])


def at(spot, **more):
    longitude, latitude = degrees(spot).tolist()
    return Metadata(longitude=longitude, latitude=latitude, **more)


def photograph(connection, name, spots, **more):
    for spot in spots:
        store(connection, [site(8, 20)], metadata=at(spot, **more), field=name)


def survey(connection, name):
    [row] = ask(connection, SURVEY.format(name))
    return row


def test_a_six_metre_plot_gains_sites_from_its_boundary_and_a_large_field_does_not(database):
    with database.begin() as connection:
        for name in ("plot", "large"):
            photograph(connection, name, SPOTS)
        before = survey(connection, "plot")
    summaries.refresh(database)
    with database.begin() as connection:
        draw(connection, "plot", shapely.box(0, 0, 6, 6))
        draw(connection, "large", shapely.box(0, 0, 32, 32))
        assert survey(connection, "large") == before
        assert survey(connection, "plot") == pytest.approx((16, 0.34, 0.46), abs=0.01)
        centres = ask(
            connection, "SELECT longitude, latitude FROM report.sites WHERE field = 'plot'"
        )
        assert np.sort(centres, axis=0) == pytest.approx(np.sort(degrees(SPOTS), axis=0), abs=1e-8)
    summaries.refresh(database)
    with database.begin() as connection:
        draw(connection, "plot", shapely.box(0, 0, 6, 6))
        assert ask(connection, "SELECT FROM leafscout.changes") == []


def test_a_slanting_row_is_cut_along_its_length_however_the_gps_strays(connection):
    draw(connection, "row", rotate(shapely.box(0, 0, 6, 1.2), 30, origin=(0, 0)))
    walked = shapely.MultiPoint(list(product((-1, 1, 2, 4, 5), (-2, 0.5, 3))))
    photograph(connection, "row", shapely.get_coordinates(rotate(walked, 30, origin=(0, 0))))
    assert survey(connection, "row").sites == 4
    photograph(connection, "row", [(100, 100)])
    assert survey(connection, "row").sites == 5


def test_no_site_is_narrower_than_a_drones_frame(connection):
    for height_m, sites in ((1.2, 16), (2.5, 4), (5, 1)):
        draw(connection, f"{height_m} m", shapely.box(0, 0, 6, 6))
        photograph(connection, f"{height_m} m", SPOTS, flight_height_m=height_m)
        assert survey(connection, f"{height_m} m").sites == sites


def test_photos_of_one_view_are_one_site_though_their_positions_wander(connection):
    draw(connection, "plot", shapely.box(0, 0, 6, 6))
    for spot in SPOTS[:6]:
        store_pictures(connection, [scenery(0)], metadata=at(spot), field="plot")
    store_pictures(connection, [scenery(1)], metadata=at(SPOTS[-1]), field="plot")
    assert survey(connection, "plot").sites == 2
