"""The command line: parses a command and presents the answer."""

import atexit
import ctypes
import gc
import io
import sys
from collections.abc import Sequence

from foreload.cli.commands import application
from foreload.cli.failures import report_failure
from foreload.cli.output import RENAMED

# At Python's default, a fifth of a short run goes on searching imported modules for garbage.
# The first search waits until they are all loaded.
OBJECTS_PER_COLLECTION, OBJECTS_IMPORTED = 50_000, 600_000
# glibc's M_MMAP_THRESHOLD and M_TRIM_THRESHOLD. At its defaults, the pages of temporary arrays go
# back to the system, and a twentieth of a run goes on faulting them in again. Larger arrays are
# still given back, as they would leave holes in the heap.
MALLOC_OPTIONS = {-3: 4 * 2**20, -1: 128 * 2**20}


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
    gc.set_threshold(OBJECTS_IMPORTED)
    gc.callbacks.append(lambda *_: gc.set_threshold(OBJECTS_PER_COLLECTION))
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        for option, size in MALLOC_OPTIONS.items():
            mallopt(option, size)
    atexit.register(gc.freeze)  # The system frees memory faster than a last collection does.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Cron's locale may lack "³".
