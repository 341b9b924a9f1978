"""The benchmarks reach into internal modules, so a renaming there must not leave them behind."""

import re
from pathlib import Path

SCRIPTS = sorted((Path(__file__).parents[1] / "benchmarks").rglob("*.py"))
IMPORT = re.compile(r"^\s*(from foreload[\w.]* import (?:\([^)]*\)|.*))", re.MULTILINE)


def test_what_the_benchmarks_import_exists():
    texts = (script.read_text(encoding="utf-8") for script in SCRIPTS)
    statements = {statement for text in texts for statement in IMPORT.findall(text)}
    assert statements
    for statement in sorted(statements):
        exec(statement, {})
