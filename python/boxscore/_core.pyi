from collections.abc import Iterable, Sequence
from typing import Any

from boxscore.engine.matches import Matches
from boxscore.engine.rules import Protocol
from boxscore.engine.scene import Scene
from boxscore.engine.tables import Array, Ragged, Record, Table

HAS_BOX: int
HAS_SCORE: int
HAS_AREA: int
CROWD: int
IGNORE: int
DIFFICULT: int
HAS_KEYPOINT_COUNT: int
FLOAT32_BOX: int
BAD_BOX: int

UNRANKED: int
FALSE_POSITIVE: int
TRUE_POSITIVE: int
IGNORED: int

_Findings = dict[str, tuple[int, int]]
_ValuesAndOffsets = tuple[Array, Array]

class ReadError(ValueError): ...
class MaskFault(Exception): ...  # noqa: N818

# files.cpp, restore.cpp
def read_json(
    source: str | bytes, threads: int, block_size: int = ...
) -> dict[str, Any] | list[tuple[bytes, Any]]: ...
def parse_json_masks(masks: Ragged, threads: int) -> _ValuesAndOffsets | None: ...
def read_labels(
    sources: tuple[str | bytes, ...], xml: bool, count: int, may_be_difficult: bool, threads: int
) -> dict[str, Any]: ...
def picture_sizes(sources: tuple[str | bytes, ...], threads: int) -> Array: ...
def member_numbers(tape: Array, key: str) -> _ValuesAndOffsets: ...
def restore_records(
    table: Table, ids: Array, tape: Array, of_images: bool, begin: int, end: int
) -> list[Any]: ...

# objects.cpp
def read_records(records: Sequence[Any], of_images: bool, iou_type: str) -> dict[str, Any]: ...
def record_numbers(records: Sequence[Any], key: str) -> _ValuesAndOffsets: ...
def distinct_values(records: Sequence[Any], key: str) -> list[Any]: ...

# stacking.cpp
def stack_arrays(
    values: list[Any], torch: tuple[Any, Any], /
) -> tuple[Array, list[int]] | None: ...
def copy_image(
    image: Any, keys: tuple[str, ...], torch: tuple[Any, Any], /
) -> tuple[dict[str, Any], bytes] | None: ...

# arrays.cpp
def split_rows(
    matrix: Array, box_at: int, score_at: int, ids_at: Sequence[int], threads: int
) -> tuple[Array, Array, Array | None]: ...
def take_objects(values: tuple[Any, ...], positions: Array) -> Array: ...
def defined_values(values: Array, columns: Array) -> Array: ...
def code_integers(ids: Array) -> tuple[Array, list[int]]: ...

# matching.cpp
def match(scene: Scene, threads: int, with_partners: bool = False) -> dict[str, Any]: ...
def overlapping_pairs(scene: Scene, least: float, threads: int) -> tuple[Array, Array, Array]: ...
def suppressed(scene: Scene, threshold: float, threads: int) -> Array: ...
def box_overlaps(
    a: Array,
    b: Array,
    crowds: Array,
    box_format: str,
    pixel_inclusive: bool = False,
    by_corners: bool = False,
) -> Array: ...
def rotated_overlaps(a: Ragged, b: Ragged) -> Array: ...
def rotated_corners(coordinates: Ragged) -> Array: ...
def outlines(table: Table, canvases: Array, threads: int) -> Array: ...

# accumulation.cpp
def accumulate(
    matches: Matches,
    protocol: Protocol,
    panels: Sequence[tuple[int, int]],
    with_scores: bool,
    threads: int,
) -> tuple[Array, Array, Array]: ...
def join_matches(
    parts: list[Matches], class_places: Sequence[Array], threads: int
) -> dict[str, Any]: ...
def ranked_rows(matches: Matches, threads: int) -> Array: ...
def confusions(scene: Scene, matches: Matches, score: float, threads: int) -> Array: ...
def resample(matches: Matches, protocol: Protocol, weights: Array, threads: int) -> Array: ...

# cells.cpp
def scene_overlaps(scene: Scene) -> list[tuple[int, int, Array]]: ...
def scene_records(
    scene: Scene,
    truth_ids: Array,
    detection_ids: Array,
    image_ids: list[Any],
    category_ids: list[Any],
    size_ranges: list[Any],
    cap: int,
) -> list[Record | None]: ...
def best_first(detections: Sequence[Record], cap: int) -> list[Record]: ...
def cell_overlaps(
    truth: Sequence[Record],
    detections: Sequence[Record],
    cap: int,
    iou_type: str,
    sigmas: Sequence[float],
    /,
) -> tuple[Array, _Findings, _Findings]: ...
def read_cell_records(
    records: Sequence[Any], category_starts: Sequence[int], images: int, thresholds: int
) -> dict[str, Any]: ...

class DictRecorder:
    def __init__(self, thresholds: Sequence[float], low: float, high: float, /) -> None: ...
    def record(
        self,
        truth: Sequence[Record],
        detections: Sequence[Record],
        overlaps: Any,
        image_id: Any,
        category_id: Any,
        size_range: Any,
        cap: int,
        /,
    ) -> Record: ...

# masks.cpp
def encode_masks(planes: Array, /) -> list[Record]: ...
def pack_masks(parts: Iterable[Any], /) -> _ValuesAndOffsets: ...
def decode_masks(rles: Sequence[Any], /) -> Array: ...
def mask_areas(rles: Sequence[Any], /) -> Array: ...
def mask_boxes(rles: Sequence[Any], /) -> Array: ...
def mask_overlaps(rles: Sequence[Any], count: int, crowds: Array, /) -> Array: ...
def merge_masks(rles: Sequence[Any], intersect: bool, /) -> Record: ...
def compress_masks(masks: Sequence[Any], height: float, width: float, /) -> list[Record]: ...

# sample.cpp
def sample_rows(
    truth: Any, detections: Any, images: int, ceiling: float, most_images: int, /
) -> tuple[Array, Array, tuple[Array, Array], tuple[Array, Array]] | None: ...
def meetings(
    objects: Array,
    object_counts: Array,
    detections: Array,
    detection_counts: Array,
    offset: int,
    /,
) -> tuple[Array, Array, Array]: ...
