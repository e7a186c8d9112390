"""One text file per image: a folder of them, or the data.yaml, list or run that leads to them."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from boxscore.engine.checks import Notice
from boxscore.engine.tables import Array, Dataset, Images, Ragged, Table
from boxscore.errors import InputError
from boxscore.formats import files, read_source, text, yolo, yolo_rows
from boxscore.formats.format import Format, Reading, Source
from boxscore.formats.labels import first_words, rows_where
from boxscore.formats.pictures import read_picture_sizes
from boxscore.formats.splits import has_images_of, without

# Ultralytics leaves out any picture with a shorter side.
_SHORTEST_SIDE = 10


def _accepts_truth(source: Source) -> bool:
    """A text file must be a list of pictures."""
    return source.suffix != ".txt" or files.is_picture(" ".join(first_words([source.name])))


def _refuse_for_documents(source: Source) -> None:
    """A folder without label files may hold the file that was meant."""
    found = source.folder.all_files({"json", "csv"}) if source.kind == "folder" else {}
    # Ultralytics' results.csv is a log of the training.
    if paths := [path for path in found.values() if Path(path).name != "results.csv"]:
        raise InputError(
            f"{source.name} holds no label files. If the boxes are in one file, give that: "
            f"{' or '.join(paths[:3])}{' or another' * (len(paths) > 3)}."
        )


def _find_truth(source: Source, reading: Reading) -> yolo.Layout:
    path, found = Path(source.name), source.partner
    if source.kind == "folder":
        layout = yolo.from_folder(source.folder, reading, found, is_truth=True)
    elif source.suffix == ".txt":
        layout = yolo.from_list(path)
    elif source.suffix == ".data":
        layout = yolo.from_darknet(path, reading)
    else:
        layout = yolo.from_config(path, reading, found)
    if not layout.labels:
        _refuse_for_documents(source)
        raise InputError(f"{path} leads to no .xml or .txt annotations.")
    reading.split_among((*path.parts, path.stem))  # the path may name it already
    return layout


def _read_truth(source: Source, reading: Reading) -> Dataset:
    layout, found = _find_truth(source, reading), source.partner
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
        layout.labels = {key: path for key, path in labels.items() if key in pictures}

    truth, rows = text.read_truth(layout, reading, bool(found and found.relative))
    images = Images(list(pictures or labels), ids_are_stems=True, set_aside=set(orphans))
    images.complete, images.pictures = bool(pictures) or rows is None, layout.pictures
    if pictures and (truth.relative or not found or found.relative):
        images.sizes = read_picture_sizes(list(pictures.values()), reading.threads)
    truth = replace(truth, images=images, classes=truth.classes or layout.classes or None)
    truth.names_may_be_stale = truth.classes_are_indexes and not layout.follows_config
    if rows is not None and len(truth.table):
        notices += _leave_out_as_ultralytics(truth, images, rows, layout)
    return replace(truth, notices=notices)


def _leave_out_as_ultralytics(
    truth: Dataset, images: Images, rows: Ragged, layout: yolo.Layout
) -> list[Notice]:
    """Repeated rows and, under a data.yaml, the images that it calls corrupt."""
    table, notices, left_out = truth.table, [], set()

    def note(marked: Array, kind: str, problem: str) -> None:
        if marked.any():
            example = f"{table.locate(int(marked.argmax()))}: {problem}, as in Ultralytics."
            notices.append(Notice(f"truth {kind}", int(marked.sum()), example))

    repeated = yolo_rows.repeated_rows(table, rows)
    note(repeated, "repeated_row", "the row repeats an earlier one. It counts once")
    if layout.config:
        corrupt = yolo_rows.corrupt_rows(rows, truth)
        if layout.follows_config and layout.classes:
            corrupt |= rows_where(table.cls, lambda index: index not in layout.classes)
        # If none is sound, these labels were not made for Ultralytics.
        if corrupt.any() and not np.isin(table.image.codes, table.image.codes[corrupt]).all():
            left_out = {table.image.values[code] for code in table.image.codes[corrupt].tolist()}
            problem = "the row lies outside the picture, or its class is not in data.yaml"
            note(corrupt, "corrupt_row", f"{problem}. The whole image is left out")
        is_broken = ~(images.sizes.reshape(-1, 2) >= _SHORTEST_SIDE).all(axis=1)
        # If most are, they are placeholders, and only the sizes are lost.
        if 0 < is_broken.sum() <= len(images.ids) / 2:
            broken = [images.ids[at] for at in np.flatnonzero(is_broken)]
            problem = f"{layout.pictures[broken[0]]} is missing, broken or tiny, so it is left out."
            notices.append(Notice("truth broken_picture", len(broken), problem))
            left_out.update(broken)
    if notices:
        dropped = repeated | rows_where(table.image, left_out.__contains__)
        truth.table, truth.images = table.take(np.flatnonzero(~dropped)), without(images, left_out)
    return notices


def _read_detections(source: Source, reading: Reading) -> Dataset:
    layout = yolo.from_folder(source.folder, reading, None, is_truth=False)
    if not layout.labels and layout.folder.absolute().name != "labels":
        _refuse_for_documents(source)
        raise InputError(
            f"{source.name} holds no .txt files of detections. A YOLO run writes them with "
            "save_txt=True save_conf=True, or writes predictions.json with save_json=True."
        )
    truth = source.other

    def count_points(table: Table) -> int:
        """Of the ground truth's poses, which a row cannot be told from a polygon without."""
        source.dataset = Dataset(table, relative=True)  # enough to choose the split by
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
    )


LABELS = Format("text labels", _accepts_truth, _read_truth, ("box_format",))
DETECTIONS = Format(
    "text detections", lambda _: True, _read_detections, ("box_format", "score_column")
)
