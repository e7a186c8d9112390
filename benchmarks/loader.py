"""What a COCO object costs a DataLoader's worker, and what loops over classes or images cost.

    python benchmarks/loader.py workers GT.json [--libs A,B]
    python benchmarks/loader.py loops GT.json RESULTS.json [--libs A,B] [--every N]

benchmarks/workloads.py makes such files. Memory is read from /proc, so `workers` needs Linux.
"""

import argparse
import contextlib
import importlib
import io
import json
import time
from pathlib import Path


def classes_of(lib):
    homes = ("pycocotools.coco", "pycocotools.cocoeval") if lib == "pycocotools" else (lib, lib)
    coco, cocoeval = map(importlib.import_module, homes)
    return coco.COCO, cocoeval.COCOeval


def private_mb():
    lines = Path("/proc/self/smaps_rollup").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("Private_Dirty")) / 1024


class Batches:
    """Reads images as torchvision's CocoDetection does, and reports the worker's memory."""

    def __init__(self, coco):
        self.coco, self.ids = coco, sorted(coco.imgs.keys())

    def __len__(self):
        return -(-len(self.ids) // 500)

    def __getitem__(self, at):
        for id_ in self.ids[at * 500 : at * 500 + 500]:
            self.coco.loadImgs(id_)
            for each in self.coco.loadAnns(self.coco.getAnnIds(id_)):
                sum(each["bbox"]), [list(part) for part in each.get("segmentation", ())]
        return private_mb() if at in (0, len(self) - 1) else 0.0


def workers(lib, truth):
    from torch.utils.data import DataLoader

    batches = Batches(classes_of(lib)[0](truth))
    for method in ("fork",) if lib == "hotcoco" else ("fork", "spawn"):  # its COCO has no pickle
        start = time.perf_counter()
        loader = DataLoader(batches, None, num_workers=1, multiprocessing_context=method)
        rows = [(time.perf_counter() - start, memory) for memory in loader]
        (first, before), (last, after) = rows[0], rows[-1]
        yield f"{method}: first {first:.2f} s, epoch {last:.2f} s, {before:.0f} to {after:.0f} MB"


def loops(lib, truth, results, every):
    coco_type, evaluator_type = classes_of(lib)
    gt = coco_type(truth)
    for form, given in (("file", results), ("dicts", json.loads(Path(results).read_bytes()))):
        dt = gt.loadRes(given)
        for name, ids in (
            ("catIds", gt.getCatIds()[::every]),
            ("imgIds", gt.getImgIds()[:: 50 * every]),
        ):
            evaluator, start = evaluator_type(gt, dt, "bbox"), time.perf_counter()
            for id_ in ids:
                setattr(evaluator.params, name, [id_])
                evaluator.evaluate(), evaluator.accumulate(), evaluator.summarize()
            yield f"{form}, by {name}: {1000 * (time.perf_counter() - start) / len(ids):.1f} ms"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["workers", "loops"])
    parser.add_argument("files", nargs="+")
    parser.add_argument("--libs", default="boxscore,pycocotools")
    parser.add_argument("--every", type=int, default=1, help="time only every Nth step of a loop")
    arguments = parser.parse_args()
    for lib in arguments.libs.split(","):
        with contextlib.redirect_stdout(io.StringIO()):
            if arguments.job == "workers":
                lines = list(workers(lib, *arguments.files))
            else:
                lines = list(loops(lib, *arguments.files, arguments.every))
        print(*(f"{lib:12} {line}" for line in lines), sep="\n")
