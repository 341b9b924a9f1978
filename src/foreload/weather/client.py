"""One JSON request, with bounds on its time, its size and its retries."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import httpx
import tenacity

from foreload.weather import clock
from foreload.weather.provider import WeatherError
from foreload.wording import quoted

T = TypeVar("T")

# A forecast waits for the service at most about this long; more patience rides out more faults.
ATTEMPTS, SILENT_SECONDS, REPLY_SECONDS, RETRY_WITHIN_SECONDS = 3, 15.0, 60.0, 20.0
MAX_REPLY_BYTES = 100_000_000
KEY_HEADER = "X-Api-Key"


class _Passing(WeatherError):
    """A fault that may be over in a moment."""


def get(request: httpx.Request, parse: Callable[[Any], T]) -> T:
    """The reply's JSON after `parse`. No redirect is followed, so the key goes to no other host."""
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(_Passing),
        stop=tenacity.stop_after_attempt(ATTEMPTS)
        | tenacity.stop_after_delay(RETRY_WITHIN_SECONDS),
        wait=tenacity.wait_random_exponential(min=0.5),
        sleep=lambda seconds: clock.sleep(seconds),
        reraise=True,
    )
    with httpx.Client(timeout=SILENT_SECONDS, follow_redirects=False) as client:
        return retrying(_attempt, client, request, parse)


def _attempt(client: httpx.Client, request: httpx.Request, parse: Callable[[Any], T]) -> T:
    # The library's own messages may quote a header, so none of them is passed on.
    try:
        status, body = _receive(client, request)
    except httpx.TimeoutException:
        raise _Passing("it did not answer in time") from None
    except httpx.ConnectError:
        raise _Passing("no connection could be made") from None
    except httpx.HTTPError:
        raise _Passing("its reply broke off") from None
    if status != 200:
        reason = ""
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            reason = str(json.loads(body)["reason"])
        if key := request.headers.get(KEY_HEADER):
            reason = reason.replace(key, "…")
        text = f"it answered {status}" + f", {quoted(reason)}" * bool(reason)
        raise (_Passing if status >= 500 else WeatherError)(text, status=status)
    try:
        return parse(json.loads(body))
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        raise _Passing("its reply was incomplete or not understood") from None


def _receive(client: httpx.Client, request: httpx.Request) -> tuple[int, bytearray]:
    deadline, body = time.monotonic() + REPLY_SECONDS, bytearray()
    request.extensions["timeout"] = client.timeout.as_dict()
    response = client.send(request, stream=True)
    try:
        for piece in response.iter_bytes():
            body += piece
            if time.monotonic() > deadline:
                raise httpx.ReadTimeout("")
            if len(body) > MAX_REPLY_BYTES:
                raise WeatherError(f"its reply was over {MAX_REPLY_BYTES // 10**6} MB")
    finally:
        response.close()
    return response.status_code, body
