"""A folder with a part for each of very many meters."""

import pandas as pd

import foreload
from foreload.data.sources import files


def test_a_few_meters_are_read_without_a_search_of_the_others(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MANY_PARTITIONS", 3)
    times = pd.date_range("2025-01-01", periods=48, freq="h")
    names = ["a", "b c", "d/e", "f"]
    parts = [pd.DataFrame({"time": times, "load": at, "series": n}) for at, n in enumerate(names)]
    pd.concat(parts).to_parquet(tmp_path, partition_cols=["series"], index=False)
    (tmp_path / "series=a" / "stray.bin").write_bytes(b"")
    data = foreload.read(tmp_path, series="series", only=["b c", "d/e"])
    assert {series.name: series.readings.mean() for series in data} == {"b c": 1, "d/e": 2}
    assert "skipped-files" not in [note.code for note in data.notes]
