"""Every failure as a status and one JSON body: `{"error": ..., "suggested": {...}}`."""

import json
import os
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from foreload.errors import ForeloadError, ModelFileError, WriteError

RETRY_SECONDS = 5
MAX_LISTED = 10
_STATUSES: dict[type, int] = {WriteError: 507, ModelFileError: 409}


class Problem(BaseModel):
    error: str = Field(description="The cause and the remedy. `--date-order` is `date_order` here.")
    suggested: dict[str, Any] = Field(default={}, description="Fields that would settle it.")


def busy(reason: str) -> HTTPException:
    return HTTPException(429, f"{reason} Try again shortly.", {"Retry-After": str(RETRY_SECONDS)})


def problem(
    status: int,
    message: str,
    suggested: Mapping[str, object] | None = None,
    headers: Mapping[str, str] | None = None,
) -> Response:
    body = json.dumps({"error": message, "suggested": suggested or {}}, default=str)
    return Response(body, status, headers, "application/json")


def without_folder(message: str, folder: os.PathLike[str]) -> str:
    """Clients know models by name, and need not learn where the server keeps them."""
    return message.replace(os.fspath(folder) + os.sep, "")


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

    @app.exception_handler(ForeloadError)
    async def unusable(_: Request, error: ForeloadError) -> Response:
        status = _STATUSES.get(type(error), 422)
        return problem(status, without_folder(str(error), folder), getattr(error, "suggested", {}))

    @app.exception_handler(OSError)
    async def disk_failed(_: Request, error: OSError) -> Response:
        cause = error.strerror or type(error).__name__
        return problem(507, f"{cause}. Check the server's disk and its permissions.")

    @app.exception_handler(Exception)
    async def unexpected(_: Request, error: Exception) -> Response:
        return problem(500, "Foreload failed unexpectedly. The server's log has the details.")
