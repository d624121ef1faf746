import numpy as np
import pytest

from steerproof.errors import InputError
from steerproof.physical.comparing import paired_frames
from steerproof.physical.matching import match_frames
from steerproof.physical.recordings import read_recordings
from steerproof.scenes.scene import Scene
from steerproof.world.road import Pose, Road

HEADER = "condition,route,role,file\n"


def test_a_spreadsheets_sheet_reads_like_a_clean_one(tmp_path):
    clean, saved = tmp_path / "clean.csv", tmp_path / "saved.csv"
    clean.write_text(HEADER + "low_sun,1,white,day/A.mp4\nlow_sun,1,colours,b.mp4\n")
    saved.write_text(
        "Track day\r\nFile;Role;Route;Condition;Board\r\n"
        "day\\A.mp4;White ;1;Low sun;\r\n;;;;\r\nb.mp4;COLORS;1;low sun;\r\n"
    )
    assert read_recordings(saved) == read_recordings(clean)
    assert read_recordings(clean)[0].file == tmp_path / "day/A.mp4"


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("", "lists 0 recordings"),
        ("sun,a,whit,a.mp4", "line 2: role"),
        ("sun,a,white,", "line 2: file is empty"),
        ("../sun,a,white,a.mp4", "line 2: condition"),
        ("sun,a,white,a.mp4\nSun,a,white,b.mp4", "lines 2 and 3"),
        ("sun,a,white,a.mp4\ndusk,a,gold,b.mp4", "'dusk' has no drive with the role white"),
        ("sun,a,white,a.mp4\nsun,a,blank,b.mp4\nsun,b,left,c.mp4", "line 4: no blank drive"),
    ],
)
def test_a_wrong_sheet_is_refused_with_its_line(tmp_path, rows, cause):
    (tmp_path / "sheet.csv").write_text(HEADER + rows)
    with pytest.raises(InputError, match=cause):
        read_recordings(tmp_path / "sheet.csv")


def corners(places, offset=0.0):
    return np.array([Road().board_corners(Pose(along, offset)) for along in places])


def test_frames_are_matched_by_place_whatever_the_speeds():
    slow, uneven = np.arange(-24, -10, 0.2), -30 + 20 * np.linspace(0, 1, 25) ** 2
    own, partners = match_frames(corners(uneven), corners(slow))
    inside = uneven[own] >= -24
    assert inside.sum() == (uneven >= -24).sum()
    assert np.abs(uneven[own] - slow[partners])[inside].max() <= 0.2 + 1e-9
    assert uneven[own].min() > -26  # the blank drive had not yet begun


def test_a_drive_on_another_line_is_refused(tmp_path):
    places = np.arange(-30, -10)
    frames, zeros = [np.zeros((240, 320, 3), "u1")] * len(places), np.zeros(len(places))
    test, blank = (Scene("", places, frames, corners(places, offset)) for offset in (1.0, 0.0))
    with pytest.raises(InputError, match="same line"):
        paired_frames(test, blank, zeros, zeros, tmp_path)
