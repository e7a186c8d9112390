"""A small scene that is worked out by hand, and a way to read a report without a browser."""

import base64
import io
from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

import numpy as np
from PIL import Image

SCRIPT = "<script>"


def box(place, cls, score=1, top=0):
    return [50 * place, top, 50 * place + 40, top + 40, score, cls]


# At IoU 0.5, cat has AP 1 and dog has 1/2: one dog is taken for a cat, below every right cat.
# <script> has 1/4: one is found, one poorly located and two missed. The mean is 7/12.
TRUTH = {
    "a": [box(0, "cat"), box(1, "cat"), box(2, "dog"), box(3, "dog")],
    "b": [box(place, SCRIPT) for place in range(4)],
}
DETECTIONS = {
    "a": [box(0, "cat", 0.9), box(1, "cat", 0.57), box(2, "dog", 0.8), box(3, "cat", 0.4)],
    "b": [box(0, SCRIPT, 0.7), box(1, SCRIPT, 0.2, top=25)],
}


class _Reader(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tree = TreeBuilder()

    def handle_starttag(self, tag, attrs):
        self.tree.start(tag, dict(attrs))
        if tag in ("img", "input", "meta"):
            self.tree.end(tag)

    def handle_endtag(self, tag):
        assert self.tree.end(tag).tag == tag

    def handle_data(self, data):
        self.tree.data(data)


def read(path):
    reader = _Reader()
    reader.feed(path.read_text(encoding="utf-8").strip())
    return reader.tree.close()


def report_of(result, folder, **options):
    result.write_report(folder / "report.html", **options)
    return read(folder / "report.html")


def text(element):
    return "".join(element.itertext())


def part(page, id_):
    return page.find(f".//*[@id='{id_}']")


def rows(element):
    """{first cell: the other cells} of the table in it."""
    return {text(name): list(map(text, cells)) for name, *cells in element.find(".//tbody")}


def crops(element):
    """The pixels of each card, and its outlines in those pixels."""
    for crop in element.iterfind(".//div[@class='crop']"):
        if (image := crop.find("img")) is not None:
            picture = Image.open(io.BytesIO(base64.b64decode(image.get("src").partition(",")[2])))
            outlines = [
                np.array([point.split(",") for point in each.get("points").split()], float)
                for each in crop.iterfind(".//polygon[@class!='other']")
            ]
            yield np.asarray(picture), [each * picture.width / 4 for each in outlines]
