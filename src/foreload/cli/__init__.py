"""The command line: parses a command and presents the answer."""

import io
import sys
from collections.abc import Sequence

from foreload.cli.commands import application
from foreload.cli.failures import report_failure


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    words = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Cron's locale may lack "³".
    try:
        return application(words[0])(words, prog_name="foreload", standalone_mode=False) or 0
    except Exception as error:
        return report_failure(error, words)
