import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


def test_the_library_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.S)
    exec("\n".join(examples), {})
    assert (tmp_path / "billboard.png").is_file()
    assert (tmp_path / "out/photo.png").is_file()


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
