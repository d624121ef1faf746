import numpy as np
import pytest
from PIL import Image

from steerproof import images
from steerproof.errors import InputError
from steerproof.images import image_shape, list_images, read_image, write_image

PICTURE = np.random.default_rng(0).integers(0, 256, (12, 20, 3), "u1")


def test_png_keeps_every_value_and_the_channel_order(tmp_path):
    write_image(tmp_path / "new/ä b.png", PICTURE)
    assert (np.array(Image.open(tmp_path / "new/ä b.png")) == PICTURE).all()
    assert (read_image(tmp_path / "new/ä b.png") == PICTURE).all()


def test_images_are_listed_in_natural_order(tmp_path):
    for name in ("10.jpg", "2.JPG", "1.png", "._1.png", "notes.txt"):
        (tmp_path / name).touch()
    assert [file.name for file in list_images(tmp_path)] == ["1.png", "2.JPG", "10.jpg"]


@pytest.mark.parametrize("depth", [1, 257])
def test_grey_of_8_or_16_bits_becomes_rgb(tmp_path, depth):
    grey = PICTURE[..., 0]
    Image.fromarray(grey if depth == 1 else grey.astype("u2") * depth).save(tmp_path / "a.png")
    assert (read_image(tmp_path / "a.png") == grey[..., None]).all()


def test_16_bit_colour_is_scaled(tmp_path):
    write_image(tmp_path / "a.png", PICTURE.astype("u2") * 257)
    assert (read_image(tmp_path / "a.png") == PICTURE).all()


def test_transparent_pixels_are_paper(tmp_path):
    Image.fromarray(np.uint8([[[9, 9, 9, 0], [9, 8, 7, 255]]])).save(tmp_path / "a.png")
    assert read_image(tmp_path / "a.png").tolist() == [[[255, 255, 255], [9, 8, 7]]]


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "webp"])
def test_exif_rotation_is_applied(tmp_path, suffix):
    upright = np.zeros((32, 16, 3), "u1")
    upright[:16] = 255
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(upright)).save(file := tmp_path / f"a.{suffix}", exif=exif)
    assert image_shape(file) == (32, 16)
    assert abs(read_image(file) - upright.astype(int)).mean() < 3


@pytest.mark.parametrize("suffix", ["png", "jpg"])
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "is empty"),
        (lambda data: data[: len(data) * 4 // 5], "truncated"),
        (lambda data: b"<html>", "is not a PNG"),
    ],
)
def test_damaged_images_are_refused_by_name(tmp_path, suffix, damage, cause):
    write_image(file := tmp_path / f"a.{suffix}", PICTURE)
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(InputError, match=f"a.{suffix}: .*{cause}"):
        read_image(file)


def test_an_image_past_the_limit_is_refused(tmp_path, monkeypatch):
    write_image(tmp_path / "a.png", PICTURE)
    monkeypatch.setattr(images, "MAX_PIXELS", 100)
    with pytest.raises(InputError, match="limit"):
        read_image(tmp_path / "a.png")
