import shutil
from dataclasses import replace

import numpy as np
import pytest

from steerproof.errors import InputError
from steerproof.images import read_image, write_image
from steerproof.scenes import frames
from steerproof.scenes.importing import import_scene
from steerproof.scenes.reading import read_scene
from steerproof.scenes.scene import Appearance, Scene
from steerproof.scenes.writing import write_scene

HEADER = "frame,tl_x,tl_y,tr_x,tr_y,br_x,br_y,bl_x,bl_y\n"
BOARD = "10,10,40,10,40,30,10,30"


@pytest.fixture
def scene():
    rng = np.random.default_rng(0)
    corners = np.array([[10, 10], [40, 11], [40, 30], [10, 29]]) + np.arange(5).reshape(5, 1, 1) / 4
    names = [f"{number}.png" for number in (1, 2, 10, 11, 100)]
    return Scene("drive", names, list(rng.integers(0, 256, (5, 48, 64, 3), "u1")), corners)


@pytest.fixture
def folder(scene, tmp_path):
    write_scene(scene, tmp_path / "drive")
    return tmp_path / "drive"


def test_a_scene_comes_back_as_it_was_written(scene, tmp_path):
    rng = np.random.default_rng(1)
    look = Appearance(rng.random((5, 3)), rng.random((5, 3)), 1.3, rng.random((3, 3)))
    (tmp_path / "mine.txt").write_text("keep")
    write_scene(replace(scene, appearance=look, notes=("a note",)), tmp_path)
    back = read_scene(tmp_path)
    assert (back.frame_names, back.notes) == (scene.frame_names, ("a note",))
    assert np.array_equal(list(back.frames), scene.frames)
    assert np.array_equal(back.corners, scene.corners)
    assert all(
        np.array_equal(value, vars(look)[key]) for key, value in vars(back.appearance).items()
    )
    assert (tmp_path / "mine.txt").read_text() == "keep"

    (tmp_path / "corners.csv").write_text(f"{HEADER}11.png,{BOARD}")
    assert np.array_equal(read_scene(tmp_path).appearance.gain, look.gain[[3]])


def test_frames_without_a_board_are_left_out_and_counted(folder):
    rows = f"100.png,{BOARD}\n2.PNG,{BOARD}\n10.png,,,,,,,,\n11.png,80,10,110,10,110,30,80,30"
    (folder / "corners.csv").write_text(HEADER + rows)
    scene = read_scene(folder)
    assert scene.frame_names == ["2.png", "100.png"]
    assert scene.notes == (
        "left out as unlabelled: 2 frames (1.png, 10.png)",
        "left out as outside the picture: 1 frame (11.png)",
    )


def test_a_crossed_quadrilateral_is_put_in_order(folder):
    (folder / "corners.csv").write_text(HEADER + "1.png,10,10,40,10,10,30,40,30")
    scene = read_scene(folder)
    assert scene.corners.tolist() == [[[10, 10], [40, 10], [40, 30], [10, 30]]]
    assert "crossed" in scene.notes[-1]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("", "labels no frame"),
        (f"7.png,{BOARD}", "7.png, which is not among the 5 frames"),
        (f"1.png,{BOARD}\n1.png,{BOARD}", "labelled twice"),
        ("1.png,10,10,20,10,30,10,40,10", "flat or dented"),
        ("1.png,10,10,40,10,15,15,10,30", "flat or dented"),
        ("1.png,10,10,10,10,10,10,10,10", "flat or dented"),
        ("1.png,10,10,40,nan,40,30,10,30", "line 2: tr_y is 'nan'"),
        ("1.png,110,10,140,10,140,30,110,30", "outside the picture in every frame"),
    ],
)
def test_bad_labels_are_refused(folder, rows, cause):
    (folder / "corners.csv").write_text(HEADER + rows)
    with pytest.raises(InputError, match=f"corners.csv: .*{cause}"):
        read_scene(folder)


def test_frames_of_mixed_size_are_refused(folder):
    write_image(folder / "10.png", np.zeros((50, 64, 3), "u1"))
    with pytest.raises(InputError, match=r"10\.png: is 64×50 but 1\.png is 64×48"):
        read_scene(folder)


@pytest.mark.parametrize(("memory", "at_first", "in_all"), [(10**6, 5, 5), (10**4, 0, 10)])
def test_only_short_scenes_stay_in_memory(folder, monkeypatch, memory, at_first, in_all):
    decoded = []
    monkeypatch.setattr(frames, "MEMORY_BYTES", memory)
    monkeypatch.setattr(frames, "read_image", lambda file: decoded.append(file) or read_image(file))
    scene = read_scene(folder)
    assert len(decoded) == at_first
    assert len([*scene.frames, *scene.frames]) == 10
    assert len(decoded) == in_all


@pytest.mark.parametrize("name", ["kitti_straight2", "udacity_straight1"])
def test_import_keeps_the_frames_bytes_and_the_notes(shared, tmp_path, name):
    source = shared / "data/scenes" / name
    import_scene(source, tmp_path)
    original, imported = read_scene(source), read_scene(tmp_path)
    assert imported.notes == original.notes
    assert imported.corners == pytest.approx(original.corners, abs=1e-4)
    first = imported.frame_names[0]
    assert (tmp_path / first).read_bytes() == (source / first).read_bytes()


def test_labels_may_lie_elsewhere(folder, scene, tmp_path):
    shutil.move(folder / "corners.csv", tmp_path / "mine.csv")
    with pytest.raises(InputError, match="holds no labels"):
        read_scene(folder)
    import_scene(folder, tmp_path / "out", tmp_path / "mine.csv")
    assert np.array_equal(read_scene(tmp_path / "out").corners, scene.corners)
