"""`serve`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from foreload.cli import output
from foreload.cli.running import logged
from foreload.errors import InputError
from foreload.forecasting.storage.address import StoreAddress, store_at
from foreload.server.settings import ServerSettings

_NEEDED = ("cachetools", "fastapi", "python_multipart", "uvicorn")


def serve(
    folder: Annotated[
        str,
        typer.Argument(
            metavar="DIR|STORE|CONFIG",
            help="A folder of NAME/model.foreload or NAME.foreload files, a store, or a .toml "
            "file of `foreload run`, whose models are then also run.",
        ),
    ],
    settings: ServerSettings,
) -> None:
    """Run an HTTP API and a web page over a folder of models, or a store."""
    if not all(map(find_spec, _NEEDED)):
        raise InputError("The server needs: pip install 'foreload[serve]'")
    from foreload.running.config import read_config
    from foreload.server.app import run

    if folder.endswith(".toml") and not Path(folder).is_dir():
        config = read_config(Path(folder))
        root = config.root
    else:
        store, config = store_at(folder), None
        root = StoreAddress(store, "") if store else Path(folder)

    def announce(url: str) -> None:
        output.result(f"Serving {root} at {url} (Ctrl-C stops)")

    with logged():
        run(root, settings, announce, config)
