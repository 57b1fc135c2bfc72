import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from passerby_shared.spreadsheet import csv_text


@given(st.lists(st.text("=+-@ \t\r\n,;\"'aé"), min_size=1))
def test_text_comes_back_whole_and_never_as_a_formula(cells):
    [row] = csv.reader(io.StringIO(csv_text([cells]), newline=""))
    for cell, read in zip(cells, row, strict=True):
        assert read in (cell, f"'{cell}")
        assert not read.lstrip().startswith(tuple("=+-@"))


def test_numbers_stay_numbers():
    assert csv_text([[-1, 0.5, "door"]]) == '-1,0.5,"door"\r\n'
