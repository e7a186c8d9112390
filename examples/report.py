"""Draws road signs, imitates two detectors of them, and writes their reports into a folder.

    python examples/report.py build/signs

Open report.html and comparison.html there. It needs Pillow.
"""

import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

import boxscore

WIDTH, HEIGHT, HORIZON = 480, 360, 230
NAMES = ["stop", "no entry", "yield", "warning", "priority", "ahead only"]
LOOKS_LIKE = [1, 0, 3, 2, 3, 1]
RED, BLUE, YELLOW, WHITE = "#d5282f", "#1d5fc2", "#f7c520", "#f6f6f2"
SKIES = {
    "day": ((96, 160, 230), (214, 232, 245)),
    "dusk": ((70, 72, 140), (250, 170, 110)),
    "fog": ((170, 178, 186), (215, 218, 220)),
}
DIFFICULTY = {"day": 1, "dusk": 1.3, "fog": 2}


def draw_landscape(random, weather):
    sky = np.linspace(*SKIES[weather], HORIZON)
    rows = np.vstack([sky, np.linspace((120, 150, 84), (62, 102, 56), HEIGHT - HORIZON)])
    picture = Image.fromarray(rows[:, None].repeat(WIDTH, axis=1).astype(np.uint8))
    pen, across = ImageDraw.Draw(picture), np.linspace(0, WIDTH, 40)
    for top, colour in ((80, "#8496b4"), (40, "#5f8578")):
        waves = np.sin(across / random.uniform(30, 80) + random.uniform(0, 6))
        ridge = zip(across, HORIZON - top * (0.7 + 0.3 * waves), strict=True)
        pen.polygon([(0, HORIZON), *ridge, (WIDTH, HORIZON)], colour)
    for x, y, size in random.uniform((0, 190, 10), (WIDTH, 230, 22), (9, 3)):
        pen.line((x, y, x, y + 1.7 * size), "#4c3b2c", 3)
        pen.ellipse((x - size, y - size, x + size, y + size), (40, int(size * 3) + 50, 56))
    far = random.uniform(150, 330)
    pen.polygon([(far - 6, HORIZON), (far + 6, HORIZON), (400, HEIGHT), (80, HEIGHT)], "#565a62")
    pen.line((far, HORIZON, 240, HEIGHT), "#e4e0cc", 2)
    return picture


def draw_sign(pen, label, x, y, radius):
    def shape(sides, share, colour, turn=0):
        pen.regular_polygon((x, y, radius * share), sides, turn, colour)

    def stroke(left, top, right, bottom, colour):
        pen.rectangle(list(np.multiply((left, top, right, bottom), radius) + [x, y] * 2), colour)

    stroke(-0.07, 0, 0.07, 4, "#80868e")
    name = NAMES[label]
    if name in ("yield", "warning"):
        shape(3, 1.15, RED, 180 * (name == "yield"))
        shape(3, 0.72, WHITE, 180 * (name == "yield"))
        if name == "warning":
            stroke(-0.06, -0.35, 0.06, 0.22, "#222222")
    elif name == "priority":
        shape(4, 1, WHITE, 45)
        shape(4, 0.68, YELLOW, 45)
    else:
        shape(8 if name == "stop" else 40, 1, WHITE)
        shape(8 if name == "stop" else 40, 0.9, BLUE if name == "ahead only" else RED)
        if name == "ahead only":
            stroke(-0.12, -0.2, 0.12, 0.6, WHITE)
            pen.regular_polygon((x, y - radius / 4, radius * 0.42), 3, 0, WHITE)
        elif name == "no entry":
            stroke(-0.65, -0.15, 0.65, 0.15, WHITE)


def make_truth(random, folder):
    """The labels as saved, with some mistakes, and the signs that are really there."""
    images, annotations, signs = [], [], []
    for id_ in range(1, 121):
        weather = str(random.choice(list(SKIES)))
        picture = draw_landscape(random, weather)
        for column in random.permutation(4)[: random.integers(2, 5)]:
            label, radius = int(random.integers(len(NAMES))), random.uniform(14, 40)
            x, y = 60 + 120 * column + random.uniform(-15, 15), random.uniform(140, 200)
            draw_sign(ImageDraw.Draw(picture), label, x, y, radius)
            box = [x - radius, y - radius, 2 * radius, 2 * radius]
            signs.append((id_, label, box, DIFFICULTY[weather]))
            if (luck := random.random()) > 0.01:
                label = LOOKS_LIKE[label] if luck < 0.025 else label
                record = {"image_id": id_, "category_id": label, "bbox": box}
                annotations.append({"id": len(signs), "area": box[2] * box[3], **record})
        if weather == "fog":
            picture = Image.blend(picture, Image.new("RGB", picture.size, "#d0d4d8"), 0.4)
        picture.filter(ImageFilter.GaussianBlur(0.6)).save(folder / f"{id_:03}.jpg", quality=92)
        size = {"width": WIDTH, "height": HEIGHT}
        images.append({"id": id_, "file_name": f"{id_:03}.jpg", "weather": weather, **size})
    categories = [{"id": at, "name": name} for at, name in enumerate(NAMES)]
    return {"images": images, "annotations": annotations, "categories": categories}, signs


def detect(random, signs, clumsiness):
    results = []
    for image, label, box, difficulty in signs:
        trouble = clumsiness * difficulty
        for attempt in range(0 if random.random() < 0.04 * trouble else 1 + random.poisson(0.15)):
            guess = LOOKS_LIKE[label] if random.random() < 0.06 * trouble else label
            error = 0.2 if random.random() < 0.1 * trouble else 0.04
            moved = np.abs(box + random.normal(0, error * box[2], 4))
            is_good = guess == label and error < 0.1 and not attempt
            results.append((image, guess, moved, random.beta(6 if is_good else 2.5, 2)))
        if random.random() < 0.15 * trouble:
            place = [*random.uniform((0, 170), (430, 220)), *random.uniform(25, 45, 2)]
            results.append((image, int(random.integers(len(NAMES))), place, random.beta(1.5, 4)))
    return [
        {"image_id": image, "category_id": label, "bbox": list(box), "score": score}
        for image, label, box, score in results
    ]


def main(folder):
    random, pictures = np.random.default_rng(0), folder / "pictures"
    pictures.mkdir(parents=True, exist_ok=True)
    truth, signs = make_truth(random, pictures)
    (folder / "truth.json").write_text(json.dumps(truth))
    old, new = (boxscore.evaluate(truth, detect(random, signs, each)) for each in (1, 0.5))
    old.write_report(folder / "report.html", images=pictures, slices="weather")
    boxscore.compare(new, old).write_report(
        folder / "comparison.html", images=pictures, slices="weather", names=("new", "old")
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
