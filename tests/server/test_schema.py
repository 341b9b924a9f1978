"""Requests generated from the OpenAPI schema bring no 5xx answer."""

import subprocess
import sys

import pytest

# Without these, nearly every request would end at "no such model" or "not a time".
CONFIG = """
hooks = "hooks"

[dictionaries.times]
values = ["2025-05-31T06:00", "2025-06-01", "2025-05-20T00:00Z", "1800-01-01", "2025-09-01"]

[parameters]
"path.name" = "{name}"
"query.now" = {{ dictionary = "times", probability = 0.5 }}
"""
# In the analyses' forms the generator fails on its own type for bytes, so their files are text.
TEXT_FILES = """
import schemathesis
from hypothesis import strategies

schemathesis.openapi.format("binary", strategies.text())
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "paths"),
    [
        ("feeder", "^(?!.*(predictions|train|learn|routine|rename|copy|deleted|analyses|name}$))"),
        ("feeder", "analyses"),
        ("feeder", "routine|rename|copy|deleted|changes"),  # Apart, as they may take it away.
        ("pumps", "predictions"),
        ("new", "train|learn"),
    ],
)
def test_generated_requests(listen, tmp_path, name, paths):
    (tmp_path / "schemathesis.toml").write_text(CONFIG.format(name=name))
    (tmp_path / "hooks.py").write_text(TEXT_FILES if paths == "analyses" else "")
    options = {
        "--checks": "not_a_server_error,response_schema_conformance,content_type_conformance",
        "--include-path-regex": paths,
        "--phases": "examples,fuzzing",
        "--max-examples": "25",
        "--seed": "1",
        "--max-redirects": "0",
        "--request-timeout": "120",
        "--generation-database": "none",
        "--suppress-health-check": "all",
    }
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{listen()}/openapi.json"]
    command += [word for option in options.items() for word in option]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
