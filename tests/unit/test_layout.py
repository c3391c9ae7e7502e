"""Where labels, sites and stops are drawn."""

from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from db.queries.evidence import Ground
from db.rows import Site
from reports import maps
from reports.labels import place_labels

POINTS = st.tuples(st.integers(-20, 120), st.integers(-20, 120))


@given(st.lists(st.lists(POINTS, min_size=1, max_size=4), min_size=1, max_size=20))
def test_labels_stay_on_the_picture_and_clear_of_each_other(centres):
    boxes = place_labels([((30, 10), each) for each in centres], 100, 100)
    placed = [box for box in boxes if box]
    assert boxes[0]
    assert all(min(box) >= 0 and max(box) <= 100 for box in placed)
    assert not any(one.overlaps(other) for one, other in combinations(placed, 2))


@pytest.mark.parametrize(("west", "east"), [(15, 15.002), (179.999, -179.999)])
def test_a_map_has_north_up_and_a_true_scale(west, east):
    def square(level):
        return tuple(map(float, drawn.sites[level][1:].partition("h")[0].split()))

    unnamed = dict.fromkeys(Site._fields)
    sites = [
        Site(**unnamed | {"latitude": 60, "longitude": west, "incidence": 0}),
        Site(**unnamed | {"latitude": 60.0005, "longitude": east}),
    ]
    drawn = maps.lay_out(
        Ground(boundary=[], sites=sites, hotspots=set(), idle_cameras=[], site_width_m=10), []
    )
    (x0, y0), (x1, y1) = square("level-0"), square("unsampled")
    metres = drawn.bar_m / drawn.bar_length
    assert ((x1 - x0) * metres, (y0 - y1) * metres) == pytest.approx((111.3, 55.7), abs=0.2)
