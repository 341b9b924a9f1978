"""`serve` and `tokens`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from foreload.cli import output
from foreload.cli.running import logged
from foreload.errors import InputError
from foreload.forecasting.storage.address import StoreAddress, store_at
from foreload.server.settings import ServerSettings
from foreload.server.tokens import add_token, read_tokens, revoke_token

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
    """Run an HTTP API and the console over a folder of models, or a store."""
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


tokens = typer.Typer(
    help="Keep the file that `serve --tokens` takes. A running server follows it at once.",
    rich_markup_mode=None,
)
TokensFile = Annotated[Path, typer.Argument(metavar="FILE", help="It holds only hashes.")]
Holder = Annotated[str, typer.Argument(metavar="NAME", help="A person, or a program.")]


@tokens.command("add")
def _add(
    file: TokensFile,
    name: Holder,
    write: Annotated[bool, typer.Option("--write", help="Let it change models too.")] = False,
) -> None:
    """Make a token that may read, and print it. It is shown only this once."""
    output.result(add_token(file, name, write))


@tokens.command("list")
def _list(file: TokensFile) -> None:
    """Say who has a token, since when, and what it allows."""
    for one in read_tokens(file):
        output.result(f"{one.added[:10]}  {'write' if one.may_write else 'read ':5}  {one.name}")


@tokens.command("revoke")
def _revoke(file: TokensFile, name: Holder) -> None:
    """End a token. The changes that were made with it keep its name."""
    revoke_token(file, name)
