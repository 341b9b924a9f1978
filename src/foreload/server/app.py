"""The application, and running it."""

import os
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext, suppress
from pathlib import Path

import uvicorn
from anyio import to_thread
from fastapi import APIRouter, Depends, FastAPI, Response
from fastapi.responses import PlainTextResponse
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from foreload import __version__
from foreload.errors import InputError
from foreload.forecasting.storage.address import Location
from foreload.forecasting.storage.connection import settle
from foreload.running.config import Config
from foreload.running.loop import running
from foreload.running.metrics import RunMetrics
from foreload.server import metrics, uploads, workers
from foreload.server.analyses.queue import Analyses
from foreload.server.answers import Status
from foreload.server.changes import ChangeLog, Recorded, admit_change
from foreload.server.folder import ModelFolder, ModelStore
from foreload.server.guard import Guard
from foreload.server.job_queue import TrainingQueue
from foreload.server.problems import Problem, answer_failures
from foreload.server.routes import (
    access,
    analyses,
    components,
    decisions,
    deliveries,
    forecasts,
    inventory,
    knowledge,
    models,
    page,
    predictions,
    routine,
    series,
    today,
    training,
)
from foreload.server.service import Service
from foreload.server.settings import ServerSettings
from foreload.server.status.checker import Checker
from foreload.server.workers import MAX_WAITING, Workers
from foreload.workers import preload

QUICK_THREADS = 32  # For requests that wait for no worker, however many others do.
SHUTDOWN_SECONDS = 30

_SUBJECTS = (
    *(today, series, forecasts, deliveries, models, inventory, routine, training),
    *(knowledge, components, decisions, analyses, predictions, access),
)


def create_app(root: Location, settings: ServerSettings, config: Config | None = None) -> FastAPI:
    """The ASGI application over the folder or store `root`, which is made if it is missing.

    The models of `config` run while it is up. No route reads or changes that.
    """
    if isinstance(root, Path):
        root.mkdir(parents=True, exist_ok=True)
        folder = ModelFolder(root, settings.cache * 10**6)
    else:
        folder = ModelStore(root, settings.cache * 10**6)
    queue = TrainingQueue(folder.root, settings)
    service = Service(settings, folder, queue, Workers(), Checker(folder), config)
    registry = metrics.registry_of(service)
    if config:
        registry.register(RunMetrics(config))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        to_thread.current_default_thread_limiter().total_tokens = MAX_WAITING + QUICK_THREADS
        uploads.remove_abandoned(folder.root)
        preload(workers.PRELOADED)
        service.checker.resume()
        with running(config) if config else nullcontext():
            yield
        service.checker.close()
        service.training.close()
        service.workers.close()
        app.state.analyses.close()
        settle()

    app = FastAPI(
        title="Foreload",
        version=__version__,
        lifespan=lifespan,
        docs_url=None,  # Both viewers would run scripts from another site beside the models.
        redoc_url=None,
        redirect_slashes=False,  # Behind a proxy with TLS, the redirect would lead to http://.
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service, app.state.changes = service, ChangeLog(folder.journal)
    app.state.analyses = Analyses(folder.root, settings)
    api = APIRouter(
        prefix="/api",
        responses={"4XX": {"model": Problem}, 507: {"model": Problem}},
        # The bearer only tells the schema. The guard checks the token, before any body is read.
        dependencies=[
            *[Depends(HTTPBearer(auto_error=False))] * settings.needs_token,
            Depends(admit_change),
        ],
    )
    for subject in _SUBJECTS:
        api.include_router(subject.router)
    app.include_router(api)
    app.include_router(page.router)

    @app.get("/health", tags=["server"])
    async def status() -> Status:
        """The server is up. This needs no token."""
        needed = settings.needs_token
        return Status(version=__version__, token_required=needed, max_upload=settings.max_upload)

    @app.get("/metrics", tags=["server"], response_class=PlainTextResponse)
    def prometheus() -> Response:
        """Metrics in Prometheus' text format."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    answer_failures(app, folder.root)
    app.add_middleware(Recorded, log=app.state.changes)
    app.add_middleware(Guard, settings=settings)
    app.add_middleware(metrics.Measured, registry=registry)
    return app


def run(
    root: Location,
    settings: ServerSettings,
    announce: Callable[[str], None],
    config: Config | None = None,
) -> None:
    """Serve until interrupted. `announce` gets the address once connections are accepted."""
    with _listening(settings) as listener:
        app = create_app(root, settings, config)
        host, port = listener.getsockname()[:2]
        announce(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")
        options = uvicorn.Config(
            app,
            log_level="warning",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        with suppress(KeyboardInterrupt):
            uvicorn.Server(options).run([listener])


def _listening(settings: ServerSettings) -> socket.socket:
    host = "127.0.0.1" if settings.host.lower() == "localhost" else settings.host
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, settings.port), family=family, backlog=2048)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise InputError(
            f"Cannot listen on {host}, port {settings.port}: {cause}. "
            "Choose another `port` or `host`."
        ) from None
    # Connections inherit this. Without it, each answer's body waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
