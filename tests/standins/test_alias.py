"""Switching the stand-ins on."""

import json
import os
import signal
import subprocess
import sys

import pytest
from commands import python

import boxscore

CLIENT = """
import importlib.metadata, multiprocessing, sys

def where():
    from pycocotools.cocoeval import COCOeval
    return COCOeval.evaluate.__module__

if __name__ == "__main__":
    import boxscore
    if sys.argv[1] == "call":
        boxscore.init_as_pycocotools()
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(where(), pool.apply(where), importlib.metadata.metadata("pycocotools")["Summary"])
    print(boxscore.crosscheck(*sys.argv[2:], max_detections=5).agree)
"""


@pytest.mark.parametrize("how", ["call", "run"])
def test_the_alias_reaches_workers_but_not_the_crosscheck(files, write, how):
    launcher = ["-m", "boxscore", "run", sys.executable] if how == "run" else []
    done = python(*launcher, write("client.py", CLIENT), how, *files)
    assert done.stdout.startswith(
        "boxscore.compat.pycocotools.cocoeval boxscore.compat.pycocotools.cocoeval boxscore"
    ), done.stderr
    # Only the real pycocotools gives -1 for a cap of 5.
    assert done.stdout.endswith("False\n") and "maxDets holds 100" in done.stdout


def test_the_alias_comes_too_late_after_the_real_one():
    with pytest.raises(RuntimeError, match="already imported"):
        boxscore.init_as_pycocotools()


WHO = """
import importlib.metadata, importlib.util, json, subprocess, sys
names = "pycocotools", "faster_coco_eval", "lvis", "xtcocotools"
specs = {name: importlib.util.find_spec(name) for name in names}
ours = [name for name, spec in specs.items() if spec and "shim" in spec.origin]
print(json.dumps({name: importlib.metadata.version(name.replace("_", "-")) for name in ours}))
"""
VERSIONS = {
    "pycocotools": "2.0.11",
    "faster_coco_eval": "1.8.1",
    "lvis": "0.5.3",
    "xtcocotools": "1.14.3",
}
NOTICE = "without boxscore having evaluated anything"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs a shell and signals")


def run(*command):
    return python("-m", "boxscore", "run", *command)


@pytest.mark.parametrize(
    ("call", "names"),
    [
        ("activate()", list(VERSIONS)),
        ("activate('lvis', 'faster-coco-eval')", ["lvis", "faster_coco_eval"]),
        ("activate(['xtcocotools'])", ["xtcocotools"]),
        ("init_as_pycocotools()", ["pycocotools"]),
    ],
)
def test_a_call_reaches_children_for_the_packages_named(call, names):
    # With -S the child has no site-packages, so neither the real packages nor their metadata.
    child = f"subprocess.run([sys.executable, '-S', '-c', {WHO!r}])"
    done = python("-c", f"import boxscore, subprocess, sys; boxscore.{call}; {child}")
    assert json.loads(done.stdout) == {name: VERSIONS[name] for name in names}


def test_run_takes_names_too():
    assert json.loads(run(sys.executable, "-c", WHO).stdout) == VERSIONS
    done = run("--only", "lvis,pycocotools", "--", sys.executable, "-c", WHO)
    assert list(json.loads(done.stdout)) == ["pycocotools", "lvis"]


def test_an_unknown_package_changes_nothing():
    path = list(sys.path)
    with pytest.raises(boxscore.InputError, match="one of pycocotools, faster_coco_eval"):
        boxscore.activate("lvis", "hotcoco")
    assert sys.path == path


IMPORTS = """
import faster_coco_eval.core.mask as masks, faster_coco_eval, lvis, xtcocotools.mask
from faster_coco_eval.core.coco import COCO
from faster_coco_eval.core.cocoeval import Params
from faster_coco_eval.core.faster_eval_api import COCOeval_faster
from lvis.eval import LVISEval
from lvis.lvis import LVIS
from lvis.results import LVISResults
from xtcocotools import _mask, coco, cocoeval, version
assert faster_coco_eval.COCO is COCO and lvis.LVISEval is LVISEval
assert not hasattr(lvis, "__version__") and not hasattr(masks, "anything")

faster_coco_eval.init_as_pycocotools()
import boxscore, pycocotools.coco, pycocotools.cocoeval
boxscore.activate()
assert pycocotools.coco.COCO is COCO
assert issubclass(pycocotools.cocoeval.COCOeval, boxscore.COCOeval)

for line in [
    "from lvis import LVISVis",
    "lvis.LVISVis",
    "import lvis.vis",
    "from faster_coco_eval.extra import Curves",
    "from faster_coco_eval.core.mask import rleToBoundaryCV",
    "COCOeval_faster().extended_metrics",
    "COCOeval_faster(extra_calc=True)",
]:
    try:
        exec(line)
    except Exception as error:
        print(error)
"""


def test_every_module_imports_and_a_missing_name_says_how_to_get_it():
    done = run(sys.executable, "-c", IMPORTS)
    lines = done.stdout.splitlines()
    assert len(lines) == 7, done.stderr
    assert all("--only pycocotools,faster_coco_eval,xtcocotools " in each for each in lines[:3])
    assert all("activate('pycocotools', 'lvis', 'xtcocotools')" in each for each in lines[3:])


def test_the_notice_comes_only_if_no_process_evaluated(files, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    loading = run(sys.executable, "-c", f"from pycocotools.coco import COCO; COCO({files[0]!r})")
    assert loading.returncode == 0 and loading.stderr.count(NOTICE) == 1
    grandchild = [sys.executable, "-m", "boxscore", "eval", *files]
    nested = run(
        sys.executable,
        "-m",
        "boxscore",
        "run",
        sys.executable,
        "-c",
        f"import subprocess; subprocess.run({grandchild})",
    )
    assert "| AP " in nested.stdout and not nested.stderr
    assert not list(tmp_path.glob("boxscore-run-*"))


def test_the_exit_status_is_the_programs():
    done = run(sys.executable, "-c", "raise SystemExit(3)")
    assert done.returncode == 3 and NOTICE in done.stderr


WAITING = """
import os, signal, sys, time
heard = []
signal.signal(signal.SIGINT, lambda *_: heard.append(1))
try:
    os.wait()
except ChildProcessError:
    print(os.getpid(), flush=True)
sys.stdin.readline()
print(len(heard), "signal", file=sys.stderr, flush=True)
os.kill(os.getpid(), signal.SIGKILL)
"""


@posix_only
def test_the_program_is_the_process_that_was_started():
    """So it hears each signal once, has no child that it did not start, and can be killed."""
    command = [sys.executable, "-m", "boxscore", "run", sys.executable, "-c", WAITING]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, start_new_session=True, **pipes) as child:
        assert int(child.stdout.readline()) == child.pid
        os.killpg(child.pid, signal.SIGINT)
        first, second = child.communicate("\n", timeout=60)[1].splitlines()
    assert (child.returncode, first) == (-signal.SIGKILL, "1 signal") and NOTICE in second
