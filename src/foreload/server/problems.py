"""Every failure as a status and one JSON body, a `Problem`."""

import json
import logging
import os
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from foreload.errors import ConflictError, ForeloadError, ModelFileError, WriteError
from foreload.forecasting.storage.base import ReplacedError
from foreload.notes import Note, Severity

RETRY_SECONDS = 5
MAX_LISTED = 10
_STATUSES: dict[type, int] = {
    ReplacedError: 409,  # Before the WriteError that it also is.
    WriteError: 507,
    OSError: 507,
    ModelFileError: 409,
    ConflictError: 409,
}
_CODES = {401: "no-token", 403: "forbidden", 404: "not-found", 409: "conflict", 413: "too-large"}
_CODES |= {422: "bad-input", 429: "busy", 500: "unexpected"}
_UNEXPECTED = "Foreload failed unexpectedly. The server's log has the details."

_log = logging.getLogger(__name__)


class Problem(BaseModel):
    error: str = Field(description="The cause and the remedy. A field is named in backticks.")
    code: str = Field(description="What went wrong. It outlasts any rewording.")
    severity: Severity
    fields: dict[str, Any] = Field(description="The facts in the message.")
    suggested: dict[str, Any] = Field(default={}, description="Fields that would settle it.")


def busy(reason: str) -> HTTPException:
    return HTTPException(429, f"{reason} Try again shortly.", {"Retry-After": str(RETRY_SECONDS)})


def problem(
    status: int,
    message: str,
    suggested: Mapping[str, object] | None = None,
    headers: Mapping[str, str] | None = None,
) -> Response:
    """A `message` that is no `Note` takes its code from the status."""
    note = message if isinstance(message, Note) else _refusal(status, message)
    body = {"error": note, "code": note.code, "severity": note.severity, "fields": note.fields}
    text = json.dumps(body | {"suggested": suggested or {}}, default=str)
    return Response(text, status, headers, "application/json")


def _refusal(status: int, message: str) -> Note:
    return Note(_CODES.get(status, "refused"), message, "error")


def note_of(error: Exception, folder: os.PathLike[str]) -> Note:
    """Any error as a client may see it. Clients need not learn where the server keeps models."""
    if isinstance(error, HTTPException):
        return _refusal(error.status_code, error.detail)
    if isinstance(error, ForeloadError):
        text = str(error).replace(os.fspath(folder) + os.sep, "")
        return Note(error.code, text, "error", **error.fields)
    if isinstance(error, OSError):
        cause = error.strerror or type(error).__name__
        text = f"{cause}. Check the server's disk and its permissions."
        return Note(WriteError.code, text, "error")
    _log.error("A request failed", exc_info=error)
    return _refusal(500, _UNEXPECTED)


def answer_failures(app: FastAPI, folder: os.PathLike[str]) -> None:
    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> Response:
        return problem(error.status_code, error.detail, headers=error.headers)

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> Response:
        lines = [
            f"{'.'.join(map(str, each['loc'][1:] or each['loc']))[:100]}: "
            f"{each['msg'].removeprefix('Value error, ').rstrip('.')}."
            for each in error.errors()[:MAX_LISTED]
        ]
        return problem(422, " ".join(lines))

    @app.exception_handler(OSError)
    @app.exception_handler(ForeloadError)
    async def failed(_: Request, error: Exception) -> Response:
        status = next((s for kind, s in _STATUSES.items() if isinstance(error, kind)), 422)
        return problem(status, note_of(error, folder), getattr(error, "suggested", {}))

    @app.exception_handler(Exception)
    async def unexpected(_: Request, error: Exception) -> Response:
        return problem(500, _UNEXPECTED)
