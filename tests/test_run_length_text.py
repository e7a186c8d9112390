"""An evaluation measures run-length text without decoding it, and still finds every fault."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import boxscore

reference = pytest.importorskip("pycocotools.mask")

HEIGHT = 1000
# Runs whose differences take from one digit to five.
RUNS = st.lists(
    st.one_of(st.integers(0, 12), st.integers(0, 2000), st.integers(0, 600_000)),
    min_size=4,
    max_size=60,
)


def encoded(runs):
    """With one more run, which fills the last column."""
    width = sum(runs) // HEIGHT + 1
    counts = [*runs, HEIGHT * width - sum(runs)]
    return reference.frPyObjects({"size": [HEIGHT, width], "counts": counts}, HEIGHT, width)


def evaluate(truth_mask, mask, **options):
    height, width = truth_mask["size"]
    place = {"image_id": 1, "category_id": 1}
    truth = {
        "images": [{"id": 1, "height": height, "width": width}],
        "categories": [{"id": 1}, {"id": 2}],
        "annotations": [place | {"id": 1, "segmentation": truth_mask}],
    }
    results = [
        place | {"score": 0.5, "segmentation": truth_mask},
        place | {"score": 0.9, "segmentation": mask, "category_id": options.pop("cls", 1)},
    ]
    return boxscore.evaluate(truth, results, iou_type="segm", as_given=True, **options)


@given(RUNS)
def test_area_is_that_of_the_runs(runs):
    mask = encoded([runs[0], runs[1] + 1, *runs[2:]])
    area = int(reference.area(mask))
    result = evaluate(mask, mask, size_ranges={"exact": (area, area)})
    assert result.stats["AP_exact"] == pytest.approx(1)
    assert boxscore.mask.area(mask) == area


@given(RUNS, st.data())
def test_faults_are_found_in_a_mask_that_meets_nothing(runs, data):
    good = encoded(runs)
    at = data.draw(st.integers(0, len(good["counts"]) - 1))
    letter = data.draw(st.sampled_from([b"/", b"p", b"\xb0"]))
    broken = good | {"counts": good["counts"][:at] + letter + good["counts"][at + 1 :]}
    with pytest.raises(boxscore.InputError, match=r"record 1.*RLE 'counts'"):
        evaluate(good, broken, cls=2)


def test_a_negative_run_is_refused_though_the_sum_is_right():
    # The runs are 5 2 5 -1 5 5 5 5 5 4, and those after the third are differences.
    good, broken = ({"size": [8, 5], "counts": text} for text in ("5S1", "525M06000O"))
    with pytest.raises(boxscore.InputError, match="malformed"):
        evaluate(good, broken, cls=2)
