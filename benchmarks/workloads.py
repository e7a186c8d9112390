"""Detector-like data, made from a seed.

Detections imitate a model run at a low score threshold: a good hit for most objects, duplicates,
class confusions and a long tail of background, as float32 values the way frameworks dump them.
"""

import io
import json
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import boxscore
from boxscore.protocols.wholebody import POINTS

FOLDER = Path(__file__).parents[1] / "build/workloads"
HEIGHT, WIDTH = 480, 640


@dataclass(frozen=True)
class Workload:
    images: int = 5000
    classes: int = 80
    objects: int = 8  # in an image, on average
    detections: int = 100
    iou_type: str = "bbox"
    points: int = 17
    cap: int | None = None
    side: float = 1  # of the image, in units of 480 x 640
    largest: float = 400  # of a box's sides
    decimals: int | None = None
    federated: bool = False
    twist: str = ""  # see `twisted`

    @property
    def protocol(self):
        return "lvis" if self.federated else "coco"


BOXES = Workload()
WORKLOADS = {
    "small": replace(BOXES, images=100),
    "boxes": BOXES,
    "rounded": replace(BOXES, detections=150, decimals=3),
    "dense": Workload(1000, classes=1, objects=150, detections=300, cap=300, largest=45),
    "masks": replace(BOXES, images=1500, iou_type="segm"),
    "poses": Workload(classes=1, objects=3, detections=20, iou_type="keypoints"),
    **{
        twist: replace(BOXES, images=2000, twist=twist)
        for twist in ("shuffled", "by class", "pretty", "extra fields", "string ids", "all tied")
    },
    "one class": replace(BOXES, images=2000, classes=1),
    "1,200 classes": replace(BOXES, images=2000, classes=1200),
    "one image": Workload(
        1, classes=10, objects=25_000, detections=50_000, cap=50_000, side=25, largest=45
    ),
    "whole numbers": replace(BOXES, images=2000, decimals=1, twist="whole numbers"),
    "ragged masks": replace(BOXES, images=300, iou_type="segm", twist="ragged"),
    "133 points": Workload(
        1000, classes=1, objects=3, detections=20, iou_type="keypoints", points=133
    ),
    "folders": replace(BOXES, classes=20, twist="folders"),
    "lvis": Workload(20_000, 1203, objects=12, detections=300, decimals=3, federated=True),
    "lvis masks": Workload(500, 1203, objects=12, detections=300, iou_type="segm", federated=True),
    "rotated": replace(BOXES, images=3200, classes=15, objects=20, largest=80, iou_type="obb"),
    "300 per image": replace(BOXES, detections=300),
    "crowdpose": Workload(
        2000, classes=1, objects=4, detections=20, iou_type="keypoints", points=14
    ),
    "wholebody": Workload(
        500, classes=1, objects=3, detections=20, iou_type="keypoints", points=133, twist="parts"
    ),
    "large": Workload(80_000, 365, objects=15, decimals=3),
}
SMALL = {
    "small masks": "masks",
    "small poses": "poses",
    "small lvis": "lvis",
    "small rotated": "rotated",
}
WORKLOADS |= {name: replace(WORKLOADS[full], images=100) for name, full in SMALL.items()}


def sigmas_of(workload):
    return None if workload.points == 17 else [0.05] * workload.points


def _boxes(random, count, workload):
    canvas = np.array([WIDTH, HEIGHT]) * workload.side
    scale = random.uniform(np.log(8), np.log(workload.largest), (count, 1))
    size = np.minimum(np.exp(scale + random.normal(0, 0.35, (count, 2))), canvas - 1)
    return np.hstack([random.random((count, 2)) * (canvas - size), size])


def scene(random, workload):
    """One image's objects and detections as arrays; `source` is the object aimed at, or -1."""
    prior = 1 / np.arange(1, workload.classes + 1)
    present = random.choice(workload.classes, 12, p=prior / prior.sum()) + 1
    count, total = max(random.poisson(workload.objects), 1), workload.detections
    truth = {
        "boxes": _boxes(random, count, workload).round(2),
        "labels": random.choice(present[:4], count),
    }
    truth["iscrowd"] = (random.random(count) < 0.01 * (not workload.federated)).astype(int)

    found = np.flatnonzero(random.random(count) < 0.85)[:total]
    again = random.integers(count, size=min((total - len(found)) // 2, 6 * count))
    source = np.concatenate([found, again])
    aimed, first = len(source), np.arange(len(source)) < len(found)
    boxes, labels = _boxes(random, total, workload), random.choice(present, total)
    error = np.where(first, random.gamma(2, 0.03, aimed), random.gamma(3, 0.06, aimed))
    near = truth["boxes"][source]
    boxes[:aimed] = np.abs(
        near + random.normal(0, 1, near.shape) * error[:, None] * near[:, [2, 3, 2, 3]]
    )
    right = random.random(aimed) < np.where(first, 0.92, 0.6)
    labels[:aimed] = np.where(right, truth["labels"][source], labels[:aimed])
    scores = random.beta(0.7, 14, total)
    scores[:aimed] = np.where(
        first, random.beta(2, 1.2, aimed) / (1 + 5 * error), random.beta(0.9, 7, aimed)
    )

    order = np.argsort(-scores)
    boxes, scores = (each[order].astype(np.float32).astype(float) for each in (boxes, scores))
    if workload.decimals:
        boxes, scores = boxes.round(workload.decimals), scores.round(5)
    source = np.append(source, np.full(total - aimed, -1))[order]
    return truth, {"boxes": boxes, "labels": labels[order], "scores": scores, "source": source}


def _units(random, workload):
    """A shape within the unit square: an outline, or a pose."""
    if workload.iou_type == "keypoints":
        return random.random((workload.points, 2))
    corners, roughness = (400, 0.45) if workload.twist == "ragged" else (32, 0.1)
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    radii = 0.5 - roughness * random.random((corners, 1))
    return 0.5 + radii * np.column_stack([np.cos(angles), np.sin(angles)])


def records(random, workload, image_id):
    """One image's annotations and results in COCO's form."""
    truth, found = scene(random, workload)
    if workload.iou_type == "obb":
        return _rotated_records(random, truth, found, image_id)
    shapes = [_units(random, workload) for _ in truth["boxes"]] if workload.images < 10_000 else []
    annotations, results = [], []
    for at, (box, label, crowd) in enumerate(
        zip(*(each.tolist() for each in truth.values()), strict=True)
    ):
        annotation = {
            "area": round(box[2] * box[3] * 0.6, 4),
            "iscrowd": crowd,
            "image_id": image_id,
        }
        points = (box[:2] + shapes[at] * box[2:]).round(2) if shapes else None
        if workload.iou_type == "keypoints":
            seen = random.integers(0, 3, (len(points), 1))
            annotation["keypoints"] = (
                np.hstack([points.astype(int) * (seen > 0), seen]).ravel().tolist()
            )
            annotation["num_keypoints"] = int(np.count_nonzero(seen))
        elif shapes:
            annotation["segmentation"] = [points.ravel().tolist()]
        annotations.append(annotation | {"bbox": box, "category_id": label})
    for box, label, score, source in zip(*(each.tolist() for each in found.values()), strict=True):
        results.append({"image_id": image_id, "category_id": label, "bbox": box, "score": score})
        if workload.iou_type == "bbox":
            continue
        points = box[:2] + (shapes[source] if source >= 0 else _units(random, workload)) * box[2:]
        if workload.iou_type == "segm":
            (rle,) = boxscore.mask.frPyObjects([points.ravel()], HEIGHT, WIDTH)
            results[-1]["segmentation"] = rle | {"counts": rle["counts"].decode()}
        else:
            pose = np.hstack([points, random.random((len(points), 1))])
            results[-1]["keypoints"] = pose.astype(np.float32).ravel().tolist()
    if workload.twist == "parts":
        return list(map(_in_parts, annotations)), list(map(_in_parts, results))
    return annotations, results


def _in_parts(record):
    pose = record["keypoints"]
    fields = {f"{part}_kpts": pose[3 * at.start : 3 * at.stop] for part, at in POINTS.items()}
    return record | {"keypoints": fields.pop("body_kpts")} | fields


def _rotated_records(random, truth, found, image_id):
    def turned(side, angles):
        centres = side["boxes"][:, :2] + side["boxes"][:, 2:] / 2
        boxes = np.column_stack([centres, side["boxes"][:, 2:], angles]).round(3).tolist()
        pairs = zip(side["labels"].tolist(), boxes, strict=True)
        return [{"image_id": image_id, "category_id": label, "obb": box} for label, box in pairs]

    angles = random.uniform(-np.pi / 2, np.pi / 2, len(truth["labels"]))
    guesses = angles[found["source"]] + random.normal(0, 0.08, len(found["labels"]))
    scored = zip(turned(found, guesses), found["scores"].round(5).tolist(), strict=True)
    return (
        [
            each | {"area": round(each["obb"][2] * each["obb"][3], 3), "iscrowd": 0}
            for each in turned(truth, angles)
        ],
        [each | {"score": score} for each, score in scored],
    )


def twisted(random, results, twist):
    """The results as another program might have written them."""
    if twist == "shuffled":
        return [results[at] for at in random.permutation(len(results))]
    if twist == "by class":
        return sorted(results, key=lambda each: each["category_id"])
    if twist == "whole numbers":  # as JavaScript and Go write them
        return [
            each | {"bbox": [value if value % 1 else int(value) for value in each["bbox"]]}
            for each in results
        ]
    if twist == "extra fields":
        return [
            each | {"category_name": f"class {each['category_id']}", "meta": {"anchor": at % 8400}}
            for at, each in enumerate(results)
        ]
    return [each | {"score": 1.0} for each in results] if twist == "all tied" else results


def _write_coco(folder, workload, seed):
    random = np.random.default_rng(seed)
    images, annotations, held = [], [], []
    with (folder / "dt.json").open("w") as file:
        for number in (random.permutation(workload.images) * 7 + 1).tolist():
            id_ = f"frame_{number:07}" if workload.twist == "string ids" else number
            objects, results = records(random, workload, id_)
            size = {"height": int(HEIGHT * workload.side), "width": int(WIDTH * workload.side)}
            images.append({"id": id_, "file_name": f"{number:012}.jpg", **size})
            if workload.points == 14:
                images[-1]["crowdIndex"] = round(random.random(), 2)
            if workload.federated:
                labels = {each["category_id"] for each in objects}
                others = sorted({each["category_id"] for each in results} - labels)
                images[-1]["neg_category_ids"] = others[::2]
                images[-1]["not_exhaustive_category_ids"] = sorted(labels)[3:]
            annotations += objects
            if workload.twist:
                held += results
            else:  # so that a file can be larger than memory
                file.write(("[" if len(images) == 1 else ", ") + json.dumps(results)[1:-1])
        indent = 2 if workload.twist == "pretty" else None
        file.write(
            json.dumps(twisted(random, held, workload.twist), indent=indent) if held else "]"
        )
    categories = [{"id": id_, "name": f"class{id_}"} for id_ in range(1, workload.classes + 1)]
    for each in categories if workload.federated else ():
        each["frequency"] = "fcr"[3 * (each["id"] - 1) // workload.classes]
    order = random.permutation(len(annotations)).tolist()
    annotations = [annotations[at] | {"id": id_} for id_, at in enumerate(order, 1)]
    truth = {"info": {}, "images": images, "annotations": annotations, "categories": categories}
    (folder / "gt.json").write_text(json.dumps(truth, indent=indent))
    return truth, held


def _write_folders(folder, truth, results):
    """The ground truth again as VOC XML and as YOLO labels, and the results to go with those."""
    for name in ("voc", "yolo"):
        (folder / name).mkdir()
    picture = _blank_jpeg()
    by_image = {image["id"]: [] for image in truth["images"]}
    for annotation in truth["annotations"]:
        by_image[annotation["image_id"]].append(annotation)
    # Numbered from 1 in order of name, so that a peer that makes up ids agrees with the results.
    numbers = {id_: number for number, id_ in enumerate(sorted(by_image), 1)}
    for id_, annotations in by_image.items():
        xml, lines = [], []
        for each in annotations:
            (x, y, width, height), label = each["bbox"], each["category_id"]
            edges = zip(
                ("xmin", "ymin", "xmax", "ymax"), (x, y, x + width, y + height), strict=True
            )
            box = "".join(f"\n\t\t\t<{tag}>{round(value)}</{tag}>" for tag, value in edges)
            xml.append(
                f"\t<object>\n\t\t<name>class{label:02}</name>\n\t\t<difficult>0</difficult>\n"
                f"\t\t<bndbox>{box}\n\t\t</bndbox>\n\t</object>\n"
            )
            centred = np.divide([x + width / 2, y + height / 2, width, height], [WIDTH, HEIGHT] * 2)
            lines.append(f"{label - 1} " + " ".join(f"{value:.6f}" for value in centred))
        stem = f"{numbers[id_]:06}"
        head = f"<filename>{stem}.jpg</filename>"
        head += f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
        (folder / f"voc/{stem}.xml").write_text(
            f"<annotation>{head}\n{''.join(xml)}</annotation>\n"
        )
        (folder / f"yolo/{stem}.txt").write_text("\n".join(lines))
        (folder / f"yolo/{stem}.jpg").write_bytes(picture)
    names = ", ".join(f"class{each['id']:02}" for each in truth["categories"])
    (folder / "yolo/data.yaml").write_text(f"nc: {len(truth['categories'])}\nnames: [{names}]\n")
    (folder / "numbered.json").write_text(
        json.dumps([each | {"image_id": numbers[each["image_id"]]} for each in results])
    )


def _blank_jpeg():
    from PIL import Image

    Image.new("RGB", (WIDTH, HEIGHT)).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def prepare(name, workload=None, seed=0):
    """The folder of a workload, written if it is not there yet."""
    workload = workload or WORKLOADS[name]
    folder = FOLDER / "".join(each if each.isalnum() else "-" for each in name)
    stamp = folder / "workload.txt"
    if not stamp.exists() or stamp.read_text() != repr((workload, seed)):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        truth, results = _write_coco(folder, workload, seed)
        if workload.twist == "folders":
            _write_folders(folder, truth, results)
        stamp.write_text(repr((workload, seed)))
    return folder
