"""The command line, its streams and signals, and the cross-check."""

import json
import os
import signal
import subprocess
import sys

import pytest
from commands import python
from scenes import PYCOCOTOOLS, coco_scene, score

import boxscore
from boxscore.cli import main

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs a shell and signals")


def test_json_output_is_alone_on_standard_output(write):
    truth, results = coco_scene(3)
    expected = score(PYCOCOTOOLS, truth, results).stats[0]
    paths = write("gt.json", truth), write("dt.json", [*results, results[0] | {"category_id": 77}])
    done = python("-m", "boxscore", "eval", *paths, "--json")
    assert json.loads(done.stdout)["map"] == expected
    assert done.stderr.startswith("boxscore: warning: ") and "category 77" in done.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["eval", "{0}", "missing.json"],
        ["eval", "{1}", "{0}"],
        ["eval", "{0}", "{1}", "--iou", "50"],
        ["eval", "{0}", "{1}", "--matches", "{1}"],
        ["eval", "{0}", "{1}", "--matches", "no/folder.csv"],
        ["eval", "{0}", "{1}", "--protocol", "cocoa"],
        ["eval", "{0}"],
        ["eval", "{0}", "{1}", "--size-range", "0", "9", "tiny"],
        ["eval", "{0}", "{1}", "--class-map", "{1}"],
    ],
)
def test_bad_input_is_one_line_and_status_1(files, capsys, arguments):
    assert main([each.format(*files) for each in arguments]) == 1
    out, error = capsys.readouterr()
    assert not out and error.startswith("boxscore: error: ") and error.count("\n") == 1


def test_tables_files_and_compare(files, capsys, tmp_path):
    outputs = tmp_path / "matches.csv", tmp_path / "report.html"
    assert (
        main(
            [
                "eval",
                *files,
                "--per-class",
                "--matches",
                str(outputs[0]),
                "--report",
                str(outputs[1]),
            ]
        )
        == 0
    )
    expected = score(PYCOCOTOOLS, *(tmp_path / name for name in ("gt.json", "dt.json"))).stats[0]
    assert f"| AP     | {expected:.4f} |" in capsys.readouterr().out
    assert outputs[0].read_text().startswith("image,class,score")
    assert f"<h1>mAP {expected:.4f}</h1>" in outputs[1].read_text(encoding="utf-8")
    assert main(["compare", *files, files[1], "--resamples", "20"]) == 0
    assert "No clear difference" in capsys.readouterr().out


def test_the_crosscheck_can_pass_and_fail(files, write, capsys):
    assert main(["crosscheck", *files]) == 0
    assert "They agree" in capsys.readouterr().out

    # pycocotools takes a match with annotation 0 for no match.
    box = {"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}
    truth = {"images": [{"id": 1}], "categories": [{"id": 1, "name": "ant"}]}
    truth["annotations"] = [box | {"id": 0, "area": 81, "iscrowd": 0}]
    assert (
        main(
            ["crosscheck", str(write("a.json", truth)), str(write("b.json", [box | {"score": 1}]))]
        )
        == 1
    )
    report = capsys.readouterr().out
    assert "Classes that differ (1): ant" in report and "annotation id is 0" in report
    assert boxscore.crosscheck(truth, []).causes[-1] == "it cannot load an empty result list."


@pytest.fixture
def shell(files, tmp_path):
    """Runs a line of bash beside gt.json and dt.json."""

    def run(line):
        script = f'boxscore() {{ "{sys.executable}" -m boxscore "$@"; }}; {line}'
        command = ["bash", "-c", script]
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=120)

    return run


@pytest.mark.parametrize(
    ("options", "keywords"),
    [
        ("--protocol ultralytics@8.3.100", {"protocol": "ultralytics@8.3.100"}),
        (
            "--detection-box-format cxcywh --as-given",
            {"detection_box_format": "cxcywh", "as_given": True},
        ),
        ("--class-agnostic", {"class_agnostic": True}),
        (
            "--size-range a 0 900 --size-range b 900 inf",
            {"size_ranges": {"a": (0, 900), "b": (900, float("inf"))}},
        ),
    ],
)
def test_options_reach_evaluate(write, capsys, options, keywords):
    truth, results = coco_scene(5, images=14)
    truth["categories"].append({"id": 50, "name": "other"})
    results[::3] = [each | {"category_id": 50} for each in results[::3]]
    files = str(write("gt.json", truth)), str(write("dt.json", results))
    assert main(["eval", *files, *options.split(), "--json"]) == 0
    stats = json.loads(capsys.readouterr().out)["stats"]
    assert stats == boxscore.evaluate(*files, **keywords).stats != boxscore.evaluate(*files).stats


def test_a_class_map_is_json_with_numbers_for_keys(write, capsys):
    truth, results = coco_scene(4, images=9)
    back = json.dumps({each["id"] + 20: each["id"] for each in truth["categories"]})
    moved = [each | {"category_id": each["category_id"] + 20} for each in results]
    files = str(write("gt.json", truth)), str(write("dt.json", moved))
    expected = score(PYCOCOTOOLS, truth, results).stats[0]
    for given in (back, str(write("map.json", back))):
        assert main(["eval", *files, "--class-map", given, "--json"]) == 0
        assert json.loads(capsys.readouterr().out)["map"] == expected


@posix_only
def test_compare_reads_each_pipe_once(shell, files):
    line = "cat dt.json | boxscore compare <(cat gt.json) /dev/stdin /dev/stdin --json"
    found = json.loads(shell(line).stdout)
    expected = score(PYCOCOTOOLS, *files).stats[0]
    assert found["a"]["map"] == found["b"]["map"] == expected


@posix_only
def test_a_message_names_the_pipe_and_not_its_copy(shell):
    done = shell("echo '[{' | boxscore compare gt.json dt.json /dev/stdin")
    assert done.stderr.startswith("boxscore: error: /dev/stdin")


@posix_only
def test_the_crosscheck_takes_pipes_and_redirected_files(shell):
    done = shell("boxscore crosscheck <(cat gt.json) /dev/stdin < dt.json")
    assert (done.returncode, done.stderr) == (0, "")


@posix_only
@pytest.mark.parametrize(
    "redirection", ["/dev/stdout >> log", "log >> log", "/dev/fd/3 3>> log >> log"]
)
def test_matches_are_added_to_a_log(shell, tmp_path, redirection):
    shell(f"echo old > log; boxscore eval gt.json dt.json --matches {redirection}")
    log = (tmp_path / "log").read_text()
    assert log.startswith("old\nimage,class,score") and "| AP " in log


@posix_only
def test_a_closed_stream_loses_nothing_else(shell, tmp_path, write):
    done = shell("boxscore eval gt.json dt.json --matches out.csv <&- >&-")
    assert (done.returncode, done.stderr) == (0, "")
    assert (tmp_path / "out.csv").read_text().startswith("image,class,score")

    results = json.loads((tmp_path / "dt.json").read_text())
    write("odd.json", [*results, results[0] | {"category_id": 77}])
    for unusable in ("2>&-", "2< gt.json"):
        done = shell(f"boxscore eval gt.json odd.json --json {unusable}")
        assert done.returncode == 0 and "map" in json.loads(done.stdout)


@posix_only
def test_output_that_cannot_be_written_is_one_line_and_status_1(shell):
    done = shell("boxscore eval gt.json dt.json 1< gt.json")
    assert done.returncode == 1 and done.stderr.count("\n") == 1


@posix_only
def test_run_passes_on_the_signals_that_it_was_given(shell):
    assert shell("boxscore run sh -c 'kill -PIPE $$'; exit $?").returncode == 128 + signal.SIGPIPE
    assert shell("trap '' HUP; boxscore run sh -c 'kill -HUP $$; exit 7'").returncode == 7


def test_run_names_a_missing_program():
    done = python("-m", "boxscore", "run", "no-such-program")
    assert done.returncode == 1 and done.stderr.count("\n") == 1
    assert done.stderr.startswith("boxscore: error: no-such-program: ")


def test_the_interpreter_ends_as_usual(files, tmp_path):
    python("-m", "cProfile", "-o", tmp_path / "profile", "-m", "boxscore", "eval", *files)
    assert (tmp_path / "profile").stat().st_size
