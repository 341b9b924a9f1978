"""Whether a model in service is still right: its issued forecasts, its feed and its inputs."""

from foreload.monitoring.checks import check
from foreload.monitoring.health import Finding, Health
from foreload.monitoring.versions import list_versions, restore_version

__all__ = ["Finding", "Health", "check", "list_versions", "restore_version"]
