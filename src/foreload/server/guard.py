"""What is checked before a request's body is read, and the headers that every answer gets."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from foreload.server.access import NO_TOKEN, Caller, holder_of
from foreload.server.problems import busy, problem
from foreload.server.settings import TOKEN_VARIABLE, ServerSettings, is_loopback

MAX_JSON_MEGABYTES = 10  # JSON is parsed in the server's own memory; an upload goes to disk.
MAX_POSTS = 64  # In progress at once, which bounds the disk that uploads can take.

_OPEN = re.compile(r"/(health|static/[\w./-]+)?")  # These hold nothing of the user's.
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def report_policy(framed_by: str = "'none'") -> dict[str, str]:
    """Reports have inline scripts, so they run in an origin of their own, without a network."""
    return {
        "Content-Security-Policy": "sandbox allow-scripts allow-downloads; default-src 'none'; "
        "script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:; "
        f"frame-ancestors {framed_by}",
        "Cross-Origin-Opener-Policy": "unsafe-none",  # Browsers refuse any other in a sandbox.
    }


class Guard:
    """ASGI middleware against other sites' pages, clients without the token, and large bodies."""

    def __init__(self, app: ASGIApp, settings: ServerSettings) -> None:
        self.app, self.settings, self.posts = app, settings, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                answer = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    answer.setdefault(name, value)
            await send(message)

        headers, is_post = Headers(scope=scope), scope["method"] in ("POST", "PATCH")
        try:
            scope.setdefault("state", {})["caller"] = self._caller(scope, headers)
            _check_site(scope, headers)
            receive = self._bounded(receive, headers)
            if is_post and self.posts >= MAX_POSTS:
                raise busy(f"{MAX_POSTS} requests are being taken in.")
        except HTTPException as error:
            refusal = problem(error.status_code, error.detail, headers=error.headers)
            return await refusal(scope, receive, send_with_headers)
        self.posts += is_post
        try:
            return await self.app(scope, receive, send_with_headers)
        finally:
            self.posts -= is_post

    def _caller(self, scope: Scope, headers: Headers) -> Caller | None:
        """None only on a path that is open to all."""
        if self.settings.needs_token:
            if _OPEN.fullmatch(scope["path"]):
                return None
            scheme, _, token = headers.get("authorization", "").partition(" ")
            if scheme.lower() == "bearer" and (caller := holder_of(token.strip(), self.settings)):
                return caller
            message = "Send a token of this server in the header 'Authorization: Bearer TOKEN'."
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
        # A site can point its own name at 127.0.0.1 (DNS rebinding); Host then still holds it.
        host = re.sub(r":\d+$", "", headers.get("host", "")).strip("[]")
        if not is_loopback(host) or any(name in headers for name in _PROXY_HEADERS):
            raise HTTPException(
                403,
                "Without a token, this server answers only at localhost or its loopback address, "
                f"and not through a proxy. Start it with {TOKEN_VARIABLE} set.",
            )
        return Caller(NO_TOKEN)

    def _bounded(self, receive: Receive, headers: Headers) -> Receive:
        """Counts what arrives, since a body sent in chunks declares no length."""
        megabytes, remedy = self.settings.max_upload, "Compress the file, or raise `max_upload`."
        is_upload = headers.get("content-type", "").startswith("multipart/form-data")
        if not is_upload and megabytes > MAX_JSON_MEGABYTES:
            megabytes, remedy = MAX_JSON_MEGABYTES, "Send fewer rows, or upload a file."
        too_large = HTTPException(413, f"The request is past the limit of {megabytes} MB. {remedy}")
        allowance = megabytes * 10**6
        if int(headers.get("content-length", 0)) > allowance:
            raise too_large

        async def receive_counted() -> Message:
            nonlocal allowance
            message = await receive()
            allowance -= len(message.get("body", b""))
            if allowance < 0:
                raise too_large
            return message

        return receive_counted


def _check_site(scope: Scope, headers: Headers) -> None:
    """Browsers say which site sent a request, and a page cannot forge that. Programs say none."""
    if site := headers.get("sec-fetch-site"):
        is_own = site in ("same-origin", "none")
    else:
        origin = headers.get("origin")
        is_own = origin is None or origin.partition("://")[2] == headers.get("host")
    is_link_to_page = scope["method"] == "GET" and scope["path"] == "/"
    if not is_own and not is_link_to_page:
        raise HTTPException(403, "A page of another site may not use this server.")
