"""Writes truth.json and detections.json, the made-up data set beside this file."""

import json
from pathlib import Path

import numpy as np

NAMES = ["cat", "dog", "bicycle", "traffic light"]


def random_box(random):
    size = np.exp(random.uniform(2.6, 5.4) + random.normal(0, 0.2, 2))
    return np.append(random.random(2) * ([640, 480] - size), size)


def record(image_id, label, box, **more):
    return {"image_id": image_id, "category_id": int(label), "bbox": box.round(1).tolist(), **more}


def write(name, lists, template):
    """One record a line."""
    blocks = ["[\n" + ",\n".join(map(json.dumps, records)) + "\n]" for records in lists]
    Path(__file__).with_name(name).write_text(template % tuple(blocks))


def main():
    random = np.random.default_rng(0)
    images = [
        {"id": id_, "file_name": f"{id_:03}.jpg", "height": 480, "width": 640}
        for id_ in range(1, 31)
    ]
    annotations, results = [], []
    for image in images:
        for label in random.integers(1, 5, random.integers(1, 6)):
            box = random_box(random).round(1)
            area, id_ = round(box[2] * box[3], 2), len(annotations) + 1
            annotations.append(record(image["id"], label, box, area=area, iscrowd=0, id=id_))
            for error in random.gamma(2, 0.03, random.poisson(1.5)):
                guess = label if random.random() < 0.9 else random.integers(1, 5)
                near = np.abs(box + random.normal(0, error, 4) * box[[2, 3, 2, 3]])
                score = round(random.uniform(0.4, 1) / (1 + 6 * error), 3)
                results.append(record(image["id"], guess, near, score=score))
        for label in random.integers(1, 5, 2):
            results.append(
                record(image["id"], label, random_box(random), score=round(random.beta(1, 4), 3))
            )
    categories = [{"id": id_, "name": name} for id_, name in enumerate(NAMES, 1)]
    write(
        "truth.json",
        [categories, images, annotations],
        '{"categories": %s, "images": %s, "annotations": %s}\n',
    )
    write("detections.json", [results], "%s\n")


if __name__ == "__main__":
    main()
