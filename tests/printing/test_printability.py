import numpy as np
import pytest

from steerproof.billboard.printability import nearest, read_palette, score
from steerproof.errors import InputError

RNG = np.random.default_rng(0)
BOARD = RNG.integers(0, 256, (30, 40, 3), "u1")


def test_nearest_agrees_with_brute_force():
    palette = read_palette(None)
    distances = np.linalg.norm(BOARD[:, :, None] - palette.astype(float), axis=3)
    assert (nearest(BOARD, palette) == palette[distances.argmin(axis=2)]).all()


def test_the_score_is_the_root_of_equation_5():
    palette = read_palette(None)[::40]
    equation = np.linalg.norm(BOARD[:, :, None] / 255 - palette / 255, axis=3).prod(axis=2).sum()
    assert score(BOARD, palette) ** len(palette) == pytest.approx(equation)


def test_the_score_is_zero_only_for_a_printable_board_even_with_a_huge_palette():
    palette = RNG.integers(100, 150, (4000, 3), "u1")
    printable = nearest(BOARD[:4], palette)
    assert score(printable, palette) == 0
    printable[0, 0] = 151
    assert 0 < score(printable, palette) < score(BOARD[:4], palette) < 2


@pytest.mark.parametrize("rows", ["0.1,0.5,1\n0,0,0", "0,0,256\n0,0,0", "1,2,3"])
def test_bad_palettes_are_refused(tmp_path, rows):
    (tmp_path / "p.csv").write_text("R,G,B\n" + rows)
    with pytest.raises(InputError, match=r"p\.csv: .*colours"):
        read_palette(tmp_path / "p.csv")
