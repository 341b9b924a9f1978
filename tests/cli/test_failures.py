import shlex

import pytest

from foreload.cli.failures import command_with, report_failure
from foreload.errors import InputError


def test_the_command_to_paste_replaces_options_and_survives_a_shell():
    words = ["forecast", "my file.csv", "--target", "a", "--decimal=.", "--out", "out"]
    suggested = {"target": ["Last (MW)", "$(x); 'y'"], "decimal": ",", "cumulative": True}
    assert shlex.split(command_with(words, suggested)) == [
        *("foreload", "forecast", "my file.csv", "--out", "out", "--target", "Last (MW)"),
        *("--target", "$(x); 'y'", "--decimal", ",", "--cumulative"),
    ]


@pytest.mark.parametrize(
    "word",
    [
        "postgresql://me:s3cret@db/meters",
        "postgresql://me:s3@cret'@db/meters",
        "--weather=postgresql://me:s3cret@db/meters",
        "me:s3cret@db/meters",
        "postgresql://db/meters?user=me&password=s3cret",
    ],
)
def test_a_password_is_never_shown(word, capsys):
    report_failure(InputError(f"Cannot use {word}.", {"query": "select 1"}), ["inspect", word])
    message = capsys.readouterr().err
    assert "s3" not in message and "cret" not in message and "db/meters" in message


def test_a_missing_output_folder_ends_in_a_command_to_paste(cli):
    assert cli("forecast", "a.csv", status=2).stderr.endswith("foreload forecast a.csv --out out\n")


def test_a_usage_error_hides_the_password_too(cli):
    assert "s3cret" not in cli("models", "sqlite://me:s3cret@/meters", status=2).stderr


@pytest.mark.parametrize(
    ("error", "status"),
    [(PermissionError(13, "Permission denied", "out"), 2), (MemoryError(), 2), (KeyError("x"), 1)],
)
def test_no_error_gives_a_traceback(error, status, capsys, monkeypatch):
    monkeypatch.delenv("FORELOAD_DEBUG", raising=False)
    assert report_failure(error, ["forecast"]) == status
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("Error: ")


def test_a_name_cannot_control_the_terminal(capsys):
    report_failure(InputError("No column \x1b]0;title\x07."), ["forecast"])
    assert not {"\x1b", "\x07"} & set(capsys.readouterr().err)


def test_on_windows_the_command_has_double_quotes(monkeypatch):
    monkeypatch.setattr("sys.platform", "win32")
    command = command_with(["inspect", r"C:\data\a.csv"], {"target": "Use (kWh)", "sum": "a,b"})
    assert command == r'foreload inspect C:\data\a.csv --target "Use (kWh)" --sum "a,b"'
