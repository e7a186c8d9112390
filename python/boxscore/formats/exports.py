"""Folders that stand for one file in them."""

import json
from collections.abc import Mapping
from pathlib import Path

from boxscore.errors import InputError
from boxscore.formats.files import read_head, read_lines
from boxscore.formats.labels import first_words, is_number, label_files
from boxscore.formats.listing import Folder


def document_in(folder: Folder, *, is_truth: bool) -> Path | None:
    """That of a CVAT export, of one split of a Roboflow export, or of an Ultralytics run."""
    if (cvat := folder.child("annotations.xml")) and "<annotations" in read_head(cvat):
        return cvat
    if is_truth:
        return folder.child("_annotations.csv", "_annotations.coco.json")
    # YOLOv5 puts the name of the weights before it.
    runs = [name for name in folder.names if name.lower().endswith("predictions.json")]
    if len(runs) != 1:
        return None
    document, texts = folder.path / runs[0], label_files(folder.subfolder("labels") or folder)
    words = first_words(texts.values())
    if words and _are_of_two_runs(document, texts, len(words)):
        raise InputError(
            f"{folder.path} holds two runs: the scores in {runs[0]} are not those of the text "
            f"files. Give {document} itself, or a folder with only the text files."
        )
    # The text files serve only for boxes with scores. Those of a mask hold its outline alone.
    return None if len(words) == 6 else document


def _are_of_two_runs(document: Path, texts: Mapping[str, str], row_length: int) -> bool:
    """Going by the first result. A later run in a folder replaces only the files that it saves."""
    try:
        first, _ = json.JSONDecoder().raw_decode(read_head(document).lstrip("[ \r\n\t"))
        stem, score = str(first["image_id"]), float(first["score"])
        has_scores = (row_length - len(first.get("keypoints", ()))) % 2 == 0
    except (ValueError, LookupError, TypeError, RecursionError):
        return False  # its reader will say what is wrong
    if not has_scores or "segmentation" in first:  # a mask with no outline gets no row of text
        return False
    # A text file's name may start with its picture's folders, or with zeros.
    lines = (line for key in texts if key.endswith(stem) for line in read_lines(texts[key]))
    scores = [float(last) for line in lines if is_number(last := line.rpartition(" ")[2])]
    return bool(scores) and all(abs(each - score) > 2e-5 for each in scores)
