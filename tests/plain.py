"""Slow and obvious references, written from the protocols' rules."""

import itertools
from collections import Counter, defaultdict


def iou(a, b, extra=0):
    width = min(a[2], b[2]) - max(a[0], b[0]) + extra
    height = min(a[3], b[3]) - max(a[1], b[1]) + extra
    if width <= 0 or height <= 0:
        return 0
    areas = [(box[2] - box[0] + extra) * (box[3] - box[1] + extra) for box in (a, b)]
    return width * height / (areas[0] + areas[1] - width * height)


def voc_ap(recalls, precisions, protocol):
    def best_from(level):
        return max((p for r, p in zip(recalls, precisions, strict=True) if r >= level), default=0)

    if protocol == "voc07":
        return sum(best_from(step * 0.1) / 11 for step in range(11))
    levels = sorted({0, *recalls})
    return sum((high - low) * best_from(high) for low, high in itertools.pairwise(levels))


def voc(objects, detections, protocol, threshold=0.5, extra=1):
    """{class: AP} of (image, class, corners, difficult) and (image, class, corners, score)."""
    by_cell = defaultdict(list)
    for image, label, box, difficult in objects:
        by_cell[image, label].append({"box": box, "difficult": difficult, "taken": False})
    per_class = {}
    for label in {each[1] for each in objects if not each[3]}:
        positives = sum(each[1] == label and not each[3] for each in objects)
        tp, fp, recalls, precisions = 0, 0, [], []
        ranked = sorted(
            (each for each in detections if each[1] == label), key=lambda each: -each[3]
        )
        for image, _, box, _ in ranked:
            best = max(by_cell[image, label], key=lambda o: iou(box, o["box"], extra), default=None)
            near = best and iou(box, best["box"], extra) >= threshold
            if near and best["difficult"]:
                continue
            if near and not best["taken"]:
                best["taken"], tp = True, tp + 1
            else:
                fp += 1
            recalls.append(tp / positives)
            precisions.append(tp / (tp + fp))
        per_class[label] = voc_ap(recalls, precisions, protocol)
    return per_class


def nms(boxes, scores, labels, threshold):
    kept = []
    for at in sorted(range(len(boxes)), key=lambda at: -scores[at]):
        if all(labels[k] != labels[at] or iou(boxes[k], boxes[at]) <= threshold for k in kept):
            kept.append(at)
    return kept


def confusions(objects, detections, threshold):
    """{(true class, detected class): count} of one image's (corners, class) and (..., score)."""
    counts, free = Counter(), list(objects)
    ranked = sorted(detections, key=lambda each: -each[2])
    for same_class in (True, False):
        unmet = []
        for box, label, score in ranked:
            allowed = [each for each in free if each[1] == label or not same_class]
            best = max(allowed, key=lambda each: iou(box, each[0]), default=None)
            if best and iou(box, best[0]) >= threshold:
                free.remove(best)
                counts[best[1], label] += 1
            else:
                unmet.append((box, label, score))
        ranked = unmet
    counts.update((label, "background") for _, label in free)
    counts.update(("background", label) for _, label, _ in ranked)
    return counts
