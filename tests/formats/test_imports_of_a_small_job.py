"""A small job spends most of its time importing, so it imports only the reader that it uses."""

import subprocess
import sys
from pathlib import Path

CODE = """
import sys, boxscore
boxscore.evaluate("examples/truth.json", "examples/detections.json")
print(*sys.modules)
"""


def test_two_json_files_import_no_other_reader_or_analysis():
    root = Path(__file__).parents[2]
    modules = subprocess.check_output([sys.executable, "-c", CODE], cwd=root, text=True).split()

    def within(package):
        return {name.split(".")[2] for name in modules if name.startswith(f"boxscore.{package}.")}

    assert within("formats") == {"arrays", "coco", "documents", "files", "format", "json_file"}
    assert within("analysis") == {"counts", "scored", "tabular"}
