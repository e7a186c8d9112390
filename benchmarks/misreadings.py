"""How often misread input is caught, and how often a merely bad model is refused.

python benchmarks/misreadings.py [--detectors N] [--misreadings N] [--seed N]
"""

import argparse
import warnings
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

import boxscore
from boxscore.engine.misread import MisreadError

COCO_IDS = np.setdiff1d(np.arange(1, 91), [12, 26, 29, 30, 45, 66, 68, 69, 71, 83])
SIZES = np.array([[640, 480], [480, 640], [640, 427], [500, 375], [1280, 720], [512, 512]])
# The range of objects per image, of their size, and of their centre's place in the free room.
SCENERIES = {
    "street": ((1, 12), (0.04, 0.5), (0, 1)),
    "few": ((1, 3), (0.1, 0.8), (0, 1)),
    "portraits": ((1, 1), (0.4, 0.9), (0.2, 0.8)),
    "shelves": ((20, 60), (0.03, 0.1), (0, 1)),
    "still cameras": ((1, 4), (0.1, 0.5), (0, 1)),
}


@dataclass
class Rows:
    images: np.ndarray
    classes: np.ndarray
    """Places in the list of classes."""
    boxes: np.ndarray
    """Corners, in pixels."""
    scores: np.ndarray


@dataclass
class World:
    scenery: str
    sizes: np.ndarray
    shares: np.ndarray
    """Of each class among the objects."""
    cameras: np.ndarray
    """For each image, the first one that shows the same."""

    def anything(self, random, counts):
        """Boxes and classes as common as the objects', but unrelated to them."""
        _, (least, most), places = SCENERIES[self.scenery]
        images = np.arange(len(counts)).repeat(counts)
        side = np.exp(random.uniform(np.log(least), np.log(most), (len(images), 1)))
        size = (side * np.exp(random.normal(0, 0.2, (len(images), 2)))).clip(0, 0.98)
        start = (1 - size) * random.uniform(*places, size.shape)
        boxes = np.hstack([start, start + size]) * np.tile(self.sizes[images], 2)
        classes = random.choice(len(self.shares), len(images), p=self.shares)
        return Rows(images, classes, boxes, random.uniform(0, 0.6, len(images)))

    def filmed(self, random, rows):
        """Each image shows what its camera's first one does, to within a pixel."""
        picked = [np.flatnonzero(rows.images == camera) for camera in self.cameras]
        at = np.concatenate(picked)
        images = np.arange(len(picked)).repeat(list(map(len, picked)))
        boxes = (rows.boxes[at] + random.uniform(-1, 1, (len(at), 4))).clip(0)
        return Rows(images, rows.classes[at], boxes, rows.scores[at])


def make_world(random, images, sceneries, class_count=None):
    scenery = random.choice(sceneries)
    sizes = SIZES[random.integers(len(SIZES), size=images if random.random() < 0.5 else 1)]
    cameras = np.arange(images) % (random.integers(2, 6) if scenery == "still cameras" else images)
    count = class_count or random.choice([1, 2, 3, 5, 10, 20, 80])
    shares = 1 / np.arange(1, count + 1) ** random.choice([0, 0.5, 1])
    world = World(scenery, np.resize(sizes, (images, 2))[cameras], shares / shares.sum(), cameras)
    least, most = SCENERIES[scenery][0]
    return world, world.anything(random, random.integers(least, most + 1, images))


def detect(random, world, objects, recall, blur, relabel):
    found = np.flatnonzero(random.random(len(objects.images)) < recall)
    boxes = objects.boxes[found]
    boxes = boxes + random.normal(0, blur, boxes.shape) * np.tile(boxes[:, 2:] - boxes[:, :2], 2)
    boxes = np.sort(boxes.reshape(-1, 2, 2), axis=1).reshape(-1, 4)
    junk = world.anything(random, np.full(len(world.sizes), random.integers(1, 20)))
    return Rows(
        np.concatenate([objects.images[found], junk.images]),
        np.concatenate([relabel(objects.classes[found]), junk.classes]),
        np.vstack([boxes, junk.boxes]),
        np.concatenate([random.uniform(0.3, 1, len(found)), junk.scores]),
    )


def confusion(random, count, most):
    """Mistakes, at a rate up to `most`, of one of the kinds that models make."""
    rate, favourite = random.uniform(0, most), random.integers(count)
    kind = random.choice(["any", "one", "next", "twin"])

    def relabel(classes):
        wrong = {
            "any": random.integers(count, size=len(classes)),
            "one": np.full(len(classes), favourite),
            "next": (classes + 1) % count,
            "twin": np.minimum(classes ^ 1, count - 1),
        }[kind]
        # A model that nearly always takes one class for the same other one is a reordering.
        limit = 1 if kind in ("any", "one") else 0.7
        return np.where(random.random(len(classes)) < rate * limit, wrong, classes)

    return relabel


def untrained(random, world, objects):
    rows = detect(random, world, objects, 0, 0, lambda classes: classes)
    sizes, kind = np.tile(world.sizes[rows.images], 2), random.integers(4)
    if kind == 1:  # noise, often inside out
        rows.boxes = random.uniform(0, 1, rows.boxes.shape) * sizes
    elif kind == 2:  # nearly the same box everywhere
        prior = np.sort(random.uniform(0, 1, (2, 2)), axis=0).ravel()
        rows.boxes = (prior + random.normal(0, 0.02, rows.boxes.shape)) * sizes
    elif kind == 3:  # raw outputs near 0
        rows.boxes = abs(random.normal(0, 0.4, rows.boxes.shape))
    return rows


def trained(recall, blur, mistakes):
    def detector(random, world, objects):
        relabel = confusion(random, len(world.shares), mistakes)
        skill = random.uniform(*recall), random.uniform(*blur)
        return detect(random, world, objects, *skill, relabel)

    return detector


def ill_sized(random, world, objects):
    """Its boxes are well centred, but all too tight or too loose, or just too wide or too tall."""
    rows = trained((0.4, 1), (0.01, 0.1), 0.2)(random, world, objects)
    growth = np.resize(2 ** random.uniform(-1, 1, random.integers(1, 3)), 4)
    rows.boxes += (rows.boxes - rows.boxes[:, [2, 3, 0, 1]]) / 2 * (growth - 1)
    return rows


DETECTORS = {
    "untrained": untrained,
    "weak": trained((0.02, 0.6), (0.05, 0.4), 0.5),
    "class-confused": trained((0.5, 1), (0.02, 0.1), 1),
    "tight or loose": ill_sized,
    "good": trained((0.6, 1), (0.01, 0.08), 0.1),
}
USABLE = trained((0.25, 1), (0.01, 0.12), 0.2)


def written(boxes, layout):
    start, size = boxes[:, :2], boxes[:, 2:] - boxes[:, :2]
    return {
        "xyxy": boxes,
        "yxyx": boxes[:, [1, 0, 3, 2]],
        "xywh": np.hstack([start, size]),
        "cxcywh": np.hstack([start + size / 2, size]),
    }[layout]


@dataclass
class Writing:
    """How both sides are written down. As made, it is what boxscore expects."""

    as_coco: bool
    class_ids: np.ndarray
    labels: np.ndarray
    layouts: tuple = (None, None)
    relative: tuple = (False, False)
    scale: tuple = (1, 1)
    """Of the detections' x and y."""
    image_ids: np.ndarray | None = None
    """What the detections call each image. The ground truth lists the images in this order."""
    has_stems: bool = False
    """Whether the files are named so too."""

    def inputs(self, world, objects, found):
        count, usual = len(world.sizes), "xywh" if self.as_coco else "xyxy"
        ids = np.arange(count) if self.image_ids is None else self.image_ids
        sides = []
        for at, rows in enumerate((objects, found)):
            scale = np.tile(world.sizes[rows.images], 2) if self.relative[at] else 1
            scale = scale / np.tile(self.scale, 2) ** at
            boxes = written(rows.boxes / scale, self.layouts[at] or usual)
            labels = (self.class_ids, self.labels)[at][rows.classes]
            sides.append(replace(rows, boxes=boxes, classes=labels))
        if not self.as_coco:
            return [[_image_dict(rows, image) for image in range(count)] for rows in sides]
        objects, found = sides
        stems = ids if self.has_stems else np.arange(count)
        truth = {
            "images": [
                {"id": at, "file_name": f"{stems[at]}.jpg", "width": width, "height": height}
                for at in np.argsort(ids).tolist()
                for width, height in [world.sizes[at]]
            ],
            "categories": [{"id": id_} for id_ in self.class_ids.tolist()],
            "annotations": [
                {"image_id": image, "category_id": cls, "bbox": box}
                for image, cls, box in zip(
                    objects.images, objects.classes, objects.boxes.tolist(), strict=True
                )
            ],
        }
        results = np.column_stack([ids[found.images], found.boxes, found.scores, found.classes])
        return truth, results[
            np.isin(results[:, 0], range(count))
        ]  # unknown ids are always refused


def _image_dict(rows, image):
    mine = rows.images == image
    return {"boxes": rows.boxes[mine], "labels": rows.classes[mine], "scores": rows.scores[mine]}


def plain_writing(random, count):
    ids = COCO_IDS if count == 80 else np.arange(count) + random.integers(2)
    return Writing(random.random() < 0.5, ids, ids)


def misread(random, kind, writing, images):
    usual, ids = "xywh" if writing.as_coco else "xyxy", writing.class_ids
    other = random.choice([each for each in ("xyxy", "xywh", "cxcywh", "yxyx") if each != usual])
    side = random.integers(2)
    changes = {
        "detections' layout": {"layouts": (None, other)},
        "truth's layout": {"layouts": (other, None)},
        "relative": {"relative": (side == 0, side == 1)},
        "shifted classes": {"labels": ids + (1 if ids[0] == 0 else -1)},
        "80 against 91": {"labels": np.arange(len(ids)) + side},
        "reordered classes": {"labels": ids[_derangement(random, len(ids))]},
        "stems for ids": {"image_ids": (order := _derangement(random, images)), "has_stems": True},
        "places for ids": {"image_ids": order},
        "ids off by one": {"image_ids": np.arange(images) + 2 * side - 1},
        "scaled": {
            "scale": np.resize(random.uniform(1.25, 4, side + 1) ** random.choice([-1, 1]), 2)
        },
    }
    return replace(writing, as_coco=writing.as_coco or "ids" in kind, **changes[kind])


def _derangement(random, count):
    order = random.permutation(count)
    return np.roll(order, 1)[np.argsort(order)]


MISREADINGS = {
    "detections' layout": None,
    "truth's layout": None,
    "relative": None,
    "shifted classes": None,
    "80 against 91": [80],
    "reordered classes": [2, 3, 5, 10, 20, 80],
    "stems for ids": None,
}
RARER_MISREADINGS = dict.fromkeys(["scaled", "ids off by one", "places for ids"])


def refusal(truth, detections):
    try:
        boxscore.evaluate(truth, detections, iou_thresholds=0.5, threads=1)
    except MisreadError as error:
        return error
    return None


def wrongly_refused(seed):
    """The kind of detector, the scenery, and its refusal if there is one."""
    random = np.random.default_rng([0, seed])
    kind = list(DETECTORS)[seed % len(DETECTORS)]
    world, objects = make_world(random, random.choice([5, 8, 12, 20, 50, 200]), list(SCENERIES))
    found = DETECTORS[kind](random, world, objects)
    sides = world.filmed(random, objects), world.filmed(random, found)
    return (
        kind,
        world.scenery,
        refusal(*plain_writing(random, len(world.shares)).inputs(world, *sides)),
    )


def caught(seed, kinds=MISREADINGS):
    """The kind of misreading, the scenery, and its refusal if there is one."""
    random = np.random.default_rng([1, seed])
    kind = list(kinds)[seed % len(kinds)]
    while True:
        count = kinds[kind] and random.choice(kinds[kind])
        world, objects = make_world(random, 50, list(SCENERIES)[:-1], count)
        sides = world, objects, USABLE(random, world, objects)
        writing = plain_writing(random, len(world.shares))
        clean = boxscore.evaluate(*writing.inputs(*sides), iou_thresholds=0.5, as_given=True)
        if clean.map > 0.2:
            return kind, world.scenery, refusal(*misread(random, kind, writing, 50).inputs(*sides))


def report(title, outcomes):
    print(f"{title}: {sum(bool(each[-1]) for each in outcomes):,} of {len(outcomes):,} refused")
    for column in (0, 1):
        tried = Counter(each[column] for each in outcomes)
        refused = Counter(each[column] for each in outcomes if each[-1])
        for name, count in tried.items():
            print(f"  {name:20} {refused[name]:5,} of {count:,}")
        print()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--detectors", type=int, default=2000)
    parser.add_argument("--misreadings", type=int, default=700)
    parser.add_argument("--seed", type=int, default=0, help="of the first trial")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", boxscore.InputWarning)
    for title, trial, count in (
        ("Read rightly", wrongly_refused, arguments.detectors),
        ("Misread", caught, arguments.misreadings),
        (
            "Misread in rarer ways",
            partial(caught, kinds=RARER_MISREADINGS),
            arguments.misreadings // 2,
        ),
    ):
        report(title, [trial(arguments.seed + at) for at in range(count)])
