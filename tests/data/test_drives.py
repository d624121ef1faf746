import numpy as np
import pytest
import yaml

from steerproof.data.drives import read_drive
from steerproof.errors import InputError
from steerproof.images import write_image
from steerproof.sheets import read_sheet
from steerproof.workflow.launching import WORKFLOW

STAMPS = ["1479425441182877835", "1479425441182877836"]  # one apart, which a float would lose


def make(folder, frames, **sheets):
    for name in frames:
        write_image(folder / name, np.zeros((6, 8, 3), "u1"))
    for name, text in sheets.items():
        (folder / ".".join(name.rsplit("_", 1))).write_text(text)
    return folder


@pytest.mark.parametrize(
    "text",
    [
        "frame_id,steering_angle,public\n{0},0.5,0\n{1},-0.25,1\n",
        "My drive\n\nFrame_ID;Steering Angle\n{1};-0,25\n;\n{0};0,5\n",
    ],
)
def test_udacity_radians_become_degrees(tmp_path, text):
    frames = [f"center/{stamp}.jpg" for stamp in STAMPS]
    drive = read_drive(make(tmp_path, frames, a_csv=text.format(*STAMPS), final_example_csv="x"))
    assert drive.names == STAMPS
    assert drive.degrees == pytest.approx([28.64789, -14.32394])
    assert drive.describe("a lane") == "2 frames of a lane at 8×6"


def test_interpolated_csv_gives_the_centre_camera_only(tmp_path):
    rows = ["index,timestamp,width,height,frame_id,filename,angle,torque,speed,lat,long,alt"]
    for camera, frame, angle in ("left", 1, 0.3), ("center", 2, 0.1), ("right", 3, 0.3):
        rows.append(f"0,{frame},640,480,{camera}_camera,{camera}/{frame}.jpg,{angle},0,0,0,0,0")
    make(tmp_path, ["center/2.jpg"], interpolated_csv="\n".join(rows), gps_csv="")
    drive = read_drive(tmp_path)
    assert (drive.names, drive.degrees) == (["2"], pytest.approx([5.729578]))


@pytest.mark.parametrize("place", ["", "data/"])
def test_sully_chen_steers_the_other_way(tmp_path, place):
    text = "10.jpg -4.5,2018-07-01 17:09:44:912\r\n\r\n2.jpg 90.0\r\n"
    drive = read_drive(make(tmp_path, [f"{place}2.jpg", f"{place}10.jpg"], data_txt=text))
    assert (drive.names, list(drive.degrees)) == (["2", "10"], [-90, 4.5])


@pytest.mark.parametrize(
    ("sheets", "cause"),
    [
        ({}, "not a drive"),
        ({"final_example_csv": "frame_id,steering_angle\n1,0"}, "false angles"),
        ({"a_csv": "", "b_csv": ""}, "keep one CSV file"),
        ({"a_csv": "frame_id,steering_angle\n"}, "labels 0 frames"),
        ({"a_csv": "frame_id,steering_angle\n1,0\n2,0"}, "line 3: frame '2' is not in"),
        ({"a_csv": "frame_id,steering_angle\n1,0\n1,0"}, "labelled twice"),
        ({"a_csv": "frame_id,steering_angle\n1,NaN"}, "not a finite number"),
        ({"a_csv": "frame_id,steering_angle\n1,45"}, "check the unit"),
        ({"data_txt": "1.jpg"}, "line 1 is not a frame and its angle"),
    ],
)
def test_bad_drives_are_refused(tmp_path, sheets, cause):
    with pytest.raises(InputError, match=cause):
        read_drive(make(tmp_path, ["1.jpg"], **sheets))


def test_even_stretches_hold_out_a_fifth(tmp_path):
    text = "\n".join(f"{i}.png 0" for i in range(50))
    drive = read_drive(make(tmp_path, [f"{i}.png" for i in range(50)], data_txt=text))
    held = drive.select(drive.within(drive.even_stretches()))
    assert list(map(int, held.names)) == [4, 5, 14, 15, 24, 25, 34, 35, 44, 45]
    for stretch, cause in (("7", "3"), "backwards"), (("7", "50"), "not one of its frames"):
        with pytest.raises(InputError, match=cause):
            drive.within([stretch])


def test_the_udacity_scenes_are_held_out_with_a_margin():
    catalogue = yaml.safe_load((WORKFLOW / "config/catalogue/models.yaml").read_bytes())
    stretches = np.array(catalogue["catalogue"]["drives"]["udacity"]["held_out"], int)
    files, second = list((WORKFLOW / "resources/corners").glob("udacity_*.csv")), 10**9
    assert len(files) == 4
    for file in files:
        times = [int(name.removesuffix(".jpg")) for name in read_sheet(file, ["frame"]).frame]
        assert any(a + second < min(times) and max(times) < b - second for a, b in stretches)


def test_the_real_udacity_drive(shared):
    drive = read_drive(shared / "data/udacity")
    assert len(drive) == 5614
    assert drive.degrees[0] == pytest.approx(np.degrees(-0.0169280299332))
