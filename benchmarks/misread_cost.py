"""What the check for misread input adds to an evaluation of COCO files.

python benchmarks/misread_cost.py [WORKLOAD ...]
"""

import cProfile
import pstats
import sys

import workloads

import boxscore


def main(names):
    for name in names:
        folder, profile = workloads.prepare(name), cProfile.Profile(builtins=False)
        iou_type = workloads.WORKLOADS[name].iou_type
        for _ in range(5):
            profile.runcall(
                boxscore.evaluate, folder / "gt.json", folder / "dt.json", iou_type=iou_type
            )
        calls = pstats.Stats(profile).get_stats_profile().func_profiles
        whole, added = calls["evaluate"].cumtime, calls["draw"].cumtime + calls["check"].cumtime
        print(f"{name}: {200 * added:.1f} of {200 * whole:.0f} ms, or {added / whole:.1%}")


if __name__ == "__main__":
    main(sys.argv[1:] or ["small", "boxes"])
