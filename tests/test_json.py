"""The block reader against Python's json module."""

import gzip
import json
import math
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings, strategies
from scenes import PYCOCOTOOLS, coco_scene, score, seeds, stats_of

import boxscore
from boxscore import _core
from boxscore.formats.coco import FileRecords

texts = strategies.one_of(
    strategies.sampled_from(['}, {"image_id": 1', '"},{"', "\\", "]}", '{"image_id"', "é\ud800"]),
    strategies.text(max_size=6),
)
numbers = strategies.one_of(
    strategies.integers(-5, 500),
    strategies.integers(),
    strategies.floats(),
    strategies.floats(0, 640, width=32),
)
scalars = strategies.one_of(strategies.none(), strategies.booleans(), numbers, texts)
anything = strategies.recursive(
    scalars,
    lambda inner: (
        strategies.lists(inner, max_size=3)
        | strategies.dictionaries(strategies.just("image_id") | texts, inner, max_size=2)
    ),
    max_leaves=8,
)
rles = strategies.fixed_dictionaries(
    {
        "size": strategies.lists(numbers, min_size=2, max_size=2),
        "counts": strategies.text("09\\Oo", max_size=40) | texts | strategies.lists(numbers),
    }
)
FIELDS = {
    "image_id": strategies.integers(0, 9) | scalars,
    "category_id": strategies.integers(0, 9) | scalars,
    "id": numbers,
    "bbox": strategies.lists(numbers, min_size=4, max_size=4) | anything,
    "score": numbers | scalars,
    "area": numbers,
    "iscrowd": scalars,
    "num_keypoints": strategies.integers(0, 2) | scalars,
    "height": numbers | scalars,
    "keypoints": strategies.lists(numbers, max_size=20),
    "segmentation": rles | strategies.lists(strategies.lists(numbers)) | anything,
    "extra": strategies.just([{"image_id": 1}, {"image_id": 2}]) | anything,
}


@strategies.composite
def record_lists(draw):
    """Each record is the one before with a field or two changed, as patterns must cope with."""
    keys = draw(strategies.permutations(list(FIELDS)))[: draw(strategies.integers(0, len(FIELDS)))]
    records = [{key: draw(FIELDS[key]) for key in keys}]
    for changed in draw(strategies.lists(strategies.sampled_from([*FIELDS, None]), max_size=20)):
        records.append(records[-1] | ({changed: draw(FIELDS[changed])} if changed else {}))
    return records + draw(strategies.lists(anything, max_size=1))


layouts = strategies.sampled_from([{}, {"separators": (",", ":")}, {"indent": 2}, {"indent": "\t"}])


def restored(text, block_size, threads=2, lines=False):
    content = _core.read_json(text, threads, block_size, lines)
    if isinstance(content, dict):
        return FileRecords.of(content, "file", "record").restore()
    return {
        json.loads(key): FileRecords.of(value, "file", json.loads(key)[:-1]).restore()
        if isinstance(value, dict)
        else json.loads(value)
        for key, value in content
    }


@settings(max_examples=150)
@given(record_lists(), layouts, strategies.sampled_from([1, 7, 64, 300, 1 << 16]), anything)
def test_hostile_layout(records, layout, block_size, info):
    for content in (records, {"images": records, "info": info, "annotations": records}):
        text = json.dumps(content, **layout)
        # Comparing text tells 1 from 1.0, sees key order, and lets NaN equal itself.
        assert json.dumps(restored(text.encode(), block_size), **layout) == text


def in_pieces(text, size):
    return (text[at : at + size] for at in range(0, len(text), size))


@settings(max_examples=60)
@given(
    record_lists(),
    strategies.sampled_from(["\n", "\r\n", "\r", " \n\n\t", ",\n"]),
    strategies.sampled_from([1, 7, 64, 300, 1 << 16]),
    strategies.integers(1, 200),
)
def test_lines_and_streams_read_as_a_list_does(records, line_break, block_size, piece_size):
    objects = [each for each in records if isinstance(each, dict)]
    lines = line_break.join(map(json.dumps, objects)).encode()
    for source in (lines, in_pieces(b"\n" + lines + b"\n", piece_size)):
        assert json.dumps(restored(source, block_size, lines=True)) == json.dumps(objects)
    text = json.dumps({"images": records, "info": "x" * 500, "annotations": records})
    assert json.dumps(restored(in_pieces(text.encode(), piece_size), block_size)) == text


@pytest.mark.parametrize("block_size", [1, 5, 1 << 16])
@pytest.mark.parametrize(
    "text", [b'{}\n{"a": 1} {}\n{}', b'{}\n{"a": 1\n{}', b'{}\n{"a"', b"{}\n{}]"]
)
def test_a_broken_line_is_named(text, block_size):
    with pytest.raises(_core.ReadError, match="record 1: broken JSON"):
        _core.read_json(text, 1, block_size, lines=True)


def test_many_threads_on_blocks_of_uneven_cost():
    """Threads overtake each other, and each block must still count once, in its place."""
    records = [
        {"image_id": at, "keypoints": [at / 8] * (3000 if at % 400 == 0 else 3)}
        for at in range(20_000)
    ]
    text = json.dumps(records).encode()
    for threads in (2, 3, 16):
        assert restored(text, 1000, threads) == records


@pytest.mark.parametrize("threads", [1, 3])
def test_numbers_of_a_field_with_no_column(threads):
    """Enough for many batches, with rows that lack the field at both ends and in between."""
    rows = [[at / 8] * (at % 40) if 500 < at < 19_000 and at % 7 else None for at in range(20_000)]
    text = json.dumps([{"id": 1} if row is None else {"obb": row} for row in rows]).encode()
    found = FileRecords.of(_core.read_json(text, 1), "file", "record", threads).numbers("obb")
    assert [found.row(at).tolist() for at in range(len(rows))] == [row or [] for row in rows]


def assert_read_as_python_reads(tokens):
    """Alone, and in lists, which have a reader of their own once a record repeats the last."""
    expected = [float(each).hex() for each in tokens]
    text = "[" + ",".join(f'{{"score": {token}}}' for token in tokens) + "]"
    assert list(map(float.hex, _core.read_json(text.encode(), 1)["scores"])) == expected
    for length, comma in ((4, ","), (7, ", "), (70, ",\n      ")):
        numbers = ["1.5"] * length + tokens + ["1.5"] * (-len(tokens) % length)
        lists = (comma.join(numbers[at : at + length]) for at in range(0, len(numbers), length))
        text = "[" + ",".join(f'{{"keypoints":[{each}]}}' for each in lists) + "]"
        found = _core.read_json(text.encode(), 1)["coordinates"][0][length : length + len(tokens)]
        assert list(map(float.hex, found)) == expected


@settings(max_examples=300)
@given(
    strategies.lists(
        strategies.from_regex(
            r"-?(0|[1-9][0-9]{0,24})(\.[0-9]{1,24})?([eE][-+]?[0-9]{1,3})?", fullmatch=True
        ),
        min_size=1,
    )
)
def test_numbers_round_as_python_rounds_them(tokens):
    assert_read_as_python_reads(tokens)


@given(seeds)
def test_numbers_that_all_but_tie(seed):
    """The first digits of points halfway between two doubles, where any error shows."""
    random, tokens = np.random.default_rng(seed), []
    for value in (10 ** random.uniform(-4, 8, 200)).tolist():
        halfway = f"{(Decimal(value) + Decimal(math.nextafter(value, math.inf))) / 2:f}"
        tokens += [halfway[:length] for length in range(halfway.index(".") + 2, 35)]
    assert_read_as_python_reads(tokens)


@pytest.mark.parametrize("most_places", [3, 7, 8, 9])
def test_lists_of_rounded_numbers(most_places):
    random = np.random.default_rng(most_places)
    values, places = 10 ** random.uniform(-3, 8, 5000), random.integers(0, most_places + 1, 5000)
    assert_read_as_python_reads([f"{v:.{p}f}" for v, p in zip(values, places, strict=True)])


@given(seeds, layouts)
def test_whole_numbers_written_as_integers_here_and_there(seed, layout):
    """As JavaScript and Go write floats, and with the spacing uneven."""
    random = np.random.default_rng(seed)

    def some(count):
        values = random.integers(-2, 40, count).tolist()
        return [each if random.random() < 0.3 else each / 4 for each in values]

    points, mask = int(random.integers(1, 50)), {"size": [2, 2], "counts": "04"}
    records = [
        {"score": some(1)[0], "keypoints": some(3 * points), "segmentation": mask, "bbox": some(4)}
        | {"id": some(1)[0], "area": some(1)[0], "note": some(1)[0]}
        for _ in range(12)
    ]
    gap = int(random.integers(1, 3 * points + 6))
    texts = (json.dumps(each, **layout).replace(",", " ,", gap) for each in records)
    found = restored(f"[{','.join(texts)}]".encode(), 1 << 16)
    assert json.dumps(found) == json.dumps(records)


def test_numbers_at_the_edges_of_the_quick_paths():
    wholes = ["0", "1", "9999999", "10000000", "99999999", "100000000"]
    fractions = [each * places for places in range(1, 26) for each in "09"]
    fractions += ["0" * places + "1" for places in range(25)]
    tokens = [f"{whole}.{fraction}" for whole in wholes for fraction in fractions]
    assert_read_as_python_reads(tokens + [f"-{each}" for each in tokens])


@pytest.mark.parametrize("place", range(4))
@pytest.mark.parametrize("token", ["01.5", "1.", ".5", "+1.5", "1.5.2", "1.5e", "1 .5", "1.5x", ""])
def test_a_misspelt_number_in_a_list_is_never_read(token, place):
    numbers = ["1.5"] * place + [token] + ["1.5"] * (3 - place)
    text = f'[{{"bbox": [1.5, 1.5, 1.5, 1.5]}}, {{"bbox": [{", ".join(numbers)}]}}]'
    with pytest.raises(_core.ReadError, match="record 1"):
        _core.read_json(text.encode(), 1)


def test_each_record_has_its_own_flags_and_sizes():
    markers = [0, 1, 1, False, True, None, "1", 0.0, 0]
    records = [{"iscrowd": each, "id": at, "height": 7 * at} for at, each in enumerate(markers)]
    text = json.dumps({"images": records, "annotations": records}).encode()
    (_, images), (_, annotations) = _core.read_json(text, 1)
    assert images["sizes"][::2].tolist() == [7 * at for at in range(len(markers))]
    assert (annotations["flags"] == _core.CROWD).tolist() == [0, 1, 1, 0, 1, 0, 1, 0, 0]


@pytest.mark.parametrize(
    "record",
    [
        r'{"score": 1, "bbox": [1, 2, 3, 4], "sc\u006fre": 2.5, "bbox": [5.0, 6, 7, 8]}',
        '{"keypoints": [1], "keypoints": [1, 2.5, 3, 4, 5, 6, 7, 8, 9]}',
        '{"segmentation": [], "segmentation": {"size": [4, 3], "counts": "156"}}',
    ],
)
def test_repeated_and_escaped_keys(record):
    text = f"[{record}, {record}]"
    assert json.dumps(restored(text.encode(), 64)) == json.dumps(json.loads(text))


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("block_size", [40, 1 << 16])
def test_a_file_cut_at_any_byte_is_an_error(side, block_size):
    text = json.dumps(coco_scene(5, "segm", images=1, most=3)[side]).encode()
    for length in range(len(text)):
        with pytest.raises(_core.ReadError):
            _core.read_json(text[:length], 1, block_size)


@pytest.mark.parametrize(
    "damage",
    [
        '"score": 0.',
        '"score": 01',
        '"score" 1',
        '"score": ',
        '"score": nan',
        '"x": tru',
        "",
        '"x": "\xff',
        '"x": "\xff"',
        '"x": "a\nb"',
        '"x": 01',
        '"x": 1e',
        '"x": nullx',
    ],
)
def test_broken_json_names_the_record(write, damage):
    usual = '"x": 5' if damage.startswith('"x"') else '"score": 0.5'
    records = [f'{{"image_id": 1, {usual}}}'] * 40_000
    records[31_234] = f'{{"image_id": 1, {damage}}}'
    path = write("dt.json", f"[{', '.join(records)}]".encode("latin-1"))
    with pytest.raises(boxscore.InputError, match=r"dt\.json, record 31234: broken JSON"):
        boxscore.evaluate(coco_scene(0)[0], path)


@pytest.mark.parametrize("text", ["", "[{},]", "[{}] x", "[{}}", "{]", '{"annotations": [],}', "5"])
def test_broken_structure(write, text):
    with pytest.raises(boxscore.InputError, match=r"dt\.json.*broken JSON"):
        boxscore.evaluate(coco_scene(0)[0], write("dt.json", text))


@pytest.mark.parametrize(
    "text", [b"[[:67} ,{", b'[{"a": [:1}} ,{"a": 1}]', b'[{"a": 1}, [[1},, {"a"']
)
def test_a_value_that_takes_the_closing_bracket_of_its_block(text):
    for block_size in range(1, len(text) + 1):
        with pytest.raises(_core.ReadError):
            _core.read_json(text, 1, block_size)


def test_deep_nesting_is_refused(write):
    with pytest.raises(boxscore.InputError, match="nests"):
        boxscore.COCO(write("gt.json", '{"info": ' + "[" * 200_000 + "]" * 200_000 + "}"))


SAVED_AS = {
    "bom.json": lambda records: json.dumps(records).encode("utf-8-sig"),
    "utf16.json": lambda records: json.dumps(records).encode("utf-16"),
    "crlf.JSON": lambda records: json.dumps(records, indent=1, sort_keys=True).replace(
        "\n", "\r\n"
    ),
    "extra.json": lambda records: [each | {"note": float("nan"), "é": {}} for each in records],
    "lines.jsonl": lambda records: "\r\n\r\n".join(map(json.dumps, records)) + "\n",
    "lines.json": lambda records: "\n".join(map(json.dumps, records)),
    "zipped.json.gz": lambda records: gzip.compress(json.dumps(records).encode()),
    "zipped.jsonl.gz": lambda records: gzip.compress("\n".join(map(json.dumps, records)).encode()),
    "utf16.jsonl.gz": lambda records: gzip.compress(
        "\n".join(map(json.dumps, records)).encode("utf-16")
    ),
    "données.json": lambda records: {"annotations": [each | {"area": 1} for each in records]},
}


@settings(max_examples=4)
@given(seeds)
@pytest.mark.parametrize("name", SAVED_AS)
def test_results_as_people_save_them(write, name, seed):
    truth, results = coco_scene(seed)
    found = boxscore.evaluate(truth, write(name, SAVED_AS[name](results)))
    assert stats_of(found).tolist() == score(PYCOCOTOOLS, truth, results).stats.tolist()
