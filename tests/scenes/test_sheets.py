import pytest

from steerproof.errors import InputError
from steerproof.sheets import read_sheet


def read(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    return read_sheet(tmp_path / "a.csv", ["name", "tl_x"], numbers=["tl_x"])


@pytest.mark.parametrize(
    "text",
    [
        "name,tl_x\n007,1132.5\nb,-2\n",
        "\ufeffName;TL X\r\n007;1132,5\r\n;\r\nb;-2\r\n",
        "Drive 3, centre lane\n\nTL_X\tother\tNAME\n1.132,5\tx\t007\n−2\t\tb",
        'sep=,\n name , tl_x ,\n"007","1,132.5",\n# second\n b , -2 ,\n',
    ],
)
def test_saved_forms_read_alike(tmp_path, text):
    assert read(tmp_path, text)[["name", "tl_x"]].values.tolist() == [["007", 1132.5], ["b", -2]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("name,x\na,1", r"column\(s\) tl_x"),
        ("name,tl_x\na,1\n\nb,NaN", "line 4: tl_x is 'NaN'"),
        ("name,tl_x\na", "line 2: tl_x is empty"),
        ("name,tl_x\na,1,5", "line 2 has more cells"),
        ("name;tl_x\na;1,234", "ambiguous"),
        ("name,tl_x,TL X\na,1,2", "two columns"),
    ],
)
def test_bad_sheets_name_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)
