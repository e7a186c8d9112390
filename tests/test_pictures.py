"""Image sizes for relative boxes, against what Pillow displays."""

import io
import math

import numpy as np
import pytest
from PIL import Image, ImageOps, PngImagePlugin

import boxscore
from boxscore import _core
from boxscore.formats.pictures import read_picture_sizes

WIDTH, HEIGHT = 300, 41


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


def long_text():
    info = PngImagePlugin.PngInfo()
    info.add_text("Comment", "IDAT" * 1000)
    return info


def picture(kind, mode="RGB", **options):
    Image.new(mode, (WIDTH, HEIGHT)).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


PLAIN = {
    "jpeg": picture("JPEG"),
    "progressive": picture("JPEG", progressive=True),
    "cmyk": picture("JPEG", "CMYK"),
    "profile in several segments": picture("JPEG", icc_profile=bytes(200_000)),
    "thumbnail": picture("JPEG", comment=picture("JPEG").replace(b"\x01\x2c", b"\x00\x09")),
    "png": picture("PNG", "P"),
    "png with text": picture("PNG", pnginfo=long_text()),
}
OTHERS = {
    **{f"jpeg turned {each}": picture("JPEG", exif=exif(each)) for each in range(1, 9)},
    "png turned": picture("PNG", exif=exif(6)),
    "fill bytes": picture("JPEG").replace(b"\xff\xdb", b"\xff\xff\xdb", 1),
    **{kind: picture(kind) for kind in ("BMP", "GIF", "PPM", "TIFF", "WEBP")},
}


def test_sizes_are_those_displayed(tmp_path):
    paths, expected = [], []
    for name, content in (PLAIN | OTHERS).items():
        paths.append(tmp_path / f"{name}.jpg")  # whatever the format, as after a careless rename
        paths[-1].write_bytes(content)
        expected.append(list(ImageOps.exif_transpose(Image.open(io.BytesIO(content))).size[::-1]))
    assert expected.count([WIDTH, HEIGHT]) == 5
    assert read_picture_sizes(list(map(str, paths)), 2).tolist() == expected


@pytest.mark.parametrize("name", PLAIN)
def test_plain_pictures_need_only_their_header(name):
    content = PLAIN[name]
    assert _core.picture_sizes((content,), 1).tolist() == [HEIGHT, WIDTH]
    cut_short = tuple(content[:length] for length in range(min(len(content), 2000)))
    for height, width in _core.picture_sizes(cut_short, 1).reshape(-1, 2):
        assert math.isnan(height) or (height, width) == (HEIGHT, WIDTH)


@pytest.mark.parametrize("content", [b"", b"text", PLAIN["jpeg"][:100], PLAIN["png"][:20], None])
def test_an_unreadable_picture_has_no_size(tmp_path, content):
    path = tmp_path / "a.jpg"
    path.mkdir() if content is None else path.write_bytes(content)
    assert np.isnan(read_picture_sizes([str(path)], 1)).all()


def test_an_unreadable_label_file_is_named(tmp_path):
    (tmp_path / "a.txt").mkdir()
    (tmp_path / "b.txt").write_text("cat 1 2 3 4")
    with pytest.raises(boxscore.InputError, match=r"a\.txt: cannot be"):
        boxscore.evaluate(tmp_path, np.empty((0, 7)))
