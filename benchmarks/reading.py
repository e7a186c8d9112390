"""The time and memory of one evaluation, by how its result file is saved. Linux only."""

import gzip
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from workloads import prepare

RUNS = 3

EVALUATE = """
import sys, time, boxscore
def megabytes(field):
    return int(open("/proc/self/status").read().split(field)[1].split()[0]) / 1024
evaluate = boxscore.evaluate
time.sleep(0.3)
before, start = megabytes("VmRSS:"), time.perf_counter()
evaluate(*sys.argv[1:])
print(time.perf_counter() - start, megabytes("VmHWM:") - before)
"""


def write_inputs(folder):
    workload = prepare("boxes")
    shutil.copy(workload / "gt.json", folder / "truth.json")
    plain = (workload / "dt.json").read_bytes()
    (folder / "results.json").write_bytes(plain)
    (folder / "results.jsonl").write_bytes(plain[1:-1].replace(b"}, {", b"}\n{"))
    (folder / "results.json.gz").write_bytes(gzip.compress(plain, 1))


def measure(folder, name):
    command = [sys.executable, "-c", EVALUATE, folder / "truth.json", folder / name]
    if name != "/dev/stdin":
        return subprocess.check_output(command).split()
    with subprocess.Popen(["cat", folder / "results.json"], stdout=subprocess.PIPE) as writer:
        return subprocess.check_output(command, stdin=writer.stdout).split()


def main(folder):
    write_inputs(folder)
    names = ("results.json", "results.jsonl", "results.json.gz", "/dev/stdin")
    runs = [[measure(folder, name) for name in names] for _ in range(RUNS)]
    medians = np.median(np.array(runs, float), axis=0)
    print("| Results | Seconds | Against plain | Added MB | Against plain |\n| -- |" + " --: |" * 4)
    for name, (seconds, megabytes) in zip(names, medians, strict=True):
        slower, larger = (seconds, megabytes) / medians[0]
        print(f"| {name} | {seconds:.3f} | {slower:.2f}x | {megabytes:.0f} | {larger:.2f}x |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
