"""The job that brings a scene into a study."""

from pathlib import Path

from steerproof.progress import progress
from steerproof.scenes.reading import read_scene
from steerproof.scenes.writing import write_scene


def import_scene(folder: Path, out: Path, labels: Path | None = None) -> None:
    """Copies the frames that show the board, with repaired corners and notes on what was done."""
    scene = read_scene(folder, labels)
    for _ in progress(scene.frames, "checking frames"):  # a damaged one fails here, not hours on
        pass
    write_scene(scene, out)
