import json
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("BOXSCORE_EXAMPLES", 60)),
    # Explaining a failure, after it has been shrunk, can take minutes.
    phases=[phase for phase in Phase if phase is not Phase.explain],
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def reference_data():
    folder = os.environ.get("BOXSCORE_REFERENCE_DATA")
    if not folder:
        pytest.skip("BOXSCORE_REFERENCE_DATA is not set")
    return Path(folder)


@pytest.fixture
def write(tmp_path):
    """Writes text, bytes or JSON under a temporary folder, and returns the path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def files(write):
    from scenes import coco_scene  # it needs pycocotools, which the packaging tests go without

    truth, results = coco_scene(3, images=14)
    return str(write("gt.json", truth)), str(write("dt.json", results))
