"""Whether a model in service is still right: its issued forecasts, its feed and its inputs."""

from foreload.monitoring.checks import check
from foreload.monitoring.health import Finding, Health

__all__ = ["Finding", "Health", "check"]
