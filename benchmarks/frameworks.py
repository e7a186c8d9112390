"""The table of docs/frameworks.md: each framework's evaluation step, with and without boxscore.

    python benchmarks/frameworks.py [STEP...] [--images N] [--ranks N]

The frameworks must be installed. BOXSCORE_FRAMEWORK_SOURCES names a folder with checkouts of
those that are no package. The exit status is 1 if any numbers differ, or if boxscore was not used.
"""

import argparse
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from framework_steps import STEPS
from workloads import WORKLOADS, prepare

_WORKLOADS = {
    "mmdet-lvis": "lvis",
    "mmdet-lvis-fixed": "lvis",
    "mmpose": "poses",
    "mmpose-wholebody": "133 points",
}


def outcome_of(command):
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode or "without boxscore having evaluated" in done.stderr:
        sys.exit(done.stderr)
    return json.loads(done.stdout.partition("\nOUTCOME")[2].partition("\n")[0])


def flat(numbers):
    return np.hstack(list(numbers.values()) if isinstance(numbers, dict) else numbers)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*", default=list(STEPS), metavar="STEP")
    parser.add_argument("--images", type=int, default=1000)
    parser.add_argument("--ranks", type=int, default=1, help="for the DETR family, over gloo")
    arguments = parser.parse_args()
    launcher = [sys.executable]
    if arguments.ranks > 1:
        launcher += ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
        launcher.append(f"--nproc-per-node={arguments.ranks}")

    print(
        "| Step | Without | With | Speed-up | First number |\n| --- | ---: | ---: | ---: | ---: |"
    )
    for step in arguments.steps:
        name = _WORKLOADS.get(step, "boxes")
        workload = replace(WORKLOADS[name], images=arguments.images)
        folder = prepare(f"frameworks {name} {arguments.images}", workload)
        command = [*launcher, Path(__file__).with_name("framework_steps.py"), step, folder]
        real, ours = (
            outcome_of(command),
            outcome_of([sys.executable, "-m", "boxscore", "run", *command]),
        )
        numbers, times = flat(real["numbers"]), (real["seconds"], ours["seconds"])
        np.testing.assert_allclose(flat(ours["numbers"]), numbers, rtol=0, atol=1e-12)
        assert numbers[0] > 0, "the step scored nothing"
        ratio = times[0] / max(times[1], 0.01)
        print(
            f"| {step} | {times[0]:.2f} | {times[1]:.2f} | {ratio:.1f}x | {numbers[0]:.4f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
