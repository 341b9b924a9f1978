"""The web page's files."""

from importlib.resources import files

from fastapi import APIRouter, Response
from starlette.exceptions import HTTPException

from foreload.server.guard import report_policy

router = APIRouter(include_in_schema=False)

_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_FILES = {file.name: file for file in (files("foreload.server") / "web").iterdir()}
_FILES["report.css"] = files("foreload.report") / "templates" / "page.css"


@router.get("/")
def page() -> Response:
    return static("index.html")


@router.get("/static/{name}")
def static(name: str) -> Response:
    if name not in _FILES:
        raise HTTPException(404)
    headers = report_policy(framed_by="'self'") if name == "frame.html" else None
    return Response(_FILES[name].read_bytes(), 200, headers, _TYPES[name.rpartition(".")[2]])
