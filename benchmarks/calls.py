"""Single calls against pycocotools, and analyses against one evaluation and the peers."""

import contextlib
import io
import time
import timeit

import numpy as np
from pycocotools import coco as reference_coco
from pycocotools import mask as reference_mask
from workloads import HEIGHT, WIDTH, prepare

import boxscore


def seconds(call):
    with contextlib.redirect_stdout(io.StringIO()):
        count = max(int(0.05 / timeit.timeit(call, number=1)), 1)
        return min(timeit.repeat(call, number=count, repeat=5)) / count


def calls_of(coco_type, mask, path):
    with contextlib.redirect_stdout(io.StringIO()):
        coco = coco_type(path)
    image = max(coco.imgs, key=lambda id_: len(coco.imgToAnns[id_]) == 8)
    ids = coco.getAnnIds(imgIds=image)
    annotations = coco.loadAnns(ids)
    polygons = [each["segmentation"][0] for each in annotations]
    rles = mask.frPyObjects(polygons, HEIGHT, WIDTH)
    pixels, boxes = mask.decode(rles), mask.toBbox(rles)
    plane = np.asfortranarray(pixels[:, :, 0])
    return {
        "mask.encode, one": lambda: mask.encode(plane),
        "mask.encode, 8": lambda: mask.encode(pixels),
        "mask.decode, one": lambda: mask.decode(rles[0]),
        "mask.decode, 8": lambda: mask.decode(rles),
        "mask.area, one": lambda: mask.area(rles[0]),
        "mask.area, 8": lambda: mask.area(rles),
        "mask.toBbox, one": lambda: mask.toBbox(rles[0]),
        "mask.toBbox, 8": lambda: mask.toBbox(rles),
        "mask.iou, 8 x 8 masks": lambda: mask.iou(rles, rles, [0] * 8),
        "mask.iou, 8 x 8 boxes": lambda: mask.iou(boxes, boxes, [0] * 8),
        "mask.merge, one": lambda: mask.merge(rles[:1]),
        "mask.merge, 8": lambda: mask.merge(rles),
        "mask.frPyObjects, 8 polygons": lambda: mask.frPyObjects(polygons, HEIGHT, WIDTH),
        "mask.frPyObjects, 8 boxes": lambda: mask.frPyObjects(boxes, HEIGHT, WIDTH),
        "getAnnIds": lambda: coco.getAnnIds(imgIds=image),
        "loadAnns": lambda: coco.loadAnns(ids),
        "loadImgs": lambda: coco.loadImgs(image),
        "annToMask": lambda: coco.annToMask(annotations[0]),
    }


def loading_seconds(coco_type, path):
    """With the garbage collector on, which timeit would turn off."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        with contextlib.redirect_stdout(io.StringIO()):
            dataset = coco_type(path).dataset
        sum(len(each["segmentation"]) for each in dataset["annotations"])
        times.append(time.perf_counter() - start)
        del dataset
    return min(times)


def against_pycocotools(path):
    print("| Call | boxscore, µs | pycocotools, µs | Speed-up |\n| --- | --: | --: | --: |")
    ours, theirs = (
        calls_of(boxscore.COCO, boxscore.mask, path),
        calls_of(reference_coco.COCO, reference_mask, path),
    )
    times = {name: (seconds(ours[name]), seconds(theirs[name])) for name in ours}
    times["load, then read `dataset`"] = [
        loading_seconds(each, path) for each in (boxscore.COCO, reference_coco.COCO)
    ]
    for name, (mine, other) in times.items():
        print(f"| {name} | {mine * 1e6:,.2f} | {other * 1e6:,.2f} | {other / mine:.1f}x |")


if __name__ == "__main__":
    folder = prepare("boxes")
    against_pycocotools(str(folder / "gt.json"))
