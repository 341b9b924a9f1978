"""The console's files."""

from pathlib import Path

from fastapi import APIRouter, Response
from starlette.exceptions import HTTPException

from foreload.server.guard import report_policy

router = APIRouter(include_in_schema=False)

_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_TYPES |= {".svg": "image/svg+xml"}
_WEB = Path(__file__).parents[1] / "web"
_FILES = {f.relative_to(_WEB).as_posix(): f for f in _WEB.rglob("*") if f.suffix in _TYPES}


@router.get("/")
async def page() -> Response:
    return await static("index.html")


@router.get("/static/{name:path}")
async def static(name: str) -> Response:
    if name not in _FILES:
        raise HTTPException(404)
    headers = report_policy(framed_by="'self'") if name == "frame.html" else None
    return Response(_FILES[name].read_bytes(), 200, headers, _TYPES[_FILES[name].suffix])
