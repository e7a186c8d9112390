"""Files that change or fail while they are read, and processes that end or run short meanwhile."""

import gzip
import json
import os
import subprocess
import sys

import pytest

import boxscore
from boxscore import _core

BOX = {"image_id": 1, "category_id": 1, "bbox": [10, 10, 40, 40]}
TRUTH = {"images": [{"id": 1}], "categories": [{"id": 1}], "annotations": [BOX]}
HITS = [BOX | {"score": 0.5}] * 5000
MISSES = [BOX | {"bbox": [10, 90, 40, 40], "score": 0.5}] * 5000


def before_the_core_reads(monkeypatch, action):
    read_json = _core.read_json

    def read_later(*arguments, **options):
        action()
        return read_json(*arguments, **options)

    monkeypatch.setattr(_core, "read_json", read_later)


@pytest.mark.skipif(os.name == "nt", reason="Windows does not replace an open file")
def test_a_file_renamed_over_is_read_as_it_was(write, monkeypatch):
    path, other = write("dt.json", HITS), write("next.json", MISSES)
    before_the_core_reads(monkeypatch, lambda: os.replace(other, path))
    assert boxscore.evaluate(TRUTH, path).map == pytest.approx(1)


@pytest.mark.parametrize("text", ["", json.dumps(HITS)[:1000], json.dumps(MISSES)], ids=len)
def test_a_file_written_over_is_refused(write, monkeypatch, text):
    path = write("dt.json", HITS)
    os.utime(path, (0, 0))
    before_the_core_reads(monkeypatch, lambda: write("dt.json", text))
    with pytest.raises(boxscore.InputError, match=r"dt\.json changed while it was read"):
        boxscore.evaluate(TRUTH, path)


def test_a_read_error_is_not_taken_for_the_end_of_the_file(write):
    with (
        open(write("dt.json", HITS), "ab") as write_only,
        pytest.raises(_core.ReadError, match="cannot be read"),
    ):
        _core.read_json(write_only.fileno(), 1)


@pytest.mark.skipif(os.name == "nt", reason="has no /dev/stdin")
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("text", [json.dumps(HITS), "\n".join(map(json.dumps, HITS))], ids=len)
def test_a_pipe(text, pack):
    code = "from boxscore.formats import coco; print(len(coco.read_file('/dev/stdin', 2)))"
    count = subprocess.check_output([sys.executable, "-c", code], input=pack(text.encode()))
    assert int(count) == len(HITS)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(json.dumps(HITS).encode())[:-5], "broken gzip"),
        (gzip.compress(json.dumps(HITS).encode())[:-8] + bytes(8), "broken gzip: CRC"),
        (json.dumps(HITS).encode("utf-16")[:-1], "not utf-16"),
    ],
    ids=["cut", "checksum", "half a letter"],
)
def test_a_fault_at_the_end_of_a_stream(write, content, cause):
    with pytest.raises(boxscore.InputError, match=rf"dt\.json: .*{cause}"):
        boxscore.evaluate(TRUTH, write("dt.json", content))


@pytest.mark.parametrize(
    ("size", "image", "outcome"),
    [
        ([4, 5], {"height": 4, "width": 5}, None),
        ([4, 5], {}, None),
        ([4, 5], {"height": 5, "width": 4}, "the mask's size is 4x5 but that of image 1 is 5x4"),
        ([4, 6], {"height": 4, "width": 6}, "do not add up to the mask's size, 4x6"),
    ],
)
def test_run_lengths_in_a_list_are_read_when_they_are_measured(write, size, image, outcome):
    found = [BOX | {"segmentation": {"size": size, "counts": [4, 8, 8]}, "score": 1}]
    truth = write("gt.json", TRUTH | {"images": [image | {"id": 1}], "annotations": found})
    if outcome:
        with pytest.raises(boxscore.InputError, match=outcome):
            boxscore.evaluate(truth, write("dt.json", found), iou_type="segm")
    else:
        result = boxscore.evaluate(truth, write("dt.json", found), iou_type="segm")
        assert result.map == pytest.approx(1)


def run(code, path):
    return subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_exit_while_a_daemon_thread_reads(write, pack):
    """The slow destructor keeps the interpreter exiting until the thread asks for the GIL."""
    code = """if True:
        import sys, threading, time
        from boxscore.formats import coco
        class Slow:
            def __del__(self, sleep=time.sleep): sleep(0.2)
        sys.slow = Slow()
        def loop():
            while True: coco.read_file(sys.argv[1], 2)
        threading.Thread(target=loop, daemon=True).start()
        time.sleep(0.05)"""
    done = run(code, write("dt.json", pack(json.dumps(HITS * 10).encode())))
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.skipif("LD_PRELOAD" in os.environ, reason="sanitizers need their address space")
def test_running_out_of_memory_is_a_memory_error(write):
    code = """if True:
        import resource, sys
        from boxscore.formats import coco
        for spare in range(4 << 20, 100 << 20, 6 << 20):
            used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (used + spare, resource.RLIM_INFINITY))
            try:
                print(len(coco.read_file(sys.argv[1], 1)))
            except MemoryError:
                print("short")"""
    done = run(code, write("dt.json", [BOX | {"note": "x" * 4_000_000}]))
    assert (set(done.stdout.split()), done.stderr) == ({"short", "1"}, "")
