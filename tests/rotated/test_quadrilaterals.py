"""The overlap of rotated boxes, against shapely and worked cases."""

import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import boxscore
from boxscore import box_iou, nms

shapely = pytest.importorskip("shapely")


def four_points(numbers):
    return st.lists(st.tuples(numbers, numbers), min_size=4, max_size=4).map(np.array)


# On a small grid, shapes often touch, nest, coincide, cross themselves or have no area.
on_grid = four_points(st.integers(0, 4).map(float))
anywhere = four_points(st.integers(-(2**20), 2**20).map(lambda n: n / 2**14))
quadrilaterals = on_grid | anywhere
rectangles = st.tuples(*[st.floats(0, 20)] * 2, *[st.floats(0.5, 30)] * 2, st.floats(-7, 7))


def region(corners):
    """Crossed sides stand for the convex hull; a spike covers nothing."""
    a, b, c, d = corners
    line = shapely.LineString
    if line([a, b]).crosses(line([c, d])) or line([b, c]).crosses(line([d, a])):
        return shapely.MultiPoint(corners).convex_hull
    return shapely.make_valid(shapely.Polygon(corners))


def rectangle(cx, cy, width, height, angle):
    upright = shapely.box(cx - width / 2, cy - height / 2, cx + width / 2, cy + height / 2)
    return shapely.affinity.rotate(upright, angle, (cx, cy), use_radians=True)


def iou(a, b):
    # Without a grid, shapely can lose the overlap of shapes that differ only by rounding.
    shared = shapely.intersection(a.buffer(0), b.buffer(0), grid_size=2**-40).area
    return shared and shared / (a.area + b.area - shared)


@given(st.lists(quadrilaterals, min_size=1, max_size=5), st.sampled_from([0, -1e4, 2.0**36]))
def test_quadrilaterals_agree_with_shapely(shapes, shift):
    regions = [region(each) for each in shapes]
    expected = [[iou(a, b) for b in regions] for a in regions]
    moved = np.array(shapes) + shift  # which is exact
    assert box_iou(moved, moved) == pytest.approx(np.array(expected), abs=1e-8)


@given(quadrilaterals, quadrilaterals, st.integers(0, 3), st.booleans())
def test_the_first_corner_and_the_winding_do_not_matter(a, b, start, reverse):
    other = np.roll(b[::-1] if reverse else b, start, axis=0)
    assert box_iou([other], [a]) == pytest.approx(box_iou([a], [b]), abs=1e-9)


@given(anywhere, st.floats(0.01, 1))
def test_a_shape_shrunk_inside_itself(corners, scale):
    hull = shapely.MultiPoint(corners).convex_hull
    assume(hull.area > 1 and region(corners).equals(hull))
    centre = corners.mean(axis=0)
    assert box_iou([corners], [centre + (corners - centre) * scale]) == pytest.approx(scale**2)


@given(rectangles, rectangles)
def test_rectangles_agree_with_shapely(a, b):
    assert box_iou(a, b) == pytest.approx(iou(rectangle(*a), rectangle(*b)), abs=1e-9)


@given(rectangles, st.integers(-2, 2))
def test_a_rectangle_is_the_same_however_it_is_written(box, turns):
    cx, cy, width, height, angle = box
    assert box_iou(box, box) == 1
    swapped = (cx, cy, height, width, angle + math.pi * (turns + 0.5))
    assert box_iou(box, swapped) == pytest.approx(1, abs=1e-12)


@given(st.lists(four_points(st.floats()), min_size=1, max_size=4))
def test_any_numbers_give_a_fraction(shapes):
    found = box_iou(shapes, shapes)
    assert ((found >= 0) & (found <= 1)).all()


def test_a_square_and_its_diamond():
    # They share a regular octagon.
    assert box_iou([5, 5, 2, 2, 0], [5, 5, 2, 2, math.pi / 4]) == pytest.approx(math.sqrt(0.5))


@pytest.mark.parametrize(
    "broken", [[5, 5, -2, -2, 0], [5, 5, 2, 2, math.nan], [math.inf, 5, 2, 2, 0], [5, 5, 0, 2, 0]]
)
def test_a_broken_box_overlaps_nothing(broken):
    assert box_iou([broken], [[5, 5, 2, 2, 0], broken]).tolist() == [[0, 0]]


def test_upright_boxes_beside_rotated_ones():
    turned = [[2, 1, 2, 4, math.pi / 2]]
    assert box_iou([[0, 0, 2, 2], [2, 2, 0, 0]], turned).ravel() == pytest.approx([0.5, 0])
    assert box_iou(turned, [[2, 0, 2, 2]], box_format="xywh") == pytest.approx(0.5)
    assert box_iou([], turned).shape == (0, 1)
    with pytest.raises(boxscore.InputError, match="pixel_inclusive"):
        box_iou(turned, turned, pixel_inclusive=True)


@given(st.lists(st.tuples(rectangles, st.integers(0, 3), st.integers(0, 1)), max_size=12))
def test_suppression_goes_by_rotated_iou(rows):
    threshold, kept = 0.2137, []
    for at in sorted(range(len(rows)), key=lambda at: -rows[at][1]):
        rivals = [rows[other][0] for other in kept if rows[other][2] == rows[at][2]]
        if all(iou(rectangle(*rows[at][0]), rectangle(*each)) <= threshold for each in rivals):
            kept.append(at)
    boxes, scores, labels = ([row[column] for row in rows] for column in range(3))
    assert nms(boxes, scores, labels, threshold).tolist() == kept
