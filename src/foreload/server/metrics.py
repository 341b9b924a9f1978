"""Prometheus metrics: requests by route, training jobs, and when each model last changed."""

import time
from collections import Counter as Tally
from collections.abc import Iterator
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from foreload.server.answers import Job
from foreload.server.service import Service


class Measured:
    """ASGI middleware. It labels by the route's name, so no request can add a time series."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self.app = app
        self.requests = Counter(
            "foreload_requests", "Requests answered.", ["route", "status"], registry=registry
        )
        self.seconds = Histogram(
            "foreload_request_seconds", "Time to answer.", ["route"], registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        status, began = 500, time.perf_counter()

        async def send_noted(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self.app(scope, receive, send_noted)
        finally:
            route = getattr(scope.get("route"), "name", "none")
            self.requests.labels(route, status).inc()
            self.seconds.labels(route).observe(time.perf_counter() - began)


class _State(Collector):
    def __init__(self, service: Service) -> None:
        self.service = service

    def collect(self) -> Iterator[GaugeMetricFamily]:
        jobs = GaugeMetricFamily("foreload_jobs", "Recent training jobs.", labels=["state"])
        counts = Tally(job.state for job in self.service.training.jobs())
        for state in get_args(Job.model_fields["state"].annotation):
            jobs.add_metric([state], counts[state])
        yield jobs
        changed = GaugeMetricFamily(
            "foreload_model_changed_timestamp_seconds",
            "When the model was last written.",
            labels=["model"],
        )
        for name, time_written in self.service.folder.changed().items():
            changed.add_metric([name], time_written.timestamp())
        yield changed


def registry_of(service: Service) -> CollectorRegistry:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_State(service))
    return registry
