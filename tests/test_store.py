import errno
import io
import os
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from foreload import store
from foreload.atomic import locked
from foreload.data.options import ReadOptions
from foreload.errors import ModelFileError, WriteError
from foreload.forecasting.config.settings import Settings
from foreload.forecasting.model import persistence
from foreload.serialization import rename

DOCUMENT = {
    "text": "Süd",
    "nested": [{"grid": np.arange(6.0).reshape(2, 3).T}, np.array(2.5), None, np.float32(1)],
    "flags": np.array([True, False]),
    "empty": np.zeros((0, 3), dtype=np.int16),
}


@pytest.fixture
def path(tmp_path):
    store.write(tmp_path / "model", "forecaster", [("../a", DOCUMENT), ("", np.arange(3))])
    return tmp_path / "model"


def read(path, name="../a"):
    with store.Archive(path, "forecaster") as archive:
        return archive.read(name)


def replace_member(path, member, content):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in (members | {member: content}).items():
            archive.writestr(name, data)


def test_documents_read_back_equal_and_save_to_the_same_bytes(path):
    np.testing.assert_equal(read(path), DOCUMENT)
    assert read(path)["empty"].dtype == np.int16
    before = path.read_bytes()
    with store.Archive(path, store.kind_of(path)) as archive:
        parts = [(name, archive.read(name)) for name in archive.names]
    store.write(path, "forecaster", parts)
    assert path.read_bytes() == before


def test_a_full_disk_leaves_the_old_file(path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(WriteError, match="No space left"):
        store.write(path, "forecaster", [("b", 1)])
    assert list(path.parent.iterdir()) == [path]
    np.testing.assert_equal(read(path), DOCUMENT)


def test_a_private_file_stays_private(path):
    path.chmod(0o600)
    store.write(path, "forecaster", [])
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_changed_byte_is_harmless_or_named(path):
    whole, refused = path.read_bytes(), 0
    for at in range(0, len(whole), 3):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            np.testing.assert_equal(read(path), DOCUMENT)
        except ModelFileError:
            refused += 1
    assert refused > 100


def test_wrong_files_are_refused_by_name(path, monkeypatch):
    with pytest.raises(ModelFileError, match="kind 'forecaster'"):
        store.Archive(path, "table")
    with pytest.raises(ModelFileError, match="Cannot open"):
        store.kind_of(path.with_name("absent"))
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}] * 7))
    replace_member(path, "0/0.npy", pickled.getvalue())
    with pytest.raises(ModelFileError, match="damaged"):
        read(path)
    monkeypatch.setattr(store, "MAX_INFLATION", 10_000)
    replace_member(path, "0/0.npy", bytes(100_000))
    with pytest.raises(ModelFileError, match="unpacks to far more"):
        read(path)
    replace_member(path, "manifest.json", '{"format_version": 99}')
    with pytest.raises(ModelFileError, match="version 99, from a newer release"):
        read(path)


def test_the_lock_loses_no_update(path):
    def count(_):
        with locked(path):
            store.write(path, "forecaster", [("", read(path, "") + 1)])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, range(8)))
    assert read(path, "")[0] == 8


def test_a_renamed_setting_takes_one_line_of_migration(monkeypatch):
    header = persistence.Header(Settings(horizon="36h"), ReadOptions())
    old = header.to_document() | {"format": 1}
    old["settings"]["ahead"] = old["settings"].pop("horizon")
    monkeypatch.setitem(persistence.HEADER_MIGRATIONS, 1, [rename("settings.ahead", "horizon")])
    assert persistence.Header.from_document(old) == header
