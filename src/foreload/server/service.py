"""The parts of a running server that the routes share."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Request, Response

from foreload.running.config import Config, ModelConfig
from foreload.server.answers import MEDIA_TYPES
from foreload.server.folder import ModelFolder
from foreload.server.guard import report_policy
from foreload.server.job_queue import TrainingQueue
from foreload.server.settings import ServerSettings
from foreload.server.status.checker import Checker
from foreload.server.uploads import Scratch
from foreload.server.workers import Workers


@dataclass(frozen=True)
class Service:
    settings: ServerSettings
    folder: ModelFolder
    training: TrainingQueue
    workers: Workers
    checker: Checker
    config: Config | None = None

    def scheduled(self, name: str) -> ModelConfig | None:
        """The model's part of the configuration that this server runs, if it has one."""
        return (
            next((m for m in self.config.models if m.name == name), None) if self.config else None
        )

    def weather_url(self, name: str) -> str | None:
        """The model's self-hosted weather server: that of its configuration, or of all models."""
        model = self.scheduled(name)
        return (model and model.weather.url) or self.settings.weather_url

    def scratch(self) -> Scratch:
        return Scratch(self.folder.root)


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Shared = Annotated[Service, Depends(_service)]


def formatted(body: bytes | str, format: str) -> Response:
    """An answer whose body is ready, as json, csv or html."""
    headers = report_policy() if format == "html" else None
    return Response(body, headers=headers, media_type=MEDIA_TYPES[format])


def also(*formats: str) -> dict[int | str, dict[str, Any]]:
    """For the schema: the formats that a route offers beside JSON."""
    return {200: {"content": {MEDIA_TYPES[format]: {} for format in formats}}}
