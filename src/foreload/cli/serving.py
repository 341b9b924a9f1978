"""`serve`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from foreload.cli import output
from foreload.errors import InputError
from foreload.server.settings import ServerSettings

_NEEDED = ("cachetools", "fastapi", "prometheus_client", "python_multipart", "uvicorn")


def serve(
    folder: Annotated[
        Path,
        typer.Argument(metavar="DIR", help="Holds NAME/model.foreload or NAME.foreload files."),
    ],
    settings: ServerSettings,
) -> None:
    """Run an HTTP API and a web page over a folder of models."""
    if not all(map(find_spec, _NEEDED)):
        raise InputError("The server needs: pip install 'foreload[serve]'")
    from foreload.server.app import run

    run(folder, settings, lambda url: output.result(f"Serving {folder} at {url} (Ctrl-C stops)"))
