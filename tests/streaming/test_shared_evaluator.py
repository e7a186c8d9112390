"""An Evaluator under any protocol, shared by threads, forked and stored."""

import copy
import os
import pickle
import pickletools
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings, strategies

import boxscore
from boxscore import Evaluator

IMAGE = {"boxes": np.array([[0.0, 0, 9, 9]]), "labels": np.array([1])}
FOUND = IMAGE | {"scores": np.ones(1)}


def images_in(evaluator):
    return evaluator.compute().to_dict()["images"]


def merged_through_pickles(truth, detections, protocol, size=2):
    merged = Evaluator(protocol)
    for at in range(0, len(truth), size):
        evaluator = Evaluator(protocol)
        evaluator.update(detections[at : at + size], truth[at : at + size])
        merged.merge(pickle.loads(pickle.dumps(evaluator)))
    return merged.compute()


@pytest.mark.parametrize("size", [1, 16])
def test_threads_lose_no_batch(size):
    evaluator = Evaluator()

    def add(batch):
        truth = [IMAGE | {"image_id": size * batch + at} for at in range(size)]
        evaluator.update([FOUND] * size, truth)
        return batch % 50 or images_in(copy.deepcopy(evaluator))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(400)))
    assert images_in(evaluator) == 400 * size


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_while_another_thread_updates():
    evaluator, done = Evaluator(threads=1), threading.Event()

    def feed():
        while not done.is_set():
            evaluator.update([FOUND], [IMAGE])

    thread = threading.Thread(target=feed)
    thread.start()
    statuses = []
    for _ in range(5):
        if not (child := os.fork()):
            signal.alarm(30)
            evaluator.update([FOUND], [IMAGE])
            os._exit(evaluator.compute().map < 0.99)
        statuses.append(os.waitpid(child, 0)[1])
    done.set()
    thread.join()
    assert statuses == [0] * 5


def test_a_pickle_names_only_the_public_class():
    evaluator = Evaluator("lvis-fixed")
    evaluator.update([FOUND], [IMAGE | {"neg_category_ids": [], "not_exhaustive_category_ids": []}])
    texts = [text for _, text, _ in pickletools.genops(pickle.dumps(evaluator))]
    assert {text for text in texts if str(text).startswith("boxscore")} == {"boxscore"}
    assert evaluator.__getstate__()["version"] == 2


labels = strategies.integers(1, 3)
places = strategies.integers(0, 3).map(lambda at: [20 * at, 0, 20 * at + 15, 15])
federated_images = strategies.tuples(
    strategies.lists(strategies.tuples(places, labels), max_size=3),
    strategies.lists(strategies.tuples(places, labels, strategies.integers(1, 4)), max_size=6),
    strategies.lists(labels, max_size=2),
)


@settings(max_examples=150)
@given(
    strategies.lists(federated_images, min_size=1, max_size=6),
    strategies.integers(1, 6),
    strategies.sampled_from([2, 2**31]),
    strategies.randoms(),
)
@pytest.mark.filterwarnings("ignore::boxscore.InputWarning")
def test_a_class_cap_gives_what_evaluate_gives(images, class_cap, image_cap, random):
    truth, detections = [], []
    for id_, (objects, found, absent) in enumerate(images):
        lists = {"image_id": id_, "neg_category_ids": absent, "not_exhaustive_category_ids": []}
        for side, rows, keys in (
            (truth, objects, ("boxes", "labels")),
            (detections, found, ("boxes", "labels", "scores")),
        ):
            side.append({key: [row[at] for row in rows] for at, key in enumerate(keys)} | lists)
    protocol = replace(
        boxscore.get_protocol("lvis-fixed"), class_cap=class_cap, image_cap=image_cap
    )
    order = [*random.sample(range(len(images)), len(images)), 0]
    streamed = merged_through_pickles(
        *([s[at] for at in order] for s in (truth, detections)), protocol
    )
    assert streamed.stats == boxscore.evaluate(truth, detections, protocol).stats


def people(points):
    """Six images, each with two people and a detection near each."""
    random, truth, detections = np.random.default_rng(0), [], []
    for id_ in range(6):
        image = {"image_id": id_, "labels": [1, 1], "boxes": [[0, 0, 200, 200]] * 2}
        objects = {"area": [2e4, 2e4], "crowdIndex": np.float32(id_ / 5)}
        found = {"scores": random.random(2), "foot_score": random.random(2)}
        for key, count in points.items():
            objects[key] = np.dstack(
                [random.uniform(0, 200, (2, count, 2)), np.full((2, count), 2)]
            )
            found[key] = objects[key] + random.normal(0, 3 + 3 * id_, (2, count, 3)) * [1, 1, 0]
        truth.append(image | objects)
        detections.append(image | found)
    return truth, detections


def as_records(images):
    names = {"labels": "category_id", "scores": "score", "boxes": "bbox"}
    return [
        {"image_id": image["image_id"]}
        | {
            names.get(key, key): np.ravel(value[row]).tolist() if np.ndim(value) > 1 else value[row]
            for key, value in image.items()
            if np.ndim(value)
        }
        for image in images
        for row in range(2)
    ]


@pytest.mark.parametrize(
    ("protocol", "points"),
    [
        ("crowdpose", {"keypoints": 14}),
        (
            "wholebody",
            {"keypoints": 17, "foot_kpts": 6, "face_kpts": 68}
            | {"lefthand_kpts": 21, "righthand_kpts": 21},
        ),
    ],
)
def test_parts_give_what_coco_records_give(protocol, points):
    truth, detections = people(points)
    images = [{"id": each["image_id"], "crowdIndex": float(each["crowdIndex"])} for each in truth]
    dataset = {"images": images, "annotations": as_records(truth), "categories": [{"id": 1}]}
    expected = boxscore.evaluate(dataset, as_records(detections), protocol)
    assert len({part.map for part in expected.parts.values()}) > 2
    assert boxscore.evaluate(truth, detections, protocol).stats == expected.stats
    assert merged_through_pickles(truth, detections, protocol).stats == expected.stats
