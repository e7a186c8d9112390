"""One class that the ground truth spells in two ways."""

import pytest

import boxscore

USUAL = "caf\xe9 dog"


@pytest.fixture
def scored(tmp_path):
    """Two objects, both found under the usual name. The second's name is spelt as given."""

    def score(spelling, found=USUAL):
        truth, detections = tmp_path / "gt.csv", tmp_path / "dt.csv"
        header = "filename,class,x1,y1,x2,y2"
        truth.write_text(f"{header}\na.jpg,{USUAL},1,1,9,9\nb.jpg,{spelling},1,1,9,9\n", "utf-8")
        rows = f"a.jpg,{USUAL},1,1,9,9,1\nb.jpg,{found},1,1,9,9,1\n"
        detections.write_text(f"{header},score\n{rows}", "utf-8")
        return boxscore.evaluate(truth, detections)

    return score


@pytest.mark.parametrize("spelling", ["cafe\u0301 dog", "caf\xe9\xa0dog", "caf\xe9  dog"])
def test_names_that_look_the_same_are_one_class(scored, spelling):
    assert scored(spelling).per_class == {USUAL: pytest.approx(1)}
    assert scored(spelling, found=spelling).per_class == {USUAL: pytest.approx(1)}


@pytest.mark.parametrize("spelling", ["Caf\xe9 Dog", "caf\xe9 dog.", "\uff43af\xe9 dog"])
def test_names_that_nearly_do_are_two_with_a_warning(scored, spelling):
    with pytest.warns(boxscore.InputWarning, match="count as two classes"):
        assert scored(spelling).map == pytest.approx(0.5)
    assert scored(spelling, found=spelling).map == pytest.approx(1)
