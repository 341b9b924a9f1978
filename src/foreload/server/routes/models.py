"""Which models there are, and how each is doing."""

from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from foreload import store
from foreload.errors import ModelFileError
from foreload.server import tasks
from foreload.server.answers import Listed
from foreload.server.service import Shared, formatted

router = APIRouter(prefix="/models", tags=["models"])


@router.get("")
def models(service: Shared) -> list[Listed]:
    """The models in the folder, whoever put them there."""
    return [_listed(name, path) for name, path in service.folder.files().items()]


@router.get("/{name}/report", response_class=HTMLResponse)
def report(name: str, service: Shared) -> Response:
    """The report of the latest forecast, or of a table model: one file that works offline."""
    served = service.folder.open(name)
    return formatted(service.workers.run(partial(tasks.report, served.path)), "html")


def _listed(name: str, path: Path) -> Listed:
    changed = datetime.fromtimestamp(path.stat().st_mtime, UTC)
    try:
        return Listed(name=name, kind=store.kind_of(path), changed=changed)
    except ModelFileError:
        return Listed(name=name, kind=None, changed=changed)
