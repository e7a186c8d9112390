"""What an installed wheel holds."""

from importlib import metadata
from pathlib import Path

import pytest

import boxscore

SOURCE = Path(__file__).resolve().parents[1] / "python/boxscore"
INSTALLED = Path(boxscore.__file__).resolve().parent

pytestmark = pytest.mark.skipif(INSTALLED == SOURCE, reason="boxscore is not from a wheel")


def test_every_file_of_the_package_is_installed():
    files = [path for path in SOURCE.rglob("*") if path.is_file()]
    names = [path.relative_to(SOURCE) for path in files if path.suffix not in (".pyc", ".so")]
    assert Path("py.typed") in names
    assert [name for name in names if not (INSTALLED / name).is_file()] == []


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("LICENSE", "MIT License"),
        ("pybind11.txt", "Wenzel Jakob"),
        ("simdjson.txt", "TERMS AND CONDITIONS FOR USE, REPRODUCTION, AND DISTRIBUTION"),
        ("simdjson.txt", "Idiap Research Institute"),
    ],
)
def test_licence_notices(name, words):
    assert words in metadata.distribution("boxscore").read_text(f"licenses/{name}")
