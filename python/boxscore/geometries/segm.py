"""Masks, given as polygons, run lengths or pixels."""

from boxscore.geometries.geometry import COUNTS_AS_MISS, Geometry

_ODD_POLYGON = (
    "a polygon has an odd count of numbers or under three points. "
    "It is drawn from the whole points that it has."
)

SEGM = Geometry(
    "segm",
    record_key="segmentation",
    array_key="masks",
    complete=lambda table, *_: table,
    column="masks",
    errors={
        "no_mask": "masks were asked for, but this 'segmentation' is missing or empty. "
        "Give it a mask, or evaluate boxes with iou_type='bbox'.",
        "bad_mask": "'segmentation' must be polygons, or RLE with a 'size' and 'counts', "
        "but {segmentation}.",
        "bad_rle": "the RLE 'counts' are malformed. "
        "If they were bytes, save them with .decode(), not str().",
        "rle_sum": "the RLE 'counts' do not add up to the mask's size, {mask_size}. "
        "They were cut short or made for another size.",
        "mask_size": "the mask's size is {mask_size} but that of image {image} is {image_size}. "
        "Resize masks to the original image before encoding them.",
        "no_image_size": "a polygon cannot be drawn, as image {image} has no 'height' and 'width'.",
        "huge_image": "a side of the mask's size is over the limit of 1,000,000 pixels.",
        "huge_bitmap": "the mask's size is over the limit of 2,147,483,648 pixels for decoding. "
        "area, toBbox, iou and merge work without decoding.",
        "non_finite_polygon": "a polygon coordinate is not finite.",
        "huge_polygon": "the polygon is past a limit: coordinates within 10,000,000 of the origin, "
        "and 50,000,000 crossings of a pixel column. Look for a stray vertex.",
    },
    truth_warnings={"odd_polygon": _ODD_POLYGON},
    detection_warnings={
        "odd_polygon": _ODD_POLYGON,
        "non_finite_polygon": "a polygon coordinate is not finite (NaN or infinity). "
        + COUNTS_AS_MISS,
    },
)
