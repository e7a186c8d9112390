"""One text file per image: a folder of them, or the data.yaml, list or run that leads to them."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from boxscore.engine.checks import Notice
from boxscore.engine.tables import Array, Dataset, Images, Ragged
from boxscore.errors import InputError
from boxscore.formats import files, read_source, text, yolo, yolo_rows
from boxscore.formats.format import Format, Reading, Source
from boxscore.formats.labels import first_words
from boxscore.formats.pictures import read_picture_sizes
from boxscore.formats.splits import has_images_of

# Ultralytics leaves out any picture with a shorter side.
_SHORTEST_SIDE = 10


def _accepts_truth(source: Source) -> bool:
    if source.suffix == ".txt":  # a list of pictures
        line = source.head.replace(b"\0", b"").strip().partition(b"\n")[0].partition(b"\r")[0]
        suffix = line.rpartition(b".")[2].strip().decode("latin-1").lower()
        return source.is_truth and suffix in files.PICTURE_SUFFIXES
    return source.is_truth


def _refuse_for_documents(source: Source) -> None:
    """A folder without label files may hold the file that was meant."""
    found = source.folder.all_files({"json", "csv"}) if source.kind == "folder" else {}
    # Ultralytics' results.csv is a log of the training.
    if paths := [path for path in found.values() if Path(path).name != "results.csv"]:
        raise InputError(
            f"{source.name} holds no label files. If the boxes are in one file, give that: "
            f"{' or '.join(paths[:3])}{' or another' * (len(paths) > 3)}."
        )


def _find_truth(source: Source, image_set: str | None) -> yolo.Layout:
    path, found = Path(source.name), source.partner
    if source.kind == "folder":
        layout = yolo.from_folder(source.folder, image_set, found, is_truth=True)
    elif source.suffix == ".txt":
        layout = yolo.from_list(path)
    elif source.suffix == ".data":
        layout = yolo.from_darknet(path, image_set)
    else:
        layout = yolo.from_config(path, image_set, found)
    if not layout.labels:
        _refuse_for_documents(source)
        raise InputError(f"{path} leads to no .xml or .txt annotations.")
    is_used = layout.split or (found and found.split) or image_set in (*path.parts, path.stem)
    if image_set and not is_used:
        raise InputError(f"{path} has no split {image_set!r}. Leave out --image-set (image_set).")
    return layout


def _read_truth(source: Source, reading: Reading) -> Dataset:
    layout, found = _find_truth(source, reading.image_set), source.partner
    labels, pictures = layout.labels, layout.pictures
    orphans = [key for key in labels if key not in pictures]
    # Labels are often kept or passed on with few of their pictures, or none.
    are_gone = 2 * len(orphans) > len(labels) and found and has_images_of(found, orphans)
    is_plain_text = not text.looks_like_yolo(first_words(labels.values()))
    if not pictures or (orphans and (are_gone or is_plain_text)):
        orphans, pictures = [], {}
    notices = []
    if orphans:
        problem = f"{labels[orphans[0]]} has no picture, so it is left out."
        notices.append(Notice("truth no_picture", len(orphans), problem))
        labels = {key: path for key, path in labels.items() if key in pictures}

    truth, rows = text.read_truth(layout, labels, reading, bool(found and found.relative))
    images = Images(list(pictures or labels), ids_are_stems=True, set_aside=set(orphans))
    images.complete, images.pictures = bool(pictures) or rows is None, layout.pictures
    if pictures and (truth.relative or not found or found.relative):
        images.sizes = read_picture_sizes(list(pictures.values()), reading.threads)
    truth = replace(truth, images=images, classes=truth.classes or layout.classes or None)
    truth.names_may_be_stale = truth.classes_are_indexes and not layout.follows_config
    if rows is not None and len(truth.table):
        truth = _as_ultralytics_loads(truth, rows, layout)
    return replace(truth, notices=[*notices, *truth.notices])


def _as_ultralytics_loads(truth: Dataset, rows: Ragged, layout: yolo.Layout) -> Dataset:
    """Less repeated rows and, under a data.yaml, less the images that it calls corrupt."""
    table, images = truth.table, truth.images
    assert images is not None
    dropped = yolo_rows.repeated_rows(table, rows)
    problem = "the row repeats an earlier one. It counts once, as in Ultralytics."
    notices = yolo_rows.notice_of(table, dropped, "truth repeated_row", problem)
    left_out: set[str] = set()
    if layout.config:
        corrupt = yolo_rows.corrupt_rows(rows, truth)
        if layout.follows_config and layout.classes:
            corrupt[table.cls.rows_with(set(table.cls.values) - set(layout.classes))] = True
        codes = np.unique(table.image.codes[corrupt])
        # If none is sound, these labels were not made for Ultralytics.
        if len(codes) and not np.isin(table.image.codes, codes).all():
            left_out = {table.image.values[code] for code in codes.tolist()}
            problem = (
                "the row lies outside the picture, or its class is not in data.yaml. The whole "
                "image is left out, as in Ultralytics."
            )
            notices += yolo_rows.notice_of(table, corrupt, "truth corrupt_row", problem)
        broken = _broken_pictures(images.ids, images.sizes)
        if broken:
            problem = f"{layout.pictures[broken[0]]} is missing, broken or tiny, so it is left out."
            notices.append(Notice("truth broken_picture", len(broken), problem))
            left_out.update(broken)
    if left_out:
        dropped[table.image.rows_with(left_out)] = True
        images = _without(images, left_out)
    if dropped.any():
        table = table.take(np.flatnonzero(~dropped))
    return replace(truth, table=table, images=images, notices=notices)


def _broken_pictures(keys: list[str], sizes: Array) -> list[str]:
    """If most are, they are placeholders, and only the sizes are lost."""
    broken = np.flatnonzero(~(sizes.reshape(-1, 2) >= _SHORTEST_SIDE).all(axis=1)).tolist()
    return [keys[at] for at in broken] if 2 * len(broken) <= len(keys) else []


def _without(images: Images, keys: Collection[str]) -> Images:
    kept = [at for at, key in enumerate(images.ids) if key not in keys]
    return replace(
        images,
        ids=[images.ids[at] for at in kept],
        sizes=images.sizes[kept] if len(images.sizes) else images.sizes,
        set_aside={*images.set_aside, *keys},
    )


def _read_detections(source: Source, reading: Reading) -> Dataset:
    layout = yolo.from_folder(source.folder, reading.image_set, None, is_truth=False)
    if not layout.labels and layout.folder.absolute().name != "labels":
        _refuse_for_documents(source)
        raise InputError(
            f"{source.name} holds no .txt files of detections. A YOLO run writes them with "
            "save_txt=True save_conf=True, or writes predictions.json with save_json=True."
        )
    truth = source.other

    def count_points() -> int:
        """Of the ground truth's poses, which a row cannot be told from a polygon without."""
        labelled = read_source(truth, reading) if truth else None
        if labelled is None or not len(labelled.table):
            return 0
        if labelled.geometries or reading.iou_type == "obb":
            return len(labelled.sigmas)
        return int(labelled.table.coordinates.lengths(len(labelled.table)).max()) // 3

    expects_yolo = layout.is_yolo or bool(truth and files.is_yaml(truth.name))
    found = text.read_detections(layout, reading, count_points, expects_yolo=expects_yolo)
    return replace(
        found,
        images=Images(list(layout.labels), ids_are_stems=True),
        classes=found.classes or layout.classes or None,
        names_may_be_stale=found.classes_are_indexes,
        split=layout.split,
    )


LABELS = Format("text labels", _accepts_truth, _read_truth, ("box_format", "image_set"))
DETECTIONS = Format(
    "text detections", lambda _: True, _read_detections, ("box_format", "score_column")
)
