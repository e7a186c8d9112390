"""Folders that stand for one file in them."""

from pathlib import Path

from boxscore.formats.files import read_head
from boxscore.formats.labels import first_words, label_files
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
    # The text files serve only for boxes with scores. Those of a mask hold its outline alone.
    words = first_words(label_files(folder.subfolder("labels") or folder).values())
    return None if len(words) == 6 else folder.path / runs[0]
