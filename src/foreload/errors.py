"""Named errors. Each message gives the cause and, where there is one, the remedy."""

from collections.abc import Mapping
from typing import Any

from foreload.notes import Note


class ForeloadError(Exception):
    """Base of every error that Foreload raises on purpose.

    Attributes:
        code: What went wrong, for programs. Each class has one, and a raise may be more exact.
        fields: The facts in the message, as JSON values.
        suggested: Values of options, by their Python names, that would settle the problem.
    """

    code = "failed"

    def __init__(
        self,
        message: str,
        suggested: Mapping[str, object] | None = None,
        *,
        code: str | None = None,
        **fields: Any,
    ) -> None:
        super().__init__(message)
        self.suggested, self.code, self.fields = dict(suggested or {}), code or self.code, fields

    @property
    def note(self) -> Note:
        """The error as a record that can be listed and stored."""
        return Note(self.code, str(self), "error", **self.fields)


class InputError(ForeloadError, ValueError):
    """The data or the settings cannot be used as given."""

    code = "bad-input"


class LimitError(InputError):
    """The input is past one of the stated limits."""

    code = "past-limit"


class ShortHistoryError(InputError):
    """A series has too few readings for the job."""

    code = "short-history"


class ModelFileError(InputError):
    """A model file is damaged, of the wrong kind or from a newer release."""

    code = "bad-model"


class DamagedSeriesError(ModelFileError):
    """One series of a saved model cannot be read. The others can."""

    code = "damaged-series"


class ConflictError(InputError):
    """Another writer has changed the model, and this write would undo that."""

    code = "conflict"


class HeldError(InputError):
    """A delivery looks like a mistake. It is kept aside until it is confirmed."""

    code = "delivery-held"


class WriteError(InputError):
    """An output file could not be written; what was there before is whole."""

    code = "write-failed"


class UnsuitableError(ForeloadError):
    """An expert or learner cannot suit this data; the others go on without it."""

    code = "unsuitable"
