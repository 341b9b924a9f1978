import numpy as np
import pandas as pd
from meter_files import file_of

from foreload.data.tables import read_table


def test_a_saved_sheet_becomes_typed_columns():
    rows = ["1,5;yes;red", "2.000,25;no;", "", "n/a;no;None", "3;yes;red"]
    frame = read_table(file_of("Survey", "", "size;passed;colour", rows, "Total;;"))
    np.testing.assert_array_equal(frame["size"], [1.5, 2000.25, np.nan, 3])
    assert list(frame["passed"]) == ["yes", "no", "no", "yes"]
    assert list(frame["colour"]) == ["red", None, "None", "red"]


def test_a_table_of_text_alone_has_its_header():
    frame = read_table(file_of("shape,class", "round,a", "flat,b", "round,b"))
    assert (list(frame.columns), len(frame)) == (["shape", "class"], 3)


def test_a_frame_keeps_every_row():
    frame = read_table(pd.DataFrame({"x": [1, None], "id": [1, 2]}), ignore="id")
    assert frame.shape == (2, 1)
