import errno

import pandas as pd
import pytest

from foreload.errors import InputError
from foreload.jobs.outputs import write_together


def test_no_file_is_replaced_unless_all_can_be_written(tmp_path):
    def full_disk(path):
        raise OSError(errno.ENOSPC, "No space left on device")

    table = tmp_path / "forecast.csv"
    table.write_text("earlier")
    with pytest.raises(InputError, match="No space"):
        write_together({table: pd.DataFrame({"a": [1]}), tmp_path / "model.foreload": full_disk})
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(table, "earlier")]
