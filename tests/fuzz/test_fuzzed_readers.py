"""A short round of the fuzzer, and what it has found."""

import csv
import io
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import boxscore
from boxscore import _core

LONG_NUMBER = "9" * 5000  # more digits than int() takes


@pytest.mark.skipif(sys.platform == "win32", reason="the fuzzer needs an interval timer")
def test_damaged_files_are_scored_or_refused():
    pytest.importorskip("yaml"), pytest.importorskip("PIL")
    command = [sys.executable, Path(__file__).with_name("fuzz_readers.py"), "--seconds", "0.2"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_an_image_named_by_a_very_long_number(tmp_path):
    truth, found = tmp_path / "gt.csv", tmp_path / "dt.csv"
    truth.write_text(f"filename,class,x1,y1,x2,y2\n{LONG_NUMBER}.jpg,kite,1,1,9,9\n")
    found.write_text("image_id,class,x1,y1,x2,y2,score\n7,kite,1,1,9,9,1\n")
    with pytest.raises(boxscore.InputError, match="image"):
        boxscore.evaluate(truth, found)


def test_a_very_long_number_in_labelme(tmp_path):
    (tmp_path / "a.json").write_text(f'{{"shapes": [], "imageWidth": {LONG_NUMBER}}}')
    with pytest.raises(boxscore.InputError, match=r"a\.json"):
        boxscore.evaluate(tmp_path, tmp_path)


def test_long_numbers_in_a_dota_line_that_lacks_one(tmp_path):
    # A pattern that could split digits in several ways would try 100 ** 7 of them.
    (tmp_path / "a.txt").write_text("gsd:1\n" + f"{'9' * 100} " * 7 + "kite 0\n")
    with pytest.raises(boxscore.InputError, match=r"a\.txt, line 2"):
        boxscore.evaluate(tmp_path, [])


@pytest.mark.parametrize("escape", ["\\0", "\\ud800"])
def test_a_path_in_yaml_that_no_file_can_have(tmp_path, escape):
    pytest.importorskip("yaml")
    (tmp_path / "data.yaml").write_text(f'path: "{escape}"\nval: images/val\nnames: [kite]\n')
    with pytest.raises(boxscore.InputError, match=r"data\.yaml"):
        boxscore.evaluate(tmp_path / "data.yaml", [])


@given(
    st.text(',,"\n\n1.e-é ', max_size=24)
    | st.from_regex(r'("?.?"?,"?-?[0-9.]+"?\n?){1,3}', fullmatch=True)
)
def test_tidy_columns_are_those_of_pythons_csv_module(body):
    body = body.replace("\r", "").replace("\0", "")
    if found := _core.read_columns(body, ",", "tn"):
        (codes, texts), numbers = found
        rows = filter(None, csv.reader(io.StringIO(body)))
        expected = [(text, float(number)) for text, number in rows]
        assert list(zip((texts[code] for code in codes), numbers, strict=True)) == expected
