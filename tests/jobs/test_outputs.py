import errno
import os
from pathlib import Path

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


@pytest.mark.parametrize("links", [True, False])
def test_files_are_put_back_if_a_later_one_cannot_be_replaced(links, tmp_path, monkeypatch):
    def no_links(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    if not links:
        monkeypatch.setattr(os, "link", no_links)
    blocked, new, model = (tmp_path / name for name in ("forecast.csv", "new.csv", "model.bin"))
    model.write_text("earlier")
    model.chmod(0o640)
    mode = model.stat().st_mode
    # A folder takes the first file's place, after that has been checked.
    with pytest.raises(InputError, match=r"forecast\.csv.*unchanged"):
        write_together({blocked: "new", new: lambda _: blocked.mkdir(), model: "new"})
    assert set(tmp_path.iterdir()) == {blocked, model}
    assert (model.read_text(), model.stat().st_mode) == ("earlier", mode)
    write_together({new: "new", model: "new"})
    assert set(tmp_path.iterdir()) == {blocked, new, model} and model.read_text() == "new"


def test_a_file_that_cannot_be_put_back_is_named_and_its_earlier_content_kept(
    tmp_path, monkeypatch
):
    table, model, replace = tmp_path / "forecast.csv", tmp_path / "model.bin", Path.replace
    model.write_text("earlier")

    def only_once(draft, target):
        if model.read_text() == "new":
            raise OSError(errno.EIO, "Input/output error")
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", only_once)
    with pytest.raises(InputError, match=r"model\.bin is new") as caught:
        write_together({table: "new", model: "new"})
    (kept,) = set(tmp_path.iterdir()) - {model}
    assert kept.read_text() == "earlier" and kept.name in str(caught.value)
