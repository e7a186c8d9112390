"""The `python` blocks of each page run in order, and hold their own assertions."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def snippets(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))] if snippets(page)
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {}
    for snippet in snippets(page):
        if "torch" in snippet:
            pytest.importorskip("torchmetrics")
        exec(compile(snippet, str(page), "exec"), names)
