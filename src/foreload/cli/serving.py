"""`serve`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from foreload.cli import output
from foreload.errors import InputError
from foreload.forecasting.storage.address import StoreAddress, store_at
from foreload.server.settings import ServerSettings

_NEEDED = ("cachetools", "fastapi", "prometheus_client", "python_multipart", "uvicorn")


def serve(
    folder: Annotated[
        str,
        typer.Argument(
            metavar="DIR|STORE",
            help="A folder of NAME/model.foreload or NAME.foreload files, or a store.",
        ),
    ],
    settings: ServerSettings,
) -> None:
    """Run an HTTP API and a web page over a folder of models, or a store."""
    if not all(map(find_spec, _NEEDED)):
        raise InputError("The server needs: pip install 'foreload[serve]'")
    from foreload.server.app import run

    store = store_at(folder)
    root = StoreAddress(store, "") if store else Path(folder)
    run(root, settings, lambda url: output.result(f"Serving {root} at {url} (Ctrl-C stops)"))
