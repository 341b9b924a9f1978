"""The journal as Prometheus metrics. Every instance on a store gives the same figures."""

from collections.abc import Iterator
from typing import get_args

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from foreload.atomic import atomic_path
from foreload.running.config import Config
from foreload.running.journal import DONE, Journal, State, open_journal, utc


class RunMetrics(Collector):
    def __init__(self, config: Config) -> None:
        self.config = config

    def collect(self) -> Iterator[Metric]:
        def gauge(name: str, text: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(f"foreload_{name}", text, labels=["model"])

        runs = CounterMetricFamily("foreload_runs", "Runs by outcome.", labels=["model", "state"])
        issued = gauge("run_issued_timestamp_seconds", "When a run last issued; 0 if none has.")
        seconds = gauge("run_seconds", "How long the last run took.")
        alarms = gauge("alarms", "Alarms that have begun and not ended.")
        unsent = gauge("alerts_unsent", "Alerts that wait to be tried again.")
        open_journal(self.config.journal)
        for model in self.config.models:
            journal, label = Journal(self.config.journal, model.name), [model.name]
            totals = {row.state: row for row in journal.totals()}
            for state in (state for state in get_args(State) if state != "running"):
                runs.add_metric([*label, state], totals[state].number if state in totals else 0)
            ends = [utc(totals[state].last).timestamp() for state in DONE if state in totals]
            issued.add_metric(label, max(ends, default=0))
            for last in (row for row in journal.history(1) if row.ended):
                seconds.add_metric(label, (last.ended - last.started).total_seconds())
            alarms.add_metric(label, len(journal.alarms()))
            unsent.add_metric(label, len(journal.unsent()))
        yield from (runs, issued, seconds, alarms, unsent)


def write_metrics(config: Config) -> None:
    """Replace the file that the configuration names, if it names one."""
    if config.metrics_file:
        registry = CollectorRegistry()
        registry.register(RunMetrics(config))
        with atomic_path(config.metrics_file) as draft:
            draft.write_bytes(generate_latest(registry))
