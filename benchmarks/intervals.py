"""How often the 95% intervals hold the true value, in simulation.

The true values are those of a population of 20,000 images. Each trial draws a test set from it, and
compares one detector with three rivals: its equal, a slightly worse one and a much worse one.
The limits under which intervals are withheld are lifted here, to show why they are needed.
"""

import itertools
from dataclasses import replace

import numpy as np
from workloads import BOXES, scene

import boxscore
from boxscore.analysis import bootstrap

POPULATION, TRIALS, RESAMPLES = 20_000, 200, 200
CLASSES, IMAGES = (1, 20, 80), (5, 10, 20, 100, 500)
# How much each detector blurs the boxes and the scores of one common detector.
NOISE = ((0.02, 0.1), (0.02, 0.1), (0.025, 0.1), (0.04, 0.3))
OBJECT_COUNTS = (1, 5, 20, 100, np.inf)
COLUMNS = "One result | Against an equal | Slightly worse | Much worse |\n" + "| --: " * 5 + "|"


def population(random, classes):
    workload = replace(BOXES, classes=classes, objects=5, detections=15)
    truth, common = zip(*(scene(random, workload) for _ in range(POPULATION)), strict=True)

    def blurred(found, in_boxes, in_scores):
        boxes, scores = found["boxes"], found["scores"]
        boxes = boxes + random.normal(0, in_boxes, boxes.shape) * boxes[:, [2, 3, 2, 3]]
        return found | {
            "boxes": boxes,
            "scores": scores * random.lognormal(0, in_scores, len(scores)),
        }

    detectors = ([blurred(found, *noise) for found in common] for noise in NOISE)
    return [boxscore.evaluate(truth, each, box_format="xywh") for each in detectors]


def held(intervals, values):
    """Whether they hold the first value, and then its difference from each other one."""
    targets = [values[0], *(values[0] - other for other in values[1:])]
    return [
        each.low <= target <= each.high for each, target in zip(intervals, targets, strict=True)
    ]


def print_row(label, outcomes):
    print(
        f"| {label} |",
        " | ".join(f"{share:.0%}" for share in np.mean(outcomes, axis=0)),
        "|",
        flush=True,
    )


def trial(true, images, seed):
    """Whether the intervals of mAP held, and each class's objects with the same for its AP."""
    first, *rivals = (each.subset(images) for each in true)
    options = {"resamples": RESAMPLES, "seed": seed}
    intervals = [first.confidence_interval(**options)]
    intervals += [boxscore.compare(first, each, **options) for each in rivals]
    by_class = [
        (
            objects,
            held(
                [each.per_class[name] for each in intervals],
                [each.per_class[name] for each in true],
            ),
        )
        for name, objects, *_ in first.class_table()[1]
    ]
    return held(intervals, [each.map for each in true]), by_class


def main():
    least_images = bootstrap.LEAST_IMAGES_FOR_CLASSES
    bootstrap.LEAST_OBJECTS = bootstrap.LEAST_IMAGES = bootstrap.LEAST_IMAGES_FOR_CLASSES = 0
    random, by_class = np.random.default_rng(0), []
    print(f"| Classes, images | {COLUMNS}")
    for classes in CLASSES:
        true = population(random, classes)
        for size in IMAGES:
            overall, each_class = zip(
                *(
                    trial(true, random.choice(POPULATION, size, replace=False), seed)
                    for seed in range(TRIALS)
                ),
                strict=True,
            )
            print_row(f"{classes}, {size}", overall)
            if size >= least_images:
                by_class += itertools.chain(*each_class)

    print(f"\n| Objects in the class | {COLUMNS}")
    for low, high in itertools.pairwise(OBJECT_COUNTS):
        chosen = [each for objects, each in by_class if low <= objects < high]
        print_row(f"{low} or more" if high == np.inf else f"{low} to {high - 1}", chosen)


if __name__ == "__main__":
    main()
