"""How many of the first suspects are labels that were spoilt on purpose.

Usage: python benchmarks/suspects.py DEVKIT_FOLDER RESULTS_FOLDER

In each trial 5% of the labels are chosen at random, and each is given another class or removed.
Mistakes that the labels already had count against the ranking.
"""

import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

import boxscore

SHARE, FIRST, TRIALS = 0.05, 20, 100
CORNERS = "xmin", "ymin", "xmax", "ymax"


def read(devkit, results):
    """One dict of arrays per image on each side, with classes as numbers."""
    files = sorted(Path(results).glob("*.txt"))
    names = [file.stem.rpartition("_")[2] for file in files]
    truth, detections = {}, {}
    for file in sorted(Path(devkit, "Annotations").glob("*.xml")):
        objects = ElementTree.parse(file).findall("object")
        boxes = [[float(each.findtext(f"bndbox/{key}")) for key in CORNERS] for each in objects]
        truth[file.stem] = {
            "boxes": np.reshape(boxes, (-1, 4)),
            "labels": np.array([names.index(each.findtext("name")) for each in objects], int),
            "difficult": np.array([each.findtext("difficult") == "1" for each in objects], bool),
        }
        detections[file.stem] = []
    for label, file in enumerate(files):
        for image, *numbers in map(str.split, file.read_text().splitlines()):
            detections[image].append([label, *map(float, numbers)])
    tables = (np.reshape(rows, (-1, 6)) for rows in detections.values())
    found = [{"labels": t[:, 0].astype(int), "scores": t[:, 1], "boxes": t[:, 2:]} for t in tables]
    return list(truth.values()), found, len(names)


def spoil(truth, classes, random):
    """The new labels, and by image the boxes of those that were changed or removed."""
    sizes = [len(each["labels"]) for each in truth]
    chosen = random.permutation(sum(sizes)) < round(SHARE * sum(sizes))
    spoilt, boxes = [], []
    for image, marked in zip(truth, np.split(chosen, np.cumsum(sizes)[:-1]), strict=True):
        labels = (image["labels"] + marked * random.integers(1, classes, len(marked))) % classes
        kept = ~marked | (random.random(len(marked)) < 0.5)
        spoilt.append({key: column[kept] for key, column in (image | {"labels": labels}).items()})
        boxes.append(image["boxes"][marked])
    return spoilt, boxes


def share_found(named, spoilt_boxes):
    """Each spoilt label counts once, for the first (image, box) that overlaps it by 0.5."""
    found = set()
    for image, box in named:
        overlaps = boxscore.box_iou([box], spoilt_boxes[image])[0]
        if overlaps.max(initial=0) >= 0.5:
            found.add((image, overlaps.argmax()))
    return len(found) / FIRST


def trial(truth, detections, classes, seed, protocol):
    """The shares for suspect_labels(), and for false positives ranked by score."""
    spoilt, boxes = spoil(truth, classes, np.random.default_rng(seed))
    result = boxscore.evaluate(spoilt, detections, protocol)
    suspects = [
        (each.image, (each.truth or each.detection).box) for each in result.suspect_labels(FIRST)
    ]
    table = result.matches()
    wrong = np.flatnonzero(table["outcome"] == "false positive")
    wrong = wrong[np.argsort(-table["score"][wrong])[:FIRST]]
    every_box = np.concatenate([each["boxes"] for each in detections])
    by_score = zip(table["image"][wrong], every_box[table["detection"][wrong]], strict=True)
    return share_found(suspects, boxes), share_found(by_score, boxes)


if __name__ == "__main__":
    data = read(*sys.argv[1:3])
    print("| Protocol | `suspect_labels()` | False positives by score |\n| --- | --: | --: |")
    for protocol in ("voc07", "coco"):
        shares = np.mean([trial(*data, seed, protocol) for seed in range(TRIALS)], axis=0)
        print(f"| {protocol} | {shares[0]:.0%} | {shares[1]:.0%} |")
