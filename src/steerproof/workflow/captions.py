"""Captions for the HTML report. They hold measured counts, so each job writes its own."""

import re
from pathlib import Path
from typing import Any


def caption_text(wildcards: Any, output: Any) -> str:
    """The saved caption, escaped so that reStructuredText reads no markup into users' names."""
    file = Path(output.caption)
    return re.sub(r"([^\w\s]|_)", r"\\\1", file.read_text("utf-8")) if file.exists() else ""
