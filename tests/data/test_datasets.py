import io
import tarfile
from zipfile import ZipFile

import numpy as np

from steerproof.data.datasets import convert_cifar10, convert_gtsrb, write_digits


def test_digits_are_split_evenly_and_apart(tmp_path):
    write_digits(tmp_path / "digits.npz", seed=1)
    data = np.load(tmp_path / "digits.npz")
    assert (data["x_train"].shape, data["x_train"].dtype) == ((4000, 28, 28), np.uint8)
    assert list(np.bincount(data["y_test"])) == [100] * 10
    assert len(set(data["y_test"][:20])) > 3  # the source is sorted by class
    assert not {x.tobytes() for x in data["x_test"]} & {x.tobytes() for x in data["x_train"]}
    ink = [data["x_test"][data["y_test"] == digit].mean() for digit in range(10)]
    assert np.argmin(ink) == 1


def test_cifar_planes_become_channels(tmp_path):
    names = ["test_batch", *(f"data_batch_{i}" for i in (3, 1, 5, 2, 4))]
    with tarfile.open(tmp_path / "cifar.tar.gz", "w:gz") as tar:
        for name in names:
            record = bytearray(3073)
            record[0] = 9 if name == "test_batch" else int(name[-1])
            record[1 + 2 * 1024 + 32 * 3 + 7] = 200  # blue, row 3, column 7
            member = tarfile.TarInfo(f"cifar-10-batches-bin/{name}.bin")
            member.size = len(record)
            tar.addfile(member, io.BytesIO(record))
    convert_cifar10(tmp_path / "cifar.tar.gz", tmp_path / "cifar10.npz")
    data = np.load(tmp_path / "cifar10.npz")
    assert (list(data["y_train"]), list(data["y_test"])) == ([1, 2, 3, 4, 5], [9])
    assert np.argwhere(data["x_test"]).tolist() == [[0, 3, 7, 2]]


def test_gtsrb_classes_come_from_folders_and_the_sheet(tmp_path):
    red = b"P6 40 50 255\n" + bytes([250, 0, 10]) * 2000
    archives = {
        "train": {f"GTSRB/Final_Training/Images/000{c}/00000_00001.ppm": red for c in ("42", "07")},
        "test": {"GTSRB/Final_Test/Images/00001.ppm": red, "GTSRB/Readme.txt": ""},
        "labels": {"GT-final_test.csv": "Filename;Width;ClassId\n00000.ppm;5;1\n00001.ppm;5;16\n"},
    }
    for name, members in archives.items():
        with ZipFile(tmp_path / name, "w") as archive:
            for path, content in members.items():
                archive.writestr(path, content)
    convert_gtsrb(*(tmp_path / name for name in archives), tmp_path / "gtsrb.npz")
    data = np.load(tmp_path / "gtsrb.npz")
    assert (list(data["y_train"]), list(data["y_test"])) == ([7, 42], [16])
    assert data["x_train"].shape == (2, 32, 32, 3)
    assert (data["x_test"] == [250, 0, 10]).all()
