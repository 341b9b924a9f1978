"""How a command ends when it cannot do its job: one message and an exit status."""

import os
import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import typer

from foreload.cli.output import abridged, note
from foreload.errors import ForeloadError
from foreload.notes import flag

INTERNAL_FAULT = 1
BAD_INPUT = 2
ALARM = 3
SOME_SERIES_FAILED = 4


def report_failure(error: Exception, words: Sequence[str]) -> int:
    """Explain an error that ended the command `words`, and return the exit status."""
    if os.environ.get("FORELOAD_DEBUG"):
        raise error
    status = BAD_INPUT
    if isinstance(error, ForeloadError):
        message = str(error)
        if error.suggested:
            message += f"\n\nTry:\n  {command_with(words, error.suggested)}"
    elif hasattr(error, "format_message"):  # A usage error, whose class depends on Typer's version.
        message = _usage_message(error, words)
    elif isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        message = f"{place}{error.strerror or error}. Check the path, its permissions and the disk."
    elif isinstance(error, MemoryError):
        message = "Out of memory. Use fewer series, a shorter history or a lower --jobs."
    else:
        status = INTERNAL_FAULT
        message = (
            f"Foreload failed unexpectedly ({type(error).__name__}: {error}). "
            "Please report it; FORELOAD_DEBUG=1 shows where it happened."
        )
    for word in words:  # The parser and the system quote what was typed.
        message = message.replace(word, hide_password(word))
    note(f"Error: {message}")
    return status


def exit_if_failed(failures: Mapping[str, str], heading: str = "Failed") -> None:
    """End a command whose results are written, if they lack some series."""
    if failures:
        note(*abridged([f"{heading}: {name}: {cause}" for name, cause in failures.items()]))
        raise typer.Exit(SOME_SERIES_FAILED)


def _usage_message(error: Any, words: Sequence[str]) -> str:
    message, parameter = error.format_message(), getattr(error, "param", None)
    if message.startswith("Missing option '--out'") and getattr(parameter, "metavar", "") == "DIR":
        command = command_with(words, {"out": "out"})
        return f"--out must name a folder for the results.\n\nTry:\n  {command}"
    command = getattr(getattr(error, "ctx", None), "command_path", "foreload")
    return f"{message}\n\nSee:\n  {command} --help"


def command_with(words: Sequence[str], suggested: Mapping[str, object]) -> str:
    """The command `words` for a shell, with the suggested options in place of any given.

    True is a flag, False its `--no-` form, None removes an option, and a list repeats it.
    """
    kept = list(words)
    added: list[str] = []
    for name, value in suggested.items():
        option = flag(name)
        kept = _without(kept, option, takes_value=not isinstance(value, bool))
        if isinstance(value, bool):
            kept = _without(kept, flag(f"no_{name}"), takes_value=False)
            added.append(option if value else flag(f"no_{name}"))
        elif value is not None:
            for item in value if isinstance(value, list | tuple) else [value]:
                added += [option, str(item)]
    end = kept.index("--") if "--" in kept else len(kept)
    return _for_shell(["foreload", *map(hide_password, kept[:end] + added + kept[end:])])


def _for_shell(words: Sequence[str]) -> str:
    """Windows' two shells both take double quotes, and cmd takes no others."""
    if sys.platform != "win32":
        return shlex.join(words)
    bare = re.compile(r"[\w.:/\\=+-]+")
    return " ".join(w if bare.fullmatch(w) else '"' + w.replace('"', '""') + '"' for w in words)


def hide_password(word: str) -> str:
    """`word` with stars for the password, if it is a URL."""
    if "://" not in word:  # It may have been typed without its scheme, or without a slash.
        return re.sub(r"^((?:[\w+]{2,}:/)?[^:/\\]+:)[^/\\]+@", r"\1***@", word)
    word = re.sub(r"(://[^:/]*:).*@", r"\1***@", word, flags=re.DOTALL)
    return re.sub(r"(?i)((?:password|passwd|pwd|token|secret)(?:=|%3D))[^&]*", r"\1***", word)


def _without(words: Sequence[str], option: str, takes_value: bool) -> list[str]:
    kept, rest = [], iter(words)
    for word in rest:
        if word.partition("=")[0] != option:
            kept.append(word)
        elif word == option and takes_value:
            next(rest, None)
    return kept
