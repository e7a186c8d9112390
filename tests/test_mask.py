import numpy as np
import pycocotools.mask as reference
import pytest
from hypothesis import given, settings, strategies
from scenes import assert_both_agree, assert_same, seeds

from boxscore import InputError, mask

sides = strategies.integers(1, 90)
coordinates = strategies.one_of(
    strategies.integers(-20, 110),
    strategies.integers(-200, 1100).map(lambda tenths: tenths / 10),
    strategies.floats(-300, 400),
)
polygons = strategies.lists(
    strategies.tuples(coordinates, coordinates), min_size=3, max_size=9
).map(lambda points: [value for point in points for value in point])


def blobs(seed, height, width, count=4):
    random = np.random.default_rng(seed)
    coarse = random.random((height, width, count)) < [0, 1, *random.random(count - 2)]
    rows, columns = (np.arange(side) // random.integers(1, 20) for side in (height, width))
    return np.asfortranarray(coarse[rows][:, columns], np.uint8)


@settings(max_examples=600)
@given(strategies.lists(polygons, min_size=1, max_size=3), sides, sides)
def test_polygons_give_the_same_bytes(parts, height, width):
    expected = reference.frPyObjects(parts, height, width)
    assert mask.frPyObjects(parts, height, width) == expected
    assert mask.merge(expected) == reference.merge(expected)


@given(seeds, sides, sides)
def test_every_function(seed, height, width):
    def client(api):
        rles = api.mask.encode(blobs(seed, height, width))
        one = rles[2] | {"counts": rles[2]["counts"].decode()}
        return [
            rles,
            [
                function(each)
                for function in (api.mask.decode, api.mask.area, api.mask.toBbox)
                for each in (rles, one)
            ],
            [api.mask.merge(rles[1:], intersect) for intersect in (0, 1)],
            api.mask.iou(rles, rles[1:], [0, 1, 0]),
            api.mask.frPyObjects(np.array([[1.5, 2, 7.3, 90], [-4, 0, 9, 3]]), height, width),
            api.mask.frPyObjects(
                {"size": [height, width], "counts": [0, 1, height * width - 1]}, height, width
            ),
            type(api.mask.area(one)),
            api.mask.decode(rles).flags.f_contiguous,
        ]

    assert_both_agree(client)


@given(seeds, sides, sides)
def test_any_memory_order_and_type_encodes_alike(seed, height, width):
    pixels = blobs(seed, height, width)
    expected = reference.encode(pixels)
    for other in (
        np.ascontiguousarray(pixels),
        pixels.astype(bool),
        pixels * 255,
        pixels.astype(float),
    ):
        assert mask.encode(other) == expected
        assert mask.encode(np.ascontiguousarray(other[:, :, 3])) == expected[3]


@given(seeds)
def test_box_iou(seed):
    boxes = np.random.default_rng(seed).random((9, 4)) * 10
    assert_both_agree(lambda api: api.mask.iou(boxes[:5], boxes[5:].tolist(), [0, 1, 0, 0]))
    assert mask.iou([], boxes, [0] * 9) == []


def test_masks_past_two_to_the_32_pixels():
    # A 70,000 x 70,000 image with a rectangle that covers 69,000 x 65,000 of it.
    rle = mask.frPyObjects([[500, 100, 69500, 100, 69500, 65100, 500, 65100]], 70000, 70000)[0]
    assert mask.area(rle) == 69000 * 65000
    assert_same(np.array([500.0, 100, 69000, 65000]), mask.toBbox(rle))
    with pytest.raises(InputError, match="limit"):
        mask.decode(rle)


@pytest.mark.parametrize(
    ("rle", "cause"),
    [
        ({"size": [4, 3], "counts": "15"}, "do not add up"),
        ({"size": [4, 3], "counts": [1, 5, 60]}, "do not add up"),
        ({"size": [4, 3], "counts": "b'156'"}, "malformed"),
        ({"size": [4, 3], "counts": "o" * 40}, "malformed"),
        ({"size": [4, 3], "counts": [13, -1]}, "add up|malformed"),
        ({"size": [4], "counts": "156"}, "'size'"),
        ({"counts": "156"}, "'size'"),
        ({"size": [10**7, 1], "counts": [10**7]}, "limit"),
    ],
)
def test_bad_rle_is_refused(rle, cause):
    good = {"size": [4, 3], "counts": "156"}
    for function in (mask.area, mask.decode, mask.toBbox, mask.merge):
        with pytest.raises(InputError, match=f"mask 1: .*({cause})"):
            function([good, rle])


def test_polygons_past_a_limit_are_refused():
    with pytest.raises(InputError, match="limit"):
        mask.frPyObjects([[0, 0, 2e8, 3e8, 5, 9]], 100, 100)
    with pytest.raises(InputError, match="limit"):
        mask.frPyObjects([[0, 0, 1e6, 5] * 100], 10, 10**6)
