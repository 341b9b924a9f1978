"""The command line: parses a command and presents the answer."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence

from foreload.cli.commands import application
from foreload.cli.failures import report_failure
from foreload.cli.output import RENAMED

# At Python's default, a fifth of a short run goes on searching imported modules for garbage.
OBJECTS_PER_COLLECTION = 50_000


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    words = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if arguments is None:
        _prepare_process()
    RENAMED.set({"start": "from", "end": "to"} if words[0] == "backtest" else None)
    try:
        return application(words[0])(words, prog_name="foreload", standalone_mode=False) or 0
    except Exception as error:
        return report_failure(error, words)


def _prepare_process() -> None:
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)  # The system frees memory faster than a last collection does.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Cron's locale may lack "³".
