"""How often the 95% intervals hold the true value, in simulation.

The true values are those of a population of 40,000 images. Each trial draws a test set from it, and
compares one detector with three rivals: its equal, a slightly worse one and a much worse one.
"""

import itertools
from dataclasses import replace

import numpy as np
from workloads import BOXES, scene

import boxscore

POPULATION, TRIALS, RESAMPLES = 40_000, 250, 200
# How much each detector blurs the boxes and the scores of one common detector.
NOISE = ((0.02, 0.1), (0.02, 0.1), (0.025, 0.1), (0.04, 0.3))
OBJECT_COUNTS = (1, 5, 20, 100, np.inf)
COLUMNS = "One result | Against an equal | Slightly worse | Much worse |\n" + "| --: " * 5 + "|"


def population(random):
    workload = replace(BOXES, classes=20, objects=5, detections=15)
    truth, common = zip(*(scene(random, workload) for _ in range(POPULATION)), strict=True)

    def blurred(found, in_boxes, in_scores):
        boxes, scores = found["boxes"], found["scores"]
        boxes = boxes + random.normal(0, in_boxes, boxes.shape) * boxes[:, [2, 3, 2, 3]]
        return found | {
            "boxes": boxes,
            "scores": scores * random.lognormal(0, in_scores, len(scores)),
        }

    return [truth, *([blurred(found, *noise) for found in common] for noise in NOISE)]


def score(sides, images):
    truth, *detectors = ([side[at] for at in images] for side in sides)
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


def main():
    random = np.random.default_rng(0)
    sides = population(random)
    true = score(sides, range(POPULATION))
    print("True mAP:", *(f"{each.map:.4f}" for each in true), f"\n\n| Images | {COLUMNS}")
    objects, by_class = [], []
    for size in (100, 500, 2000):
        overall = []
        for trial in range(TRIALS):
            first, *rivals = score(sides, random.integers(POPULATION, size=size))
            intervals = [first.confidence_interval(resamples=RESAMPLES, seed=trial)]
            intervals += [
                boxscore.compare(first, each, resamples=RESAMPLES, seed=trial) for each in rivals
            ]
            overall.append(held(intervals, [each.map for each in true]))
            for name, count, *_ in first.class_table()[1]:
                objects.append(count)
                by_class.append(
                    held(
                        [each.per_class[name] for each in intervals],
                        [each.per_class[name] for each in true],
                    )
                )
        print_row(f"{size:,}", overall)

    print(f"\n| Objects in the class | {COLUMNS}")
    for low, high in itertools.pairwise(OBJECT_COUNTS):
        chosen = [
            each for count, each in zip(objects, by_class, strict=True) if low <= count < high
        ]
        print_row(f"{low} or more" if high == np.inf else f"{low} to {high - 1}", chosen)


if __name__ == "__main__":
    main()
