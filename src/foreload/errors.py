"""Named errors. Each message gives the cause and, where there is one, the remedy."""

from collections.abc import Mapping


class ForeloadError(Exception):
    """Base of every error that Foreload raises on purpose."""


class InputError(ForeloadError, ValueError):
    """The data or the settings cannot be used as given.

    `suggested` maps option names (as in Python, such as `date_order`) to values that would
    settle the problem; the command line turns them into a command to paste.
    """

    def __init__(self, message: str, suggested: Mapping[str, object] | None = None) -> None:
        super().__init__(message)
        self.suggested = dict(suggested or {})


class LimitError(InputError):
    """The input is past one of the stated limits."""


class ShortHistoryError(InputError):
    """A series has too few readings for the job."""


class ModelFileError(InputError):
    """A model file is damaged, of the wrong kind or from a newer release."""


class WriteError(InputError):
    """An output file could not be written; what was there before is whole."""


class UnsuitableError(ForeloadError):
    """An expert or learner cannot suit this data; the others go on without it."""
